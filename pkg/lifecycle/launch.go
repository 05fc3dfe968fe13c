package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// minCreateTime is what Create gets however near the launch deadline is.
	minCreateTime      = time.Minute
	pendingMessage     = "the provider has accepted the launch, and has no providerID for it yet"
	unconfirmedMessage = "an earlier launch may have started an instance; waiting for the provider's list to show it or rule it out"
)

// Launch is the step that creates exactly one instance for a NodeClaim. It owns the Launched condition.
//
// Before it calls the provider's Create, it stores the annotation slipway.sh/launch-intent and Karpenter's finalizer
// on the NodeClaim. [Finalization] removes the finalizer. If the outcome of a Create call is unknown, Launch looks for
// the instance in the provider's List before it calls Create again, unless [WithIdempotentCreate] is set.
type Launch struct{ *env }

// NewLaunch returns the Launch step as a standalone reconciler.
func NewLaunch(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Launch {
	return &Launch{newEnv(clk, kube, provider, recorder, opts)}
}

// Reconcile runs only this step. Otherwise it behaves like [Controller.Reconcile].
func (l *Launch) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(l.run(ctx, nodeClaim, nil, l.advance))
}

func (l *Launch) advance(ctx context.Context, p *pass) error {
	// Without the finalizer, deleting the claim would leave its instance running.
	controllerutil.AddFinalizer(p.claim, v1.TerminationFinalizer)
	if !p.conditions().Get(v1.ConditionTypeLaunched).IsUnknown() {
		l.attempts.forget(p.claim)
		delete(p.claim.Annotations, v1alpha1.LaunchIntentAnnotation)
		p.keep(v1.ConditionTypeLaunched)
		return nil
	}
	instance, err := l.obtain(ctx, p)
	if instance == nil {
		return err
	}

	PopulateNodeClaimDetails(p.claim, instance)
	p.complete(v1.ConditionTypeLaunched, p.claim.CreationTimestamp.Time)
	p.afterSave(func() { l.attempts.forget(p.claim) })
	// The labels are stored before the status. If they leave no trace of the
	// launch, the intent has to stay until the status is stored too.
	if !labelledByProvider(p.claim) {
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	delete(p.claim.Annotations, v1alpha1.LaunchIntentAnnotation)
	return nil
}

// obtain returns the claim's instance, or nil if there is none to record yet.
func (l *Launch) obtain(ctx context.Context, p *pass) (*v1.NodeClaim, error) {
	last := l.attempts.get(p.saved)
	pending := last.pending() || (last.claim == nil && launchPending(p.saved))
	switch {
	case last.instance != nil:
		return last.instance, nil
	case !mayHaveLaunched(p.saved) || last.refused() || (l.idempotent && !pending):
		return l.create(ctx, p)
	}

	back := p.turn.aside()
	found, err := l.search(ctx, p.saved)
	back()
	switch {
	case errors.Is(err, errOutdated):
		return nil, err
	case err != nil:
		return nil, errors.Join(l.wait(p, last, pending, maxBackoff), err)
	case l.idempotent && (found.launched() || found.instance == nil):
		// Create's reply is at least as full as List's.
		return l.create(ctx, p)
	case found.launched():
		log.FromContext(ctx).Info("adopted the instance of an earlier launch", "provider-id", found.instance.Status.ProviderID)
		return found.instance, nil
	case pending || found.instance != nil:
		return nil, l.wait(p, last, true, providerPoll)
	case found.absent:
		return l.create(ctx, p)
	default:
		return nil, l.wait(p, last, false, found.retry)
	}
}

// wait says on the claim why it is not launched, and returns the last launch error.
// With an error, the queue's backoff brings the looks before retry.
func (l *Launch) wait(p *pass, last attempt, pending bool, retry time.Duration) error {
	p.requeueAfter(retry)
	reason, message := v1alpha1.ReasonLaunchUnconfirmed, unconfirmedMessage
	switch condition := p.conditions().Get(v1.ConditionTypeLaunched); {
	case last.err != nil && last.pending() == pending:
		return l.report(p, last)
	case pending && launchPending(p.claim):
		reason, message = condition.Reason, condition.Message
	case pending:
		reason, message = v1alpha1.ReasonLaunchPending, pendingMessage
	case condition.Reason != blocker.AwaitingReconciliation && condition.Reason != reason:
		// An earlier leader got this error.
		return fmt.Errorf("launching nodeclaim %s: %s", p.claim.Name, cmp.Or(condition.Message, condition.Reason))
	}
	p.conditions().SetUnknownWithReason(v1.ConditionTypeLaunched, reason, message)
	p.requeueAfter(providerPoll)
	return nil
}

// create stores the intent, and calls the provider only if that write went through.
func (l *Launch) create(ctx context.Context, p *pass) (*v1.NodeClaim, error) {
	// The intent's count would not do: it starts again once the provider's labels have replaced the intent.
	blind := l.idempotent && mayHaveLaunched(p.saved)
	declareIntent(p.claim, l.clock.Now())
	if err := p.saveMetadata(ctx); err != nil {
		p.saved.ObjectMeta.DeepCopyInto(&p.claim.ObjectMeta)
		return nil, err
	}
	made := l.call(ctx, p, blind)
	if made.err != nil && !made.pending() {
		l.metrics.LaunchFailed(p.claim, made.reason())
	}
	switch {
	case made.refused():
		return nil, l.giveUp(ctx, p, made.err)
	case made.err != nil:
		if !l.idempotent {
			p.requeueAfter(l.settlingTime)
		}
		return nil, l.report(p, made)
	}
	log.FromContext(ctx).Info("launched nodeclaim",
		"provider-id", made.instance.Status.ProviderID,
		"instance-type", made.instance.Labels[corev1.LabelInstanceTypeStable],
		"zone", made.instance.Labels[corev1.LabelTopologyZone],
		"capacity-type", made.instance.Labels[v1.CapacityTypeLabelKey])
	return made.instance, nil
}

func (l *Launch) call(ctx context.Context, p *pass, blind bool) (made attempt) {
	// A call that hangs would keep the claim from ever reaching its deadline. If the
	// timeouts cannot be read, Liveness reports that.
	limits, _ := p.limits(ctx)
	due := p.since(v1.ConditionTypeLaunched).Add(limits.Launch)
	ctx, cancel := context.WithCancelCause(ctx)
	cutoff := time.AfterFunc(max(due.Sub(l.clock.Now()), minCreateTime), func() { cancel(context.DeadlineExceeded) })
	// A provider may go on with the context to bring its Node up, as kwok's does.
	defer cutoff.Reset(max(limits.Registration, minCreateTime))

	defer p.turn.aside()()
	// Deferred, because a call that panics may have started a machine too.
	made = attempt{claim: p.saved.DeepCopy(), err: errors.New("the provider gave neither an instance nor an error")}
	defer func() {
		made.ended, made.blind = l.clock.Now(), blind
		l.attempts.put(made)
	}()
	switch instance, err := l.provider.Create(ctx, p.claim.DeepCopy()); {
	case err != nil:
		made.err = err
	case instance != nil && instance.Status.ProviderID == "":
		made.err = cloudprovider.NewCreateError(errors.New(pendingMessage), v1alpha1.ReasonLaunchPending, pendingMessage)
	case instance != nil:
		made.instance, made.err = instance.DeepCopy(), nil
	}
	return made
}

// report puts a failed attempt on the claim, and returns its error unless it is only pending.
func (l *Launch) report(p *pass, made attempt) error {
	message := text.Truncate(made.err.Error(), maxErrorBytes)
	if typed, ok := errors.AsType[*cloudprovider.CreateError](made.err); ok {
		message = text.Truncate(typed.ConditionMessage, maxMessageBytes)
	}
	p.conditions().SetUnknownWithReason(v1.ConditionTypeLaunched, made.reason(), message)
	if made.pending() {
		p.requeueAfter(providerPoll)
		return nil
	}
	return fmt.Errorf("launching nodeclaim %s: %w", p.claim.Name, made.err)
}

// giveUp deletes a claim that cannot succeed as it is, so that the scheduler can choose again.
func (l *Launch) giveUp(ctx context.Context, p *pass, cause error) error {
	reason, event := "nodeclass_not_ready", NodeClassNotReadyEvent(p.saved, cause)
	if cloudprovider.IsInsufficientCapacityError(cause) {
		reason, event = "insufficient_capacity", InsufficientCapacityErrorEvent(p.saved, cause)
	}
	l.recorder.Publish(event)
	return p.deleteClaim(ctx, reason, cause.Error())
}

// PopulateNodeClaimDetails copies the providerID, image ID, capacity, allocatable resources, labels and annotations
// from retrieved, the provider's description of an instance, to nodeClaim. It returns nodeClaim.
//
// If both have the same label, nodeClaim's value is kept, because a user chose it. If both have the same annotation,
// the provider's value is used.
func PopulateNodeClaimDetails(nodeClaim, retrieved *v1.NodeClaim) *v1.NodeClaim {
	from, to := retrieved.Status, &nodeClaim.Status
	to.ProviderID, to.ImageID = from.ProviderID, from.ImageID
	to.Capacity, to.Allocatable = from.Capacity.DeepCopy(), from.Allocatable.DeepCopy()
	nodeClaim.SetLabels(lo.Assign(retrieved.GetLabels(), nodeClaim.GetLabels()))
	nodeClaim.SetAnnotations(lo.Assign(nodeClaim.GetAnnotations(), retrieved.GetAnnotations()))
	return nodeClaim
}
