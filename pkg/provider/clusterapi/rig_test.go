package clusterapi_test

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/components"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var cluster testenv.Env

var installCRDs = sync.OnceValue(func() error {
	source, err := components.ClusterAPI(context.Background())
	if err != nil {
		return err
	}
	return capi.Install(&cluster, source)
})

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// rig is a provider with a class and a namespace of its own. No controller of Cluster API's runs.
type rig struct {
	*clusterapi.Provider
	t     *testing.T
	there capi.Namespace
	class *v1alpha1.ClusterAPINodeClass
	clock *clocktesting.FakeClock
}

func reference(kind, name string) v1alpha1.TemplateReference {
	return v1alpha1.TemplateReference{APIVersion: capi.Kind(kind).GroupVersion().String(), Kind: kind, Name: name}
}

func newClass() *v1alpha1.ClusterAPINodeClass {
	return &v1alpha1.ClusterAPINodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: testenv.Name("class")},
		Spec: v1alpha1.ClusterAPINodeClassSpec{
			ClusterName: "prod", Version: "1.34.3", BootstrapTemplate: reference("KubeadmConfigTemplate", "slipway-workers"),
			InstanceTypes: []v1alpha1.ClusterAPIInstanceType{
				{Name: "large", InfrastructureTemplate: reference("FleetMachineTemplate", "large"), Capacity: amounts("cpu", "16", "memory", "64Gi")},
				{Name: "small", InfrastructureTemplate: reference("FleetMachineTemplate", "small"), Zones: []string{"a", "b"}},
			},
		},
	}
}

func newNamespace(t *testing.T, env *testenv.Env) capi.Namespace {
	there := capi.Namespace{Env: env, Name: testenv.Name("fleet")}
	expect.NoError(t, env.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: there.Name}}))
	there.Add(t, "Cluster", "prod", `{"spec": {"paused": false}}`)
	there.Patch(t, "Cluster", "prod", `{"status": {"failureDomains": [{"name": "a"}, {"name": "b"}]}}`)
	there.Add(t, "KubeadmConfigTemplate", "slipway-workers", `{"spec": {"template": {"spec": {"preKubeadmCommands": ["true"]}}}}`)
	there.Add(t, "FleetMachineTemplate", "large", `{"spec": {"template": {"spec": {"disks": 4}}}}`)
	there.Add(t, "FleetMachineTemplate", "small", `{
		"spec": {"template": {"metadata": {"labels": {"rack": "7"}, "annotations": {"note": "kept"}}, "spec": {"disks": 1}}},
		"status": {"capacity": {"cpu": "2", "memory": "4Gi"}}}`)
	return there
}

// newRig's provider is refused any field that Cluster API's CRDs do not have.
func newRig(t *testing.T, faults ...interceptor.Funcs) *rig {
	expect.NoError(t, installCRDs())
	r := &rig{t: t, there: newNamespace(t, &cluster), class: newClass(), clock: clocktesting.NewFakeClock(time.Now())}
	cluster.Create(t, r.class)
	r.restart(faults...)
	return r
}

func (r *rig) restart(faults ...interceptor.Funcs) {
	kube := client.WithFieldValidation(interceptor.NewClient(cluster.Client, lo.FirstOrEmpty(faults)), metav1.FieldValidationStrict)
	var err error
	r.Provider, err = clusterapi.New(kube, clusterapi.Config{Namespace: r.there.Name, Clock: r.clock})
	expect.NoError(r.t, err)
}

func amounts(pairs ...string) corev1.ResourceList {
	return lo.SliceToMap(lo.Chunk(pairs, 2), func(pair []string) (corev1.ResourceName, resource.Quantity) {
		return corev1.ResourceName(pair[0]), resource.MustParse(pair[1])
	})
}

func (r *rig) edit(change func(*v1alpha1.ClusterAPINodeClassSpec)) {
	testenv.Edit(r.t, &cluster, r.class, func(c *v1alpha1.ClusterAPINodeClass) { change(&c.Spec) })
}

func (r *rig) patch(kind, name, content string) {
	r.there.Patch(r.t, kind, name, content)
	r.expire()
}

func (r *rig) drop(kind, name string) {
	cluster.ForceDelete(r.t, r.there.Object(kind, name))
	r.expire()
}

// expire makes the provider read the class's objects again.
func (r *rig) expire() {
	r.clock.Step(10 * time.Second)
}

func (r *rig) classRef() *v1.NodeClassReference {
	return &v1.NodeClassReference{Group: v1alpha1.Group, Kind: "ClusterAPINodeClass", Name: r.class.Name}
}

// claim takes pairs of a label and the value that it must have.
func (r *rig) claim(required ...string) *v1.NodeClaim {
	claim := testenv.Claim()
	claim.UID, claim.Spec.NodeClassRef = uuid.NewUUID(), r.classRef()
	for _, pair := range lo.Chunk(required, 2) {
		claim.Spec.Requirements = append(claim.Spec.Requirements,
			v1.NodeSelectorRequirementWithMinValues{Key: pair[0], Operator: corev1.NodeSelectorOpIn, Values: pair[1:]})
	}
	return claim
}

func (r *rig) instanceTypes() ([]*cloudprovider.InstanceType, error) {
	pool := testenv.Pool()
	pool.Spec.Template.Spec.NodeClassRef = r.classRef()
	return r.GetInstanceTypes(r.t.Context(), pool)
}

func isPending(err error) bool {
	typed, ok := errors.AsType[*cloudprovider.CreateError](err)
	return ok && typed.ConditionReason == v1alpha1.ReasonLaunchPending
}

// start leaves the claim's launch pending.
func (r *rig) start(claim *v1.NodeClaim) *v1.NodeClaim {
	r.t.Helper()
	if _, err := r.Create(r.t.Context(), claim); !isPending(err) {
		r.t.Fatalf("the launch is not pending: %v", err)
	}
	return claim
}

// provision does the part of Cluster API's that ends a launch.
func (r *rig) provision(name string) {
	r.there.Patch(r.t, "Machine", name, `{"spec": {"providerID": "fleet://`+name+`"}}`)
}

// launch returns the instance.
func (r *rig) launch(claim *v1.NodeClaim) *v1.NodeClaim {
	r.t.Helper()
	r.provision(r.start(claim).Name)
	instance, err := r.Create(r.t.Context(), claim)
	expect.NoError(r.t, err)
	return instance
}

// expectRefusal checks that the claim is given up, for the cause.
func (r *rig) expectRefusal(claim *v1.NodeClaim, cause string) {
	r.t.Helper()
	_, err := r.Create(r.t.Context(), claim)
	expect.ErrorHas(r.t, err, cause)
	expect.Equal(r.t, "the claim is given up", cloudprovider.IsInsufficientCapacityError(err), true)
}

func (r *rig) objects() []string {
	return r.there.List(r.t, "Machine", "KubeadmConfig", "FleetMachine")
}

func allThree(name string) []string {
	return []string{"Machine/" + name, "KubeadmConfig/" + name, "FleetMachine/" + name}
}

// condition returns the JSON of one that is False.
func condition(conditionType, message string) string {
	return `{"type": "` + conditionType + `", "status": "False", "reason": "Some", "message": "` + message + `", "lastTransitionTime": "2026-01-01T00:00:00Z"}`
}

// Patches of a Machine.
var (
	declaredFailed = `{"status": {"deprecated": {"v1beta1": {"failureReason": "CreateError", "failureMessage":
		"Failure detected from referenced resource infrastructure.cluster.x-k8s.io/v1beta1, Kind=FleetMachine with name \"x\": the datastore\nis full"}}}}`
	condemned = `{"status": {"conditions": [` + condition("HealthCheckSucceeded", "no Node after 10m") + `,` + condition("OwnerRemediated", "Waiting") + `]}}`
)
