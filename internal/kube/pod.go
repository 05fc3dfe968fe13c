package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// PodReady reports whether the pod is Ready, and since when it has or has not been.
func PodReady(pod *corev1.Pod) (ready bool, since time.Time) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && !c.LastTransitionTime.IsZero() {
			return c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		}
	}
	return false, pod.CreationTimestamp.Time
}
