package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Predict returns what a round would find to hold the pod, for a caller that may only read.
// It cannot know what an admission webhook would say.
func Predict(pod *corev1.Pod, all []policyv1.PodDisruptionBudget, now time.Time) *v1alpha1.BlockingPod {
	if !pod.DeletionTimestamp.IsZero() {
		return stuck(pod, now)
	}
	covering := budgets(all).covering(pod)
	if len(covering) == 1 && waived(pod, covering[0]) {
		return nil
	}
	if refusal := covering.foresee(pod); refusal != nil || len(covering) == 0 || pod.Status.Phase == corev1.PodPending {
		return refusal
	}
	if covering[0].Status.DisruptionsAllowed > 0 {
		return nil
	}
	return exhausted(pod, covering[0])
}

// waived holds for a pod that is not Ready, and that Kubernetes lets go without using up its budget.
func waived(pod *corev1.Pod, b policyv1.PodDisruptionBudget) bool {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return !ready && (ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy)
}
