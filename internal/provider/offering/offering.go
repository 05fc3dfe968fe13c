// Package offering helps cloud providers choose the instance types and offerings that fit a NodeClaim.
package offering

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// A Choice is one offering of an instance type.
type Choice struct {
	Type *cloudprovider.InstanceType
	*cloudprovider.Offering
}

// Fitting returns the available offerings that satisfy the NodeClaim, cheapest first.
func Fitting(claim *v1.NodeClaim, types []*cloudprovider.InstanceType) []Choice {
	return slices.DeleteFunc(Compatible(claim, types), func(c Choice) bool { return !c.Available })
}

// Compatible is like [Fitting], but includes the offerings that are unavailable.
func Compatible(claim *v1.NodeClaim, types []*cloudprovider.InstanceType) []Choice {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	// Match the NodeClaim's labels as well as its requirements. Karpenter picks a value for each label that is not well
	// known, and registration copies that label to the Node. The instance type must not contradict the value.
	labelled := scheduling.NewLabelRequirements(claim.Labels)
	var fitting []Choice
	for _, t := range types {
		if wanted.Intersects(t.Requirements) != nil || labelled.Intersects(t.Requirements) != nil ||
			!resources.Fits(claim.Spec.Resources.Requests, t.Allocatable()) {
			continue
		}
		for _, o := range t.Offerings.Compatible(wanted) {
			fitting = append(fitting, Choice{t, o})
		}
	}
	slices.SortStableFunc(fitting, func(a, b Choice) int { return cmp.Compare(a.Price, b.Price) })
	return fitting
}

// Labels turns requirements into labels. It skips a requirement that allows no value, and picks an arbitrary value for
// a requirement that allows several.
func Labels(requirements scheduling.Requirements) map[string]string {
	present := lo.OmitBy(requirements, func(_ string, r *scheduling.Requirement) bool { return r.Len() == 0 })
	return lo.MapValues(present, func(r *scheduling.Requirement, _ string) string { return r.Any() })
}
