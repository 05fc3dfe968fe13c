package remote

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

// retirementDelay is how long an offering must be missing from every listing before Karpenter is told. Karpenter replaces
// the nodes of an offering that is gone, and one incomplete listing must not cause that.
const retirementDelay = 5 * time.Minute

// offered holds the instance types of a class. An offering that has recently gone missing is still there, as unavailable.
type offered struct {
	types        []remoteapi.InstanceType
	missingSince map[remoteapi.Placement]time.Time
}

// updatedTo returns what is offered after a new listing.
func (o offered) updatedTo(listed []remoteapi.InstanceType, now time.Time) offered {
	next := offered{types: listed, missingSince: map[remoteapi.Placement]time.Time{}}
	positions, known := map[string]int{}, map[remoteapi.Placement]bool{}
	for position, t := range listed {
		positions[t.Name] = position
		for _, offering := range t.Offerings {
			known[t.Placement(offering)] = true
		}
	}
	for _, t := range o.types {
		for _, offering := range t.Offerings {
			placement := t.Placement(offering)
			since := lo.ValueOr(o.missingSince, placement, now)
			if known[placement] || now.Sub(since) >= retirementDelay {
				continue
			}
			if !lo.HasKey(positions, t.Name) {
				positions[t.Name] = len(next.types)
				next.types = append(next.types, t)
				next.types[positions[t.Name]].Offerings = nil
			}
			kept := &next.types[positions[t.Name]]
			offering.Unavailable = true
			kept.Offerings = append(slices.Clip(kept.Offerings), offering)
			known[placement], next.missingSince[placement] = true, since
		}
	}
	return next
}

// offeringsInUse describes the offerings that the NodeClaims of a class were launched with. It takes the place of the
// previous listing after a restart. The prices are unknown, and zero keeps consolidation from replacing the nodes.
func offeringsInUse(ctx context.Context, kube client.Reader, class string) (offered, error) {
	var claims v1.NodeClaimList
	if err := kube.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return offered{}, fmt.Errorf("listing the nodeclaims of remotenodeclass %s: %w", class, err)
	}
	var inUse offered
	for _, claim := range claims.Items {
		ref, placement := lo.FromPtr(claim.Spec.NodeClassRef), placementOf(&claim)
		if ref.Kind != nodeClassKind || ref.Name != class || claim.Status.ProviderID == "" || validatePlacement(placement) != nil {
			continue
		}
		inUse.types = append(inUse.types, remoteapi.InstanceType{
			Name: placement.InstanceType, Architecture: claim.Labels[corev1.LabelArchStable], OS: claim.Labels[corev1.LabelOSStable],
			Capacity: claim.Status.Capacity.DeepCopy(), Overhead: resources.Subtract(claim.Status.Capacity, claim.Status.Allocatable),
			Offerings: []remoteapi.Offering{{Zone: placement.Zone, CapacityType: placement.CapacityType, Price: new(0.0)}},
		})
	}
	return inUse, nil
}
