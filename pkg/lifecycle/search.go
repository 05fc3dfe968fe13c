package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
)

const (
	// listSpacing is the least time between two Lists.
	listSpacing = time.Second
	// providerPoll is how often a claim that waits for the provider looks again.
	providerPoll = 5 * time.Second
)

// A finding is what the provider's List says of a claim that records no instance.
type finding struct {
	// instance is the claim's, if it is listed. Without a providerID it is pending.
	instance *v1.NodeClaim
	// absent is proof that there is none. An instance that is not listed may
	// still exist until then.
	absent bool
	// retry is the latest to look again if the finding decides nothing.
	retry time.Duration
}

func (f finding) launched() bool {
	return f.instance != nil && f.instance.Status.ProviderID != ""
}

// search looks for the instance of a claim that may have been launched.
func (e *env) search(ctx context.Context, claim *v1.NodeClaim) (finding, error) {
	listed, err := e.inventory.look(ctx, listSpacing)
	if err != nil {
		return finding{}, fmt.Errorf("looking for an instance of nodeclaim %s: %w", claim.Name, err)
	}
	matches, err := e.instancesOf(ctx, claim, listed.instances)
	if err != nil {
		return finding{}, err
	}
	if len(matches) > 0 {
		return finding{instance: matches[0].DeepCopy(), retry: providerPoll}, e.terminateSurplus(ctx, claim, matches[1:])
	}

	settled := e.lastLaunch(claim).Add(e.settlingTime)
	return finding{
		absent: !listed.begun.Before(settled) && listed.begun.After(e.attempts.get(claim).ended),
		retry:  max(settled.Sub(e.clock.Now()), listSpacing),
	}, nil
}

// lastLaunch returns a time after which no Create for the claim has begun. An earlier
// leader's began before this process took the lead.
func (e *env) lastLaunch(claim *v1.NodeClaim) time.Time {
	return lo.Latest(e.attempts.get(claim).ended, e.leadingSince(), intentOf(claim).At)
}

// instancesOf picks the claim's instances from a list, the most usable first.
func (e *env) instancesOf(ctx context.Context, claim *v1.NodeClaim, listed []*v1.NodeClaim) ([]*v1.NodeClaim, error) {
	var running, others []*v1.NodeClaim
	for _, instance := range listed {
		if !launchedFor(claim, instance) && (e.matcher == nil || intentOf(instance).UID != "" || !e.matcher(claim, instance)) {
			continue
		}
		// A matcher that is too generous must not cost another claim its machine.
		holders, err := index.Claims(ctx, e.kube, instance.Status.ProviderID)
		switch {
		case err != nil:
			return nil, fmt.Errorf("finding the nodeclaim of instance %s: %w", instance.Status.ProviderID, err)
		case slices.ContainsFunc(holders, func(holder *v1.NodeClaim) bool { return holder.UID == claim.UID && holder.Name == claim.Name }):
			return nil, errOutdated
		case len(holders) > 0:
		case instance.DeletionTimestamp.IsZero() && instance.Status.ProviderID != "":
			running = append(running, instance)
		// One that is terminating is of no use to a launch, but a deletion waits for it.
		case instance.DeletionTimestamp.IsZero() || !claim.DeletionTimestamp.IsZero():
			others = append(others, instance)
		}
	}
	// Pages of a list can overlap.
	return lo.UniqBy(append(running, others...), func(i *v1.NodeClaim) string { return i.Status.ProviderID }), nil
}

// terminateSurplus ends instances beyond a claim's first. There are some only if
// the provider took longer than the settling time to list one.
func (e *env) terminateSurplus(ctx context.Context, claim *v1.NodeClaim, surplus []*v1.NodeClaim) error {
	for _, instance := range surplus {
		id := instance.Status.ProviderID
		if id == "" {
			continue
		}
		log.FromContext(ctx).Info("terminating a second instance of the nodeclaim", "provider-id", id)
		if err := e.provider.Delete(ctx, PopulateNodeClaimDetails(claim.DeepCopy(), instance)); cloudprovider.IgnoreNodeClaimNotFoundError(err) != nil {
			return fmt.Errorf("terminating instance %s, a second one of nodeclaim %s: %w", id, claim.Name, err)
		}
	}
	return nil
}
