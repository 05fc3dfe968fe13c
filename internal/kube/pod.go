package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// PodReady reports whether the pod is Ready, and when that last changed. If the pod has no Ready condition with a
// transition time, it returns false and the pod's creation time.
func PodReady(pod *corev1.Pod) (ready bool, since time.Time) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && !c.LastTransitionTime.IsZero() {
			return c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		}
	}
	return false, pod.CreationTimestamp.Time
}
