package stored

import (
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var management = capi.Namespace{Env: &cluster, Name: "fleet"}

func newClusterAPIProvider(t *testing.T) *clusterapi.Provider {
	t.Helper()
	provider, err := clusterapi.New(cluster.Client, clusterapi.Config{Namespace: management.Name})
	expect.NoError(t, err)
	return provider
}

func expectDrift(t *testing.T, provider cloudprovider.CloudProvider, claim *v1.NodeClaim, want cloudprovider.DriftReason) {
	t.Helper()
	got, err := provider.IsDrifted(t.Context(), claim)
	expect.NoError(t, err)
	expect.Equal(t, "drift", got, want)
}

func TestARemoteNodeDriftsOnlyOnceItsClassChanges(t *testing.T) {
	f := restore(t, firstRelease+"remote.yaml")
	claim := typed[v1.NodeClaim](t, f, "NodeClaim/remote-1")
	service := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(service.Close)
	provider, err := remote.New(cluster.Client, remote.Config{URL: service.URL})
	expect.NoError(t, err)

	reconcileClaim(t, lifecycle.NewController(clockAt("2026-12-31T00:00:00Z"), cluster.Client, provider, &testenv.Recorder{}), claim)
	f.expectUnchanged(t, "NodeClaim/remote-1", "Node/remote-1")
	expectDrift(t, provider, claim, "")

	testenv.Edit(t, &cluster, typed[v1alpha1.RemoteNodeClass](t, f, "RemoteNodeClass/default"), func(c *v1alpha1.RemoteNodeClass) {
		c.Spec.Parameters["image"] = "debian-14"
	})
	expectDrift(t, provider, claim, "NodeClassDrifted")
}

func TestAClusterAPINodeDriftsOnlyOnceItsTemplateChanges(t *testing.T) {
	claim := typed[v1.NodeClaim](t, restore(t, firstRelease+"clusterapi.yaml"), "NodeClaim/worker-1")
	expectDrift(t, newClusterAPIProvider(t), claim, "")

	management.Patch(t, "FleetMachineTemplate", "small", `{"spec": {"template": {"spec": {"disks": 2}}}}`)
	expectDrift(t, newClusterAPIProvider(t), claim, "NodeClassDrifted")
}

func TestAMachineIsListedAsItWasLaunched(t *testing.T) {
	f := restore(t, firstRelease+"clusterapi.yaml")
	instances, err := newClusterAPIProvider(t).List(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "instances", instances, []*v1.NodeClaim{{
		ObjectMeta: metav1.ObjectMeta{
			Name:              "worker-1",
			UID:               f.find(t, "NodeClaim/worker-1").GetUID(),
			CreationTimestamp: f.find(t, "Machine/worker-1").GetCreationTimestamp(),
			Annotations:       map[string]string{"slipway.sh/template-hash": "6b18e86e5570f5a197f6f9461df1874b"},
			Labels: map[string]string{
				"karpenter.sh/capacity-type":       "on-demand",
				"kubernetes.io/arch":               "amd64",
				"kubernetes.io/os":                 "linux",
				"node.kubernetes.io/instance-type": "small",
				"topology.kubernetes.io/zone":      "a",
			},
		},
		Status: v1.NodeClaimStatus{
			ProviderID:  "fleet://worker-1",
			Capacity:    corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("4Gi"), "pods": resource.MustParse("110")},
			Allocatable: corev1.ResourceList{"cpu": resource.MustParse("1900m"), "memory": resource.MustParse("3689Mi"), "pods": resource.MustParse("110")},
		},
	}})
}

func TestAHalfMadeMachineIsFinishedFromItsLaunchRecord(t *testing.T) {
	f := restore(t, firstRelease+"clusterapi.yaml", "  providerID: fleet://worker-1\n  version:", "  version:")
	clones := []string{"FleetConfig/worker-1", "FleetMachine/worker-1"}
	// Without the class, only the record says which templates to clone.
	for _, id := range append([]string{"ClusterAPINodeClass/workers"}, clones...) {
		cluster.ForceDelete(t, f.find(t, id))
	}

	_, err := newClusterAPIProvider(t).Create(t.Context(), typed[v1.NodeClaim](t, f, "NodeClaim/worker-1"))
	expect.ErrorHas(t, err, "providerID")
	f.expectUnchanged(t, "Machine/worker-1")
	for _, id := range clones {
		stored := f.find(t, id)
		expect.Equal(t, "spec of "+id, capi.Field(readBack(t, stored), "spec"), capi.Field(stored, "spec"))
	}
}
