package remote

import (
	"context"
	"fmt"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

// Delete asks the service to terminate the NodeClaim's instance, or to cancel its pending launch. It returns a
// NodeClaimNotFoundError once the instance is gone.
//
// A service may give a providerID to another NodeClaim as soon as its machine is free. Delete never terminates an
// instance that was launched for a NodeClaim with another UID and another name, or that another NodeClaim records.
func (p *Provider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	switch {
	case claim.Status.ProviderID == "" && claim.UID == "":
		return fmt.Errorf("nodeclaim %s has neither a providerID nor a UID to delete by", claim.Name)
	case claim.Status.ProviderID == "":
		return p.deleteUnrecorded(ctx, claim)
	// A NodeClaim that is not being deleted has a second instance, which only its providerID tells from the first.
	case claim.UID != "" && !claim.DeletionTimestamp.IsZero():
		if err := p.service.delete(ctx, byClaimUID(claim.UID)); !refusedWith(err, remoteapi.CodeNotFound) {
			return err
		}
	}
	return p.deleteByProviderID(ctx, claim)
}

// deleteByProviderID also finds the instance of a NodeClaim that was restored from a backup, and so has a new UID.
func (p *Provider) deleteByProviderID(ctx context.Context, claim *v1.NodeClaim) error {
	instance, err := p.service.get(ctx, byProviderID(claim.Status.ProviderID))
	switch {
	case err != nil:
		return typeNotFound(err)
	case instance.ClaimUID == claim.UID:
		return typeNotFound(p.service.delete(ctx, byProviderID(instance.ProviderID)))
	case instance.ClaimName == claim.Name:
		return typeNotFound(p.service.delete(ctx, byClaimUID(instance.ClaimUID)))
	}
	return belongsToAnother(instance.ProviderID, instance.ClaimName)
}

// deleteUnrecorded deletes the instance of a NodeClaim that has no providerID. The service may have answered its launch
// with a machine that is in use.
func (p *Provider) deleteUnrecorded(ctx context.Context, claim *v1.NodeClaim) error {
	providerID, err := p.service.providerIDOf(ctx, claim.UID)
	if err != nil {
		return typeNotFound(err)
	}
	holders, err := index.Claims(ctx, p.kube, providerID)
	if err != nil {
		return fmt.Errorf("finding the nodeclaim of instance %s: %w", providerID, err)
	}
	if len(holders) > 0 && holders[0].UID != claim.UID {
		return belongsToAnother(providerID, holders[0].Name)
	}
	return typeNotFound(p.service.delete(ctx, byClaimUID(claim.UID)))
}

func belongsToAnother(providerID, claimName string) error {
	return cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("instance %s belongs to nodeclaim %s", providerID, claimName))
}
