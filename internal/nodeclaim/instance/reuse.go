package instance

import (
	"cmp"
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
	if id := claim.Status.ProviderID; id != "" {
		switch current, err := p.Get(ctx, id); {
		// A broken Get must not keep every instance running. But once a Delete has been accepted, the next one can wait.
		case cloudprovider.IgnoreNodeClaimNotFoundError(err) != nil && isTrue(claim, v1.ConditionTypeInstanceTerminating):
			return fmt.Errorf("checking that providerID %s has not been reused: %w", id, err)
		case err == nil:
			if other, err := launchedForAnother(ctx, p.kube, claim, current); other != "" || err != nil {
				return cmp.Or[error](err, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("providerID %s has been given to nodeclaim %s", id, other)))
			}
		}
	}
	return p.CloudProvider.Delete(ctx, claim)
}

// IsReused reports whether the NodeClaim's providerID has been given to another NodeClaim. A Node that joins with it is then
// that NodeClaim's. If the provider's Get shows no instance, it counts as reused while any NodeClaim is waiting for a
// providerID that is in use.
func (t *Tracker) IsReused(ctx context.Context, claim *v1.NodeClaim) (bool, error) {
	if current, _ := t.Get(ctx, claim.Status.ProviderID); current != nil {
		other, err := launchedForAnother(ctx, t.kube, claim, current)
		return other != "", err
	}
	var claims v1.NodeClaimList
	if err := t.kube.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing nodeclaims: %w", err)
	}
	return lo.SomeBy(lo.ToSlicePtr(claims.Items), func(other *v1.NodeClaim) bool {
		return other.Name != claim.Name && deadline.Condition(other, v1.ConditionTypeLaunched).Reason == v1alpha1.ReasonProviderIDInUse
	}), nil
}

// launchedForAnother returns the name of another NodeClaim that the instance was launched for, or "". A different
// UID alone proves nothing, because a NodeClaim that was restored from a backup has a new one.
func launchedForAnother(ctx context.Context, kube client.Reader, claim, instance *v1.NodeClaim) (string, error) {
	uids, names := claimUIDs(instance), claimNames(instance)
	if lo.Contains(uids, claim.UID) || lo.Contains(names, claim.Name) {
		return "", nil
	}
	// A provider that marks the cluster is known to give the NodeClaim's name too. That NodeClaim may be in another cluster.
	if instance.UID != "" && instance.Name != "" && metav1.HasAnnotation(instance.ObjectMeta, v1alpha1.ClusterIDAnnotation) {
		return instance.Name, nil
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

// EarlierNode describes a Node that has the instance's providerID from an earlier NodeClaim, or returns "". While there is one,
// the NodeClaim must not record the providerID. It would register that Node, and the deletion of that Node would delete it.
func (t *Tracker) EarlierNode(ctx context.Context, claim, instance *v1.NodeClaim) (string, error) {
	nodes, err := index.Nodes(ctx, t.kube, instance.Status.ProviderID)
	if err != nil {
		return "", fmt.Errorf("finding the nodes of instance %s: %w", instance.Status.ProviderID, err)
	}
	// A NodeClaim that was restored from a backup finds its own Node registered already.
	restored := HasProviderLabels(claim) || (!instance.CreationTimestamp.IsZero() && instance.CreationTimestamp.Before(&claim.CreationTimestamp))
	for _, node := range nodes {
		owners := lo.FilterMap(node.OwnerReferences, func(o metav1.OwnerReference, _ int) (string, bool) { return o.Name, o.Kind == "NodeClaim" })
		switch {
		case lo.Contains(owners, claim.Name):
		case len(owners) > 0:
			return fmt.Sprintf("node %s of nodeclaim %s", node.Name, owners[0]), nil
		case !restored && metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) && node.CreationTimestamp.Before(&claim.CreationTimestamp):
			return fmt.Sprintf("node %s of a nodeclaim that was lost", node.Name), nil
		}
	}
	return "", nil
}
