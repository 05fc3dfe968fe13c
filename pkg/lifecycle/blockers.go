package lifecycle

import (
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
)

// StartupTaintsRemoved returns true if the Node has none of the NodeClaim's startup taints. Otherwise it returns the
// first remaining taint, in the NodeClaim's order, and false. Taints match on key and effect. A nil NodeClaim has no
// startup taints.
func StartupTaintsRemoved(node *corev1.Node, nodeClaim *v1.NodeClaim) (*corev1.Taint, bool) {
	return firstOrNone(blocker.StartupTaints(node, nodeClaim))
}

// KnownEphemeralTaintsRemoved returns true if the Node has none of the taints that Karpenter treats as temporary, such
// as not-ready and any key under readiness.k8s.io/. Otherwise it returns the first remaining taint and false.
func KnownEphemeralTaintsRemoved(node *corev1.Node) (*corev1.Taint, bool) {
	return firstOrNone(blocker.EphemeralTaints(node))
}

// RequestedResourcesRegistered returns true if the Node has a non-zero allocatable amount of each resource that the
// NodeClaim requests. Otherwise it returns the first missing resource, in alphabetical order, and false. A nil
// NodeClaim requests nothing.
func RequestedResourcesRegistered(node *corev1.Node, nodeClaim *v1.NodeClaim) (corev1.ResourceName, bool) {
	return firstOrNone(blocker.MissingResources(node, nodeClaim))
}

func firstOrNone[T *corev1.Taint | corev1.ResourceName](found []T) (first T, none bool) {
	if len(found) > 0 {
		return found[0], false
	}
	return first, true
}
