// Package placeholder predicts the node of a NodeClaim that has no instance yet, for Karpenter's scheduler to plan with.
package placeholder

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/slipway-sh/slipway/internal/provider/offering"
)

// A Node is a prediction. It exists only in memory.
type Node struct {
	labels                map[string]string
	capacity, allocatable corev1.ResourceList
	// Offered is false if no offering fits, and the Node is only what the NodeClaim itself asks for.
	Offered bool
}

// Predict takes the cheapest offering that fits the NodeClaim, as most providers do. The NodeClaim's pods fit on every
// such offering, so a wrong guess misjudges only the room that is left for other pods.
func Predict(claim *v1.NodeClaim, types []*cloudprovider.InstanceType) Node {
	required := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	choices := offering.Compatible(claim, types)
	if len(choices) == 0 {
		return Node{labels: offering.Labels(required), capacity: claim.Spec.Resources.Requests, allocatable: claim.Spec.Resources.Requests}
	}
	choice := lo.FindOrElse(choices, choices[0], func(c offering.Choice) bool { return c.Available })
	for _, offered := range []scheduling.Requirements{choice.Type.Requirements, choice.Requirements} {
		required.Add(offered.Values()...)
	}
	return Node{labels: offering.Labels(required), capacity: choice.Type.Capacity, allocatable: choice.Type.Allocatable(), Offered: true}
}

// On returns a copy of the NodeClaim as if it had been launched with this Node.
func (n Node) On(claim *v1.NodeClaim) *v1.NodeClaim {
	launched := claim.DeepCopy()
	launched.Labels = lo.Assign(n.labels, claim.Labels)
	launched.Status.ProviderID = "placeholder://" + string(claim.UID) + "/" + claim.Name
	launched.Status.Capacity, launched.Status.Allocatable = n.capacity.DeepCopy(), n.allocatable.DeepCopy()
	return launched
}
