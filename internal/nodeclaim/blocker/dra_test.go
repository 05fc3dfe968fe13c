package blocker_test

import (
	"testing"

	"github.com/samber/lo"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

type published = []resourcev1.ResourceSlice

func claimOfDrivers(annotation string) *v1.NodeClaim {
	return &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1.DRADriversAnnotationKey: annotation}}}
}

// slice is one of count that the driver "gpu" publishes for a pool on gpu-7.
func slice(pool string, generation, count int64) resourcev1.ResourceSlice {
	return resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{
		Driver: "gpu", NodeName: new("gpu-7"), Pool: resourcev1.ResourcePool{Name: pool, Generation: generation, ResourceSliceCount: count},
	}}
}

func TestADriverBlocksUntilItHasACompletePoolOnTheNode(t *testing.T) {
	elsewhere := slice("a", 1, 1)
	elsewhere.Spec.NodeName = new("gpu-8")
	ownedBy := func(kind, name string) published {
		s := slice("a", 1, 1)
		s.Spec.NodeName, s.OwnerReferences = nil, []metav1.OwnerReference{{Kind: kind, Name: name}}
		return published{s}
	}
	for _, tc := range []struct {
		name, requested string
		slices          published
		awaited         []string
	}{
		{"a claim that requests no driver is clear", "", nil, nil},
		{"a driver with no slice blocks", "gpu", nil, []string{"gpu"}},
		{"a pool with all its slices is complete", "gpu", published{slice("a", 1, 2), slice("a", 1, 2)}, nil},
		{"a pool that lacks a slice is not", "gpu", published{slice("a", 1, 2)}, []string{"gpu"}},
		{"one complete pool is enough", "gpu", published{slice("a", 1, 2), slice("b", 1, 1)}, nil},
		{"slices of two pools do not add up", "gpu", published{slice("a", 1, 2), slice("b", 1, 2)}, []string{"gpu"}},
		{"an older generation does not complete a newer one", "gpu", published{slice("a", 1, 1), slice("a", 2, 2)}, []string{"gpu"}},
		{"an older generation does not spoil a complete one", "gpu", published{slice("a", 1, 3), slice("a", 2, 1)}, nil},
		{"each driver needs a pool of its own", "nic,gpu,fpga", published{slice("a", 1, 1)}, []string{"nic", "fpga"}},
		{"another node's pool does not count", "gpu", published{elsewhere}, []string{"gpu"}},
		{"a slice that the Node owns counts", "gpu", ownedBy("Node", "gpu-7"), nil},
		{"a slice that another Node owns does not", "gpu", ownedBy("Node", "gpu-8"), []string{"gpu"}},
		{"an owner of another kind with the Node's name does not", "gpu", ownedBy("Pod", "gpu-7"), []string{"gpu"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			want := lo.Map(tc.awaited, func(driver string, _ int) blocker.Blocker {
				return blocker.Blocker{Reason: "DRADriverPoolsNotPublished", Name: driver, Message: "DRA driver " + driver + " has published no complete pool"}
			})
			expect.Equal(t, "blockers", blocker.Drivers(readyNode(nil, nil), claimOfDrivers(tc.requested), tc.slices), want)
		})
	}
}

func TestRequestedDriversAreReadFromTheAnnotation(t *testing.T) {
	for _, tc := range []struct {
		name  string
		claim *v1.NodeClaim
		want  []string
	}{
		{"a claim with no annotation requests none", &v1.NodeClaim{}, nil},
		{"commas separate drivers", claimOfDrivers("gpu,nic"), []string{"gpu", "nic"}},
		{"spaces and empty items are ignored", claimOfDrivers(" gpu, ,nic,"), []string{"gpu", "nic"}},
		{"a repeated driver counts once", claimOfDrivers("gpu,nic,gpu"), []string{"gpu", "nic"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "drivers", blocker.RequestedDrivers(tc.claim), tc.want)
		})
	}
}
