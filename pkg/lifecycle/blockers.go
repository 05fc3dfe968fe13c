package lifecycle

import (
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
)

// StartupTaintsRemoved reports whether the Node is free of the claim's startup
// taints, and if not returns the first that remains, in the claim's order. Taints
// match on key and effect. A nil claim has none.
func StartupTaintsRemoved(node *corev1.Node, nodeClaim *v1.NodeClaim) (*corev1.Taint, bool) {
	return firstOrNone(blocker.StartupTaints(node, nodeClaim))
}

// KnownEphemeralTaintsRemoved reports whether the Node is free of the taints that
// Karpenter expects to pass by themselves, such as not-ready and anything under
// readiness.k8s.io/, and if not returns the first that remains.
func KnownEphemeralTaintsRemoved(node *corev1.Node) (*corev1.Taint, bool) {
	return firstOrNone(blocker.EphemeralTaints(node))
}

// RequestedResourcesRegistered reports whether the Node has some allocatable
// amount of each resource that the claim requests, and if not returns the missing
// one that sorts first. A nil claim requests nothing.
func RequestedResourcesRegistered(node *corev1.Node, nodeClaim *v1.NodeClaim) (corev1.ResourceName, bool) {
	return firstOrNone(blocker.MissingResources(node, nodeClaim))
}

func firstOrNone[T *corev1.Taint | corev1.ResourceName](found []T) (first T, none bool) {
	if len(found) > 0 {
		return found[0], false
	}
	return first, true
}
