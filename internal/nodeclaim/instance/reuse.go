package instance

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file keeps apart two NodeClaims that get the same providerID one after the other, as with a pool of physical hosts.

// WithReuseCheck returns a provider whose Delete answers NotFound, and terminates nothing, if the providerID now belongs to
// an instance of another NodeClaim.
func WithReuseCheck(provider cloudprovider.CloudProvider, kube client.Reader) cloudprovider.CloudProvider {
	return reuseChecker{provider, kube}
}

type reuseChecker struct {
	cloudprovider.CloudProvider
	kube client.Reader
}

func (p reuseChecker) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	switch next, err := p.nextUser(ctx, claim); {
	case err != nil:
		return err
	case next != "":
		return cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("providerID %s has been given to nodeclaim %s", claim.Status.ProviderID, next))
	}
	return p.CloudProvider.Delete(ctx, claim)
}

// nextUser returns the name of the NodeClaim that the provider's Get says has this NodeClaim's providerID now, or "". A Get
// that fails counts as no reuse. Otherwise a broken Get would keep every instance running.
func (p reuseChecker) nextUser(ctx context.Context, claim *v1.NodeClaim) (string, error) {
	if claim.Status.ProviderID == "" {
		return "", nil
	}
	current, _ := p.Get(ctx, claim.Status.ProviderID)
	if current == nil {
		return "", nil
	}
	return launchedForAnother(ctx, p.kube, claim, current)
}

// IsReused reports whether the provider has given the NodeClaim's providerID to another NodeClaim. A Node that joins with
// it is then that NodeClaim's.
func (t *Tracker) IsReused(ctx context.Context, claim *v1.NodeClaim) (bool, error) {
	next, err := reuseChecker{t.provider, t.kube}.nextUser(ctx, claim)
	return next != "", err
}

// MayBeReused is IsReused, but also holds while any NodeClaim waits for a providerID that is in use. So it does not rest on
// one answer of the provider.
func (t *Tracker) MayBeReused(ctx context.Context, claim *v1.NodeClaim) (bool, error) {
	if reused, err := t.IsReused(ctx, claim); reused || err != nil {
		return reused, err
	}
	var claims v1.NodeClaimList
	if err := t.kube.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing nodeclaims: %w", err)
	}
	return lo.SomeBy(lo.ToSlicePtr(claims.Items), func(other *v1.NodeClaim) bool {
		return other.Name != claim.Name && deadline.Condition(other, v1.ConditionTypeLaunched).Reason == v1alpha1.ReasonProviderIDInUse
	}), nil
}

// launchedForAnother returns the name of another existing NodeClaim that the instance was launched for, or "". A different
// UID alone proves nothing, because a NodeClaim that was restored from a backup has a new one.
func launchedForAnother(ctx context.Context, kube client.Reader, claim, instance *v1.NodeClaim) (string, error) {
	uids, names := claimUIDs(instance), claimNames(instance)
	if lo.Contains(uids, claim.UID) || lo.Contains(names, claim.Name) {
		return "", nil
	}
	if len(uids) > 0 {
		var claims v1.NodeClaimList
		if err := kube.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
			return "", fmt.Errorf("finding the nodeclaim of instance %s: %w", instance.Status.ProviderID, err)
		}
		other, _ := lo.Find(claims.Items, func(c v1.NodeClaim) bool { return lo.Contains(uids, c.UID) })
		return other.Name, nil
	}
	for _, name := range names {
		// An instance's name need not be a valid name for a NodeClaim, so any error counts as no match.
		if kube.Get(ctx, client.ObjectKey{Name: name}, &v1.NodeClaim{}) == nil {
			return name, nil
		}
	}
	return "", nil
}

// EarlierNode describes a Node that has the providerID and belongs to another NodeClaim, or returns "". While there is one,
// the NodeClaim must not record the providerID. It would register that Node, and the deletion of that Node would delete it.
func (t *Tracker) EarlierNode(ctx context.Context, claim *v1.NodeClaim, providerID string) (string, error) {
	nodes, err := index.Nodes(ctx, t.kube, providerID)
	if err != nil {
		return "", fmt.Errorf("finding the nodes of instance %s: %w", providerID, err)
	}
	for _, node := range nodes {
		owners := lo.FilterMap(node.OwnerReferences, func(o metav1.OwnerReference, _ int) (string, bool) { return o.Name, o.Kind == "NodeClaim" })
		if len(owners) > 0 && !lo.Contains(owners, claim.Name) {
			return fmt.Sprintf("node %s of nodeclaim %s", node.Name, owners[0]), nil
		}
	}
	return "", nil
}
