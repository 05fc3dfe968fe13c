package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// minBootTime is the least that an instance is given before the provider is asked about it.
	minBootTime = time.Minute
	// bootPoll is how often it is asked after that.
	bootPoll = 30 * time.Second
)

// Liveness is the step that deletes a failed NodeClaim, so that the scheduler can replace it. A NodeClaim has failed
// if it exceeds one of its [Timeouts], if its instance terminates before its Node joins, or if its Node disappears and
// does not come back. Liveness also records a Warning event for a NodeClaim that has been stuck for ten minutes.
//
// Deleting a NodeClaim whose Node has registered is rate-limited across the cluster. A deletion for the initialization
// timeout must also pass the NodePool's circuit breaker, which opens when replacement nodes get stuck too.
type Liveness struct{ *env }

// NewLiveness returns the Liveness step as a standalone reconciler.
func NewLiveness(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Liveness {
	return &Liveness{newEnv(clk, kube, provider, recorder, opts)}
}

// Reconcile runs only this step. Otherwise it behaves like [Controller.Reconcile].
func (l *Liveness) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(l.run(ctx, nodeClaim, nil, l.advance))
}

func (l *Liveness) advance(ctx context.Context, p *pass) error {
	p.reportWait()
	limits, err := p.limits(ctx)
	if err != nil {
		return err
	}
	p.note(p.reviewBreaker(ctx))
	switch {
	case !p.conditions().IsTrue(v1.ConditionTypeLaunched) && !p.conditions().IsTrue(v1.ConditionTypeRegistered):
		if p.overdue(deadline.Start(p.claim, v1.ConditionTypeLaunched), limits.Launch) {
			return l.fail(ctx, p, v1.ConditionTypeLaunched, "launch_timeout")
		}
		return nil
	case !p.conditions().IsTrue(v1.ConditionTypeRegistered):
		return l.awaitRegistration(ctx, p, limits)
	}
	if err := l.awaitRejoin(ctx, p, limits); err != nil || p.ended {
		return err
	}
	return p.enforceInitialization(ctx, limits)
}

// since returns the time of the latest transition among the conditions.
func (p *pass) since(conditionTypes ...string) time.Time {
	return lo.Latest(lo.Map(conditionTypes, func(conditionType string, _ int) time.Time {
		return p.conditions().Get(conditionType).LastTransitionTime.Time
	})...)
}

// overdue reports whether the limit has run out, and if not asks for a pass when it will.
func (p *pass) overdue(start time.Time, limit time.Duration) bool {
	if limit == 0 {
		return false
	}
	left := start.Add(limit).Sub(p.clock.Now())
	if left > 0 {
		p.requeueAfter(left)
	}
	return left <= 0
}

func (l *Liveness) awaitRegistration(ctx context.Context, p *pass, limits deadline.Limits) error {
	if p.overdue(deadline.Start(p.claim, v1.ConditionTypeRegistered), limits.Registration) {
		return l.fail(ctx, p, v1.ConditionTypeRegistered, "registration_timeout")
	}
	if nodes, err := p.findNodes(ctx); err != nil || len(nodes) > 0 || !l.instanceLost(ctx, p) {
		return err
	}
	message := "instance " + p.claim.Status.ProviderID + " ended before its node joined"
	p.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, v1alpha1.ReasonInstanceLost, message)
	l.recorder.Publish(warning(p.saved, v1alpha1.ReasonInstanceLost, message))
	return l.fail(ctx, p, v1.ConditionTypeRegistered, "instance_lost")
}

// instanceLost needs both List and Get to deny the instance, well after its
// launch. List goes first because one call serves every claim.
func (l *Liveness) instanceLost(ctx context.Context, p *pass) bool {
	id, launched, grace := p.claim.Status.ProviderID, p.since(v1.ConditionTypeLaunched), max(2*l.settlingTime, minBootTime)
	if id == "" || !p.overdue(launched, grace) {
		return false
	}
	p.requeueAfter(bootPoll)
	defer p.turn.aside()()
	alive := func(instance *v1.NodeClaim) bool {
		return instance != nil && instance.Status.ProviderID == id && instance.DeletionTimestamp.IsZero()
	}
	listed, err := l.inventory.look(ctx, bootPoll)
	if err == nil && (listed.begun.Before(launched.Add(grace)) || slices.ContainsFunc(listed.instances, alive)) {
		return false
	}
	var instance *v1.NodeClaim
	if err == nil {
		instance, err = l.provider.Get(ctx, id)
	}
	// The registration deadline still holds, so a provider that does not answer fails nothing.
	if cloudprovider.IgnoreNodeClaimNotFoundError(err) != nil {
		log.FromContext(ctx).Info("cannot tell whether the instance still runs", "provider-id", id, "err", err.Error())
		return false
	}
	return err != nil || (instance != nil && !instance.DeletionTimestamp.IsZero())
}

// fail deletes a claim that never registered, and counts that against its pool.
func (l *Liveness) fail(ctx context.Context, p *pass, awaited, reason string) error {
	condition := p.conditions().Get(awaited)
	if deleted, err := p.saveAndDelete(ctx, reason, condition.Message); !deleted {
		return err
	}
	l.pools.failed(p.claim, condition)
	return nil
}

// awaitRejoin watches over a registered claim whose Node was removed by force.
// Its instance would otherwise run, and cost, with nothing able to use it.
func (l *Liveness) awaitRejoin(ctx context.Context, p *pass, limits deadline.Limits) error {
	nodes, err := p.findNodes(ctx)
	if err != nil {
		return err
	}
	if len(nodes) > 0 || p.claim.Status.ProviderID == "" {
		return p.conditions().Clear(v1alpha1.ConditionNodeMissing)
	}
	message := fmt.Sprintf("node %s is gone, and no other has providerID %s; restarting the kubelet makes it join again",
		p.claim.Status.NodeName, p.claim.Status.ProviderID)
	p.flag(v1alpha1.ConditionNodeMissing, blocker.NodeNotFound, message)
	if !p.overdue(deadline.Start(p.claim, v1alpha1.ConditionNodeMissing), limits.Rejoin) {
		return nil
	}
	return p.replace(ctx, "node_missing", message)
}
