package nodestate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsWorkload reports whether the pod is work that a node is there for: one that a drain has to move, and that keeps a node
// from counting as idle. DaemonSet pods and static pods belong to the node, and a finished pod has only its logs left.
func IsWorkload(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return (owner == nil || owner.Kind != "DaemonSet") && !metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) && !PodFinished(pod)
}

// PodFinished reports whether the pod has succeeded or failed, so that none of its containers will run again.
func PodFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
