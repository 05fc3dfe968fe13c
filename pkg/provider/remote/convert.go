package remote

import (
	"cmp"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/slipway-sh/slipway/internal/provider/offering"
	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// maxCandidates keeps a create request small when a claim fits nearly everything.
const maxCandidates = 200

// toInstanceType converts an instance type to the form that Karpenter's scheduler uses. An offering is unavailable if
// the service says so, or if soldOut returns true for it.
func toInstanceType(t remoteapi.InstanceType, soldOut func(remoteapi.Placement) bool) *cloudprovider.InstanceType {
	requirements := scheduling.NewLabelRequirements(lo.Assign(t.Labels, map[string]string{
		corev1.LabelInstanceTypeStable: t.Name,
		corev1.LabelArchStable:         cmp.Or(t.Architecture, v1.ArchitectureAmd64),
		corev1.LabelOSStable:           cmp.Or(t.OS, string(corev1.Linux)),
	}))
	var zones, capacityTypes []string
	var offerings cloudprovider.Offerings
	for _, o := range t.Offerings {
		zones, capacityTypes = append(zones, o.Zone), append(capacityTypes, o.CapacityType)
		offerings = append(offerings, &cloudprovider.Offering{
			Requirements: scheduling.NewLabelRequirements(map[string]string{
				corev1.LabelTopologyZone: o.Zone,
				v1.CapacityTypeLabelKey:  o.CapacityType,
			}),
			Price:     *o.Price,
			Available: !o.Unavailable && !soldOut(t.Placement(o)),
		})
	}
	requirements.Add(
		scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zones...),
		scheduling.NewRequirement(v1.CapacityTypeLabelKey, corev1.NodeSelectorOpIn, capacityTypes...),
	)
	return &cloudprovider.InstanceType{
		Name:         t.Name,
		Requirements: requirements,
		Offerings:    offerings,
		Capacity:     t.Capacity,
		Overhead:     &cloudprovider.InstanceTypeOverhead{KubeReserved: t.Overhead},
	}
}

// candidates returns the available offerings that satisfy the claim, cheapest first.
func candidates(claim *v1.NodeClaim, types []*cloudprovider.InstanceType) []remoteapi.Placement {
	return placements(lo.Slice(offering.Fitting(claim, types), 0, maxCandidates))
}

func placements(choices []offering.Choice) []remoteapi.Placement {
	return lo.Map(choices, func(c offering.Choice, _ int) remoteapi.Placement {
		return remoteapi.Placement{InstanceType: c.Type.Name, Zone: c.Zone(), CapacityType: c.CapacityType()}
	})
}

func placementOf(claim *v1.NodeClaim) remoteapi.Placement {
	return remoteapi.Placement{
		InstanceType: claim.Labels[corev1.LabelInstanceTypeStable], Zone: claim.Labels[corev1.LabelTopologyZone], CapacityType: claim.Labels[v1.CapacityTypeLabelKey],
	}
}

// toNodeClaim converts an instance to the NodeClaim form in which a CloudProvider reports instances. The result has
// the name and UID of the NodeClaim that the instance was launched for. Invalid details are left out.
func toNodeClaim(instance remoteapi.Instance, now metav1.Time) *v1.NodeClaim {
	if validateDetails(instance) != nil {
		instance.Placement, instance.ParametersHash, instance.ClusterID = remoteapi.Placement{}, "", ""
	}
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name: instance.ClaimName,
			UID:  instance.ClaimUID,
			Labels: lo.OmitByValues(map[string]string{
				corev1.LabelInstanceTypeStable: instance.Placement.InstanceType,
				corev1.LabelTopologyZone:       instance.Placement.Zone,
				v1.CapacityTypeLabelKey:        instance.Placement.CapacityType,
			}, []string{""}),
			Annotations: lo.OmitByValues(map[string]string{
				v1alpha1.ParametersHashAnnotation: instance.ParametersHash,
				v1alpha1.ClusterIDAnnotation:      instance.ClusterID,
			}, []string{""}),
		},
		Status: v1.NodeClaimStatus{ProviderID: instance.ProviderID, ImageID: instance.ImageID},
	}
	if instance.State == remoteapi.StateTerminating {
		claim.DeletionTimestamp = &now
	}
	return claim
}

// describeType adds the labels, capacity and allocatable resources of the instance's type to launched. If the service
// no longer lists the type, it adds nothing and does not fail, because the machine is running.
func describeType(launched *v1.NodeClaim, types []*cloudprovider.InstanceType) {
	t, ok := lo.Find(types, func(t *cloudprovider.InstanceType) bool {
		return t.Name == launched.Labels[corev1.LabelInstanceTypeStable]
	})
	if !ok {
		return
	}
	launched.Labels = lo.Assign(offering.Labels(t.Requirements), launched.Labels)
	launched.Status.Capacity = t.Capacity.DeepCopy()
	launched.Status.Allocatable = t.Allocatable().DeepCopy()
}
