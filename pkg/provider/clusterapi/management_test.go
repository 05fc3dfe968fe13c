package clusterapi_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestABadConfigurationIsRefusedWithItsCause(t *testing.T) {
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "kubeconfig")
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	for cause, config := range map[string]clusterapi.Config{
		`namespace ""`:              {},
		`namespace "My Fleet"`:      {Namespace: "My Fleet"},
		"no such file":              {Namespace: "fleet", Kubeconfig: filepath.Join(t.TempDir(), "missing")},
		`its current-context is ""`: {Namespace: "fleet", Kubeconfig: file("")},
		"yaml":                      {Namespace: "fleet", Kubeconfig: file("clusters: [")},
	} {
		_, err := clusterapi.New(cluster.Client, config)
		expect.ErrorHas(t, err, cause)
	}
}

// Karpenter deletes the claim of an instance that is not found, and replaces a node that has drifted.
func TestAManagementClusterOutOfReachCostsNoNode(t *testing.T) {
	for cause, broken := range map[string]string{"connection refused": testenv.DeadKubeconfig(t), "forbidden": cluster.KubeconfigAs(t, "nobody")} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t)
			kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
			use := func(file string) {
				expect.NoError(t, os.WriteFile(kubeconfig+".next", lo.Must(os.ReadFile(file)), 0o600))
				expect.NoError(t, os.Rename(kubeconfig+".next", kubeconfig))
				r.expire()
			}
			use(cluster.Kubeconfig)
			r.Provider = lo.Must(clusterapi.New(cluster.Client, clusterapi.Config{Namespace: r.there.Name, Kubeconfig: kubeconfig, Clock: r.clock}))
			instance := r.launch(r.claim())
			instance.Spec.NodeClassRef = r.classRef()

			use(broken)
			r.register()
			expect.Contains(t, r.awaitReady(v1alpha1.ReasonManagementClusterUnavailable).Message, cause)
			for _, err := range []error{
				lo.T2(r.Get(t.Context(), instance.Status.ProviderID)).B, lo.T2(r.List(t.Context())).B, lo.T2(r.IsDrifted(t.Context(), instance)).B,
				lo.T2(r.Create(t.Context(), instance)).B, r.Delete(t.Context(), instance),
			} {
				expect.ErrorHas(t, err, cause)
				expect.Equal(t, "the error is final", cloudprovider.IsNodeClaimNotFoundError(err) || cloudprovider.IsInsufficientCapacityError(err), false)
			}

			use(cluster.Kubeconfig)
			r.awaitReady(status.ConditionReady)
			expect.NoError(t, r.Delete(t.Context(), instance))
		})
	}
}
