package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// PendingMessage is the message of the Launched condition for a pending launch.
	PendingMessage = "the provider has accepted the launch, and has no providerID for it yet"

	maxRetryDelay = time.Minute
	// storedResultTTL is how long an attempt is remembered after its result was stored in the intent. By then it is needed
	// only for the backoff.
	storedResultTTL = 5 * maxRetryDelay
)

// CreateOptions are the settings of one Create.
type CreateOptions struct {
	// Deadline is when the call is cancelled. Linger is how long its context stays valid after it has returned.
	Deadline time.Time
	Linger   time.Duration
	// SkippedLookup says that an earlier Create may have started an instance, and that this has not been ruled out.
	SkippedLookup bool
}

// Create calls the provider, and remembers the attempt. The NodeClaim's intent must be stored first. The provider's
// error is in the Attempt. The returned error says that the Attempt cannot be used yet, as in [Tracker.LastAttempt].
func (t *Tracker) Create(ctx context.Context, claim *v1.NodeClaim, options CreateOptions) (Attempt, error) {
	instance, err := create(ctx, t.provider, claim, options.Deadline.Sub(t.clock.Now()), options.Linger)
	if err == nil && instance.Status.ProviderID == "" {
		err = cloudprovider.NewCreateError(errors.New(PendingMessage), v1alpha1.ReasonLaunchPending, PendingMessage)
	}
	attempt := Attempt{Result: Result{Ended: t.clock.Now(), SkippedLookup: options.SkippedLookup}, claim: claim.DeepCopy()}
	// The backoff starts again with the first error after a pending launch.
	if last := t.attempts.get(claim); last.Outcome != Pending || isPendingError(err) {
		attempt.failures = last.failures
	}
	if err != nil {
		attempt.fail(err)
	} else {
		attempt.Outcome, attempt.ProviderID, attempt.Instance = Launched, instance.Status.ProviderID, instance
	}
	t.attempts.put(attempt)
	return t.LastAttempt(ctx, claim)
}

// fail records an error, and when Create may be called again. The first retry may come at once. After that the delay
// doubles. The delay is kept here because the write of each new intent can trigger a reconcile, past any queue's backoff.
func (a *Attempt) fail(err error) {
	a.Err, a.Instance, a.ProviderID = err, nil, ""
	switch {
	case cloudprovider.IsInsufficientCapacityError(err):
		a.Outcome = NoCapacity
	case cloudprovider.IsNodeClassNotReadyError(err):
		a.Outcome = ClassNotReady
	case isPendingError(err):
		a.Outcome = Pending
	default:
		a.Outcome = Failed
	}
	if a.failures++; a.failures > 1 {
		delay := min(time.Second<<min(a.failures-2, 6), maxRetryDelay)
		if a.Outcome == Pending {
			delay = min(delay, PollInterval)
		}
		a.RetryAt = a.Ended.Add(delay)
	}
}

func isPendingError(err error) bool {
	typed, ok := errors.AsType[*cloudprovider.CreateError](err)
	return ok && typed.ConditionReason == v1alpha1.ReasonLaunchPending
}

// KeepsFailing reports whether Create has failed repeatedly, and the provider has given no reason. With a reason, the
// provider knows what became of the launch.
func (a Attempt) KeepsFailing() bool {
	return a.Outcome == Failed && a.failures > 1 && !errors.As(a.Err, new(*cloudprovider.CreateError))
}

// LastAttempt returns the last Create for the NodeClaim, or the zero Attempt if none is known.
//
// If Create returned the providerID of another NodeClaim, the attempt has failed, because using that instance would
// take over the other NodeClaim's Node and later terminate it. LastAttempt returns an error if it cannot check this.
func (t *Tracker) LastAttempt(ctx context.Context, claim *v1.NodeClaim) (Attempt, error) {
	attempt := t.attempts.get(claim)
	if attempt.ProviderID == "" || attempt.ownerChecked {
		return attempt, nil
	}
	owner, err := t.takeOwnership(ctx, claim, attempt.ProviderID)
	if err != nil {
		return Attempt{}, err
	}
	if owner != "" {
		message := fmt.Sprintf("the provider returned instance %s, which belongs to nodeclaim %s", attempt.ProviderID, owner)
		attempt.fail(cloudprovider.NewCreateError(errors.New(message), v1alpha1.ReasonProviderIDInUse, message))
	}
	attempt.ownerChecked = true
	t.attempts.put(attempt)
	return attempt, nil
}

// Forget drops the NodeClaim's attempt.
func (t *Tracker) Forget(claim *v1.NodeClaim) {
	t.attempts.forget(claim)
}

// ResultStored is called once the intent holds the result of the NodeClaim's attempt. The attempt is then forgotten: at
// once if the NodeClaim is being deleted, and otherwise when its backoff is long over.
func (t *Tracker) ResultStored(claim *v1.NodeClaim) {
	switch attempt := t.attempts.get(claim); {
	case !claim.DeletionTimestamp.IsZero():
		t.attempts.forget(claim)
	case attempt.claim != nil:
		attempt.expires = t.clock.Now().Add(storedResultTTL)
		t.attempts.put(attempt)
	}
}
