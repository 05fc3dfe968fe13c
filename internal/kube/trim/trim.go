// Package trim removes from cached objects the fields that neither Slipway nor Karpenter reads.
package trim

import (
	"maps"
	"slices"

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
	// The copies let go of the spare capacity that decoding and deleting leave.
	p.Spec.Volumes = append([]corev1.Volume(nil), slices.DeleteFunc(p.Spec.Volumes, isConfiguration)...)
	p.Status.Conditions = slices.Clone(p.Status.Conditions)
	for _, statuses := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		for i := range statuses {
			s := &statuses[i]
			s.VolumeMounts, s.User, s.ImageID, s.ContainerID = nil, nil, "", ""
		}
	}
	shareResourceLists(p)
}

// isConfiguration reports whether the volume only shows API objects to the containers.
func isConfiguration(v corev1.Volume) bool {
	return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
}

// shareResourceLists makes the pod's equal lists of resources one map. A container's status repeats its requests twice and its
// limits once, and the smallest such map takes over 600 bytes. Nothing may change a cached object, and a deep copy
// has maps of its own.
func shareResourceLists(p *corev1.Pod) {
	var distinct []corev1.ResourceList
	share := func(list *corev1.ResourceList) {
		at := slices.IndexFunc(distinct, func(other corev1.ResourceList) bool { return maps.Equal(*list, other) })
		if at >= 0 {
			*list = distinct[at]
		} else if len(*list) > 0 {
			distinct = append(distinct, *list)
		}
	}
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			share(&containers[i].Resources.Requests)
			share(&containers[i].Resources.Limits)
		}
	}
	for _, statuses := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		for i := range statuses {
			share(&statuses[i].AllocatedResources)
			if resources := statuses[i].Resources; resources != nil {
				share(&resources.Requests)
				share(&resources.Limits)
			}
		}
	}
}
