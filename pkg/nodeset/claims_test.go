package nodeset_test

import (
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func withClaim(policy v1alpha1.ClaimRetentionPolicy) option {
	return func(r *rig) {
		r.set.Spec.PersistentVolumeClaimRetentionPolicy = policy
		r.set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "spool"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}}
	}
}

func (r *rig) claim(pod string) *corev1.PersistentVolumeClaim {
	return testenv.Current(r.T, &cluster, &corev1.PersistentVolumeClaim{ObjectMeta: r.meta("spool-" + pod)})
}

// goesWith returns the kind of the claim's owner.
func (r *rig) goesWith(pod string) string {
	return lo.FirstOrEmpty(r.claim(pod).OwnerReferences).Kind
}

func TestClaimsFollowTheRetentionPolicy(t *testing.T) {
	for _, tc := range []struct {
		name         string
		policy       v1alpha1.ClaimRetentionPolicy
		kept, scaled string
	}{
		{name: "they are kept by default"},
		{"they go with the set", v1alpha1.ClaimRetentionPolicy{WhenDeleted: v1alpha1.DeleteClaim}, "NodeSet", "NodeSet"},
		{"they go with a pod that is scaled in", v1alpha1.ClaimRetentionPolicy{WhenScaled: v1alpha1.DeleteClaim}, "", "Pod"},
		{"they go with either", v1alpha1.ClaimRetentionPolicy{WhenDeleted: v1alpha1.DeleteClaim, WhenScaled: v1alpha1.DeleteClaim}, "NodeSet", "Pod"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, 2, withClaim(tc.policy))
			r.settle()
			expect.Equal(t, "the pod's claim", r.pod("w-1").Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "spool-w-1")
			r.rollTo("next")
			r.settle()
			r.scale(1)
			r.settle()
			expect.Equal(t, "owners", []string{r.goesWith("w-0"), r.goesWith("w-1")}, []string{tc.kept, tc.scaled})
		})
	}
}

func TestAnOrdinalScaledInWithoutItsPodFollowsTheRetentionPolicy(t *testing.T) {
	for _, tc := range []struct {
		name    string
		policy  v1alpha1.ClaimRetentionPolicy
		deleted bool
	}{
		{name: "its claim is kept by default"},
		{"also one that would go with the set", v1alpha1.ClaimRetentionPolicy{WhenDeleted: v1alpha1.DeleteClaim}, false},
		{"one that would go with the pod is deleted", v1alpha1.ClaimRetentionPolicy{WhenScaled: v1alpha1.DeleteClaim}, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, 2, withClaim(tc.policy))
			r.settle()
			cluster.ForceDelete(t, r.pod("w-1"))
			r.scale(1)
			r.settle()
			deleted := []bool{r.claim("w-0").DeletionTimestamp != nil, r.claim("w-1").DeletionTimestamp != nil}
			expect.Equal(t, "deleted claims", deleted, []bool{false, tc.deleted})
		})
	}
}

func TestAScaleInThatIsUndoneKeepsTheClaim(t *testing.T) {
	r := newRig(t, 1, withSlurm, withClaim(v1alpha1.ClaimRetentionPolicy{WhenScaled: v1alpha1.DeleteClaim}))
	r.settle()
	r.runJob("w-0")
	r.scale(0)
	r.sync()
	r.scale(1)
	r.sync()
	expect.Equal(t, "owner", r.goesWith("w-0"), "")
}

func TestAnOrdinalWaitsForItsOldClaimToGo(t *testing.T) {
	r := newRig(t, 1, withClaim(v1alpha1.ClaimRetentionPolicy{WhenScaled: v1alpha1.DeleteClaim}))
	r.settle()
	r.scale(0)
	r.settle()
	r.scale(1)
	r.expect(v1alpha1.ReasonPodsUnavailable, "spool-w-0 has to go")
	r.expectPods()
	cluster.ForceDelete(t, r.claim("w-0"))
	r.settle()
	r.expectPods("w-0")
}

func TestAnOrphanedClaimIsNotTakenBackByItsDeletedSet(t *testing.T) {
	r := newRig(t, 1, withSlurm, withClaim(v1alpha1.ClaimRetentionPolicy{WhenDeleted: v1alpha1.DeleteClaim}))
	r.settle()
	expect.NoError(t, cluster.Client.Delete(t.Context(), r.set))
	testenv.Edit(t, &cluster, r.claim("w-0"), func(c *corev1.PersistentVolumeClaim) { c.OwnerReferences = nil })
	r.sync()
	expect.Equal(t, "owner", r.goesWith("w-0"), "")
}
