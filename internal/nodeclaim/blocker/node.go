package blocker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/slipway-sh/slipway/internal/kube/taint"
)

// OnNode returns the blockers that can be seen on the Node object: readiness, taints and resources. With strict, an
// extended resource also blocks if less is allocatable than requested. The order is stable, because a condition message
// that changed between reconciles would cause a write each time.
func OnNode(node *corev1.Node, claim *v1.NodeClaim, strict bool) []Blocker {
	blockers := slices.Concat(ForReadiness(node), ForStartupTaints(node, claim), ForEphemeralTaints(node, claim), ForMissingResources(node, claim))
	if strict {
		blockers = append(blockers, ForShortResources(node, claim)...)
	}
	return blockers
}

// ForReadiness returns a blocker if the Node is not Ready.
func ForReadiness(node *corev1.Node) []Blocker {
	ready := nodeutils.GetCondition(node, corev1.NodeReady)
	if ready.Status == corev1.ConditionTrue {
		return nil
	}
	message := "the kubelet does not report Ready"
	if ready.Reason != "" {
		message += " (" + ready.Reason + ")"
	}
	return []Blocker{{Reason: NodeNotReady, Message: message}}
}

// ForStartupTaints returns a blocker for each of the NodeClaim's startup taints that is still on the Node.
func ForStartupTaints(node *corev1.Node, claim *v1.NodeClaim) []Blocker {
	return lo.Map(StartupTaints(node, claim), func(t *corev1.Taint, _ int) Blocker {
		return Blocker{Reason: StartupTaintsExist, Taint: t, Message: fmt.Sprintf("startup taint %s has not been removed", t.ToString())}
	})
}

// ForEphemeralTaints returns a blocker for each of the Node's ephemeral taints that is not also a startup taint.
func ForEphemeralTaints(node *corev1.Node, claim *v1.NodeClaim) []Blocker {
	return lo.Map(lo.Without(EphemeralTaints(node), StartupTaints(node, claim)...), func(t *corev1.Taint, _ int) Blocker {
		return Blocker{Reason: EphemeralTaintsExist, Taint: t, Message: fmt.Sprintf("ephemeral taint %s has not been removed", t.ToString())}
	})
}

// ForMissingResources returns a blocker for each requested resource of which the Node has none.
func ForMissingResources(node *corev1.Node, claim *v1.NodeClaim) []Blocker {
	return lo.Map(MissingResources(node, claim), func(name corev1.ResourceName, _ int) Blocker {
		return Blocker{Reason: ResourceNotRegistered, Name: string(name), Message: fmt.Sprintf("resource %s is requested, but none is allocatable", name)}
	})
}

// ForShortResources returns a blocker for each extended resource that is allocatable, but in a smaller quantity than the
// NodeClaim requests. CPU and memory are not checked, because their requests are based on an estimate of the machine.
func ForShortResources(node *corev1.Node, claim *v1.NodeClaim) []Blocker {
	var blockers []Blocker
	for _, name := range slices.Sorted(maps.Keys(claim.Spec.Resources.Requests)) {
		allocatable, requested := node.Status.Allocatable[name], claim.Spec.Resources.Requests[name]
		if strings.Contains(string(name), "/") && !allocatable.IsZero() && allocatable.Cmp(requested) < 0 {
			blockers = append(blockers, Blocker{Reason: ResourceNotRegistered, Name: string(name),
				Message: fmt.Sprintf("resource %s has %s of %s allocatable", name, allocatable.String(), requested.String())})
		}
	}
	return blockers
}

// StartupTaints returns the NodeClaim's startup taints that are still on the Node, in the NodeClaim's order.
func StartupTaints(node *corev1.Node, claim *v1.NodeClaim) []*corev1.Taint {
	if claim == nil {
		return nil
	}
	var present []*corev1.Taint
	for _, declared := range claim.Spec.StartupTaints {
		if at := slices.IndexFunc(node.Spec.Taints, taint.Like(declared)); at >= 0 {
			present = append(present, &node.Spec.Taints[at])
		}
	}
	return present
}

// EphemeralTaints returns the Node's taints that Karpenter expects to go away by themselves.
func EphemeralTaints(node *corev1.Node) []*corev1.Taint {
	var present []*corev1.Taint
	for at := range node.Spec.Taints {
		if t := &node.Spec.Taints[at]; scheduling.IsKnownEphemeralTaint(t) {
			present = append(present, t)
		}
	}
	return present
}

// MissingResources returns the resources that the NodeClaim requests and of which the Node has none, sorted by name.
// Like the scheduler, it looks at allocatable and not at capacity.
func MissingResources(node *corev1.Node, claim *v1.NodeClaim) []corev1.ResourceName {
	if claim == nil {
		return nil
	}
	var missing []corev1.ResourceName
	for name, requested := range claim.Spec.Resources.Requests {
		if allocatable := node.Status.Allocatable[name]; allocatable.IsZero() && !requested.IsZero() {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	return missing
}

// NoSingleNode returns the message for a NodeClaim whose providerID matches no Node, or several Nodes.
func NoSingleNode(claim *v1.NodeClaim, nodes []*corev1.Node) string {
	switch {
	case claim.Status.ProviderID == "":
		return "no node can join before the instance is launched"
	case len(nodes) == 0:
		return "no node has providerID " + claim.Status.ProviderID
	}
	names := lo.Map(nodes, func(n *corev1.Node, _ int) string { return n.Name })
	slices.Sort(names)
	return fmt.Sprintf("nodes %s share providerID %s; only one may", strings.Join(names, ", "), claim.Status.ProviderID)
}
