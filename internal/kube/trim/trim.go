// Package trim removes from cached objects the fields that neither Slipway nor Karpenter reads.
package trim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Object strips the unused fields from an object. It is a client-go cache.TransformFunc.
func Object(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *corev1.Node:
		o.Status.Images = nil
	case *corev1.Pod:
		pod(o)
	}
	return object, nil
}

// pod strips a pod, but keeps the fields that decide where it can be scheduled and whether it may be evicted.
func pod(p *corev1.Pod) {
	delete(p.Annotations, corev1.LastAppliedConfigAnnotation)
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Command, c.Args, c.Env, c.EnvFrom, c.VolumeMounts = nil, nil, nil, nil, nil
			c.LivenessProbe, c.ReadinessProbe, c.StartupProbe, c.Lifecycle, c.SecurityContext = nil, nil, nil, nil, nil
		}
	}
	for i := range p.Spec.Volumes {
		p.Spec.Volumes[i].Projected = nil
	}
	for _, statuses := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		for i := range statuses {
			statuses[i].VolumeMounts, statuses[i].User = nil, nil
		}
	}
}
