package stored

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var cluster testenv.Env

// The fixtures have fixed names, so the tests take turns.
func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// installClusterAPIKinds adds CRDs that take any content. Cluster API's own take seconds to install.
var installClusterAPIKinds = sync.OnceValue(func() error {
	var definitions []*apiextensionsv1.CustomResourceDefinition
	for _, name := range []string{"Cluster", "Machine", "FleetConfig", "FleetConfigTemplate", "FleetMachine", "FleetMachineTemplate"} {
		kind, plural := capi.Kind(name), strings.ToLower(name)+"s"
		definitions = append(definitions, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: name, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: kind.Version, Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					},
				}},
			},
		})
	}
	_, err := envtest.InstallCRDs(cluster.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: testenv.Patience})
	return err
})

// at parses a time as the fixtures write it.
func at(stamp string) time.Time {
	return lo.Must(time.Parse(time.RFC3339, stamp))
}

// clockAt returns a clock that stands still, so that no fixture ever grows old.
func clockAt(stamp string) *clocktesting.FakeClock {
	return clocktesting.NewFakeClock(at(stamp))
}

// reconcileOnce returns the time after which the reconciler asks to be called again.
func reconcileOnce(t *testing.T, reconciler reconcile.Reconciler, object client.Object) time.Duration {
	t.Helper()
	result, err := reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	expect.NoError(t, err)
	return result.RequeueAfter
}

func current[T client.Object](t *testing.T, object T) T {
	t.Helper()
	return testenv.Current(t, &cluster, object)
}

func isBeingDeleted(t *testing.T, object client.Object) bool {
	t.Helper()
	return current(t, object).GetDeletionTimestamp() != nil
}
