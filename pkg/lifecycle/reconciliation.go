package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/nodeclaim/isolate"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
)

var (
	// errConflict means that the NodeClaim or its Node has changed since it was read. It is not a failure: the steps run
	// again on a newer copy.
	errConflict = errors.New("the object has changed since it was read")
	// errClaimGone means that the NodeClaim no longer exists.
	errClaimGone = errors.New("the nodeclaim no longer exists")
)

// A reconciliation is one attempt to run the steps on one version of a NodeClaim. Every write to the NodeClaim goes
// through it. It never merges: after a conflict its edits are dropped, and the next attempt derives them again from the
// newer copy.
type reconciliation struct {
	controller *Controller
	// saved is the NodeClaim as the API server last returned it. claim is the copy that the steps edit.
	saved, claim *v1.NodeClaim
	// nodes and pool are read once, so that a step sees what an earlier step wrote.
	nodes           []*corev1.Node
	nodesProviderID string
	pool            *v1.NodePool
	// onSaved holds the functions to call after the next successful save.
	onSaved []func()

	// reached lists the stages whose built-in steps have run.
	reached []string
	waits   waits
	// lastStep is a step that has asked to run after all others. atLastStep is set while it does.
	lastStep   Step
	atLastStep bool

	outcome
	conflicted bool
	// ended is set once the NodeClaim has been deleted or released, or is gone. No further step runs then.
	ended, gone bool
}

func (c *Controller) newReconciliation(claim *v1.NodeClaim) *reconciliation {
	saved := stripManagedFields(claim.DeepCopy())
	run := &reconciliation{controller: c, saved: saved, claim: saved.DeepCopy()}
	// A fake client sets no creationTimestamp. New conditions take their time from it, and deadlines count from that time.
	if claim.CreationTimestamp.IsZero() {
		for i, condition := range run.conditions().List() {
			if condition.LastTransitionTime.IsZero() {
				run.claim.Status.Conditions[i].LastTransitionTime = metav1.NewTime(c.clock.Now())
			}
		}
	}
	if c.config.chooseSteps != nil {
		run.resetWaits()
	}
	return run
}

// stripManagedFields drops the managed fields of a copy. No step reads them, and they are most of what each comparison
// and each patch would otherwise process.
func stripManagedFields[T client.Object](object T) T {
	object.SetManagedFields(nil)
	return object
}

// runSteps calls the steps in order. A step that fails does not stop the next, because a NodeClaim whose launch keeps
// failing must still reach its deadline.
func (r *reconciliation) runSteps(ctx context.Context, steps []Step) {
	for _, step := range steps {
		if r.stopped() {
			return
		}
		result, err := step.Reconcile(withScope(ctx, stepScope{run: r}), r.claim)
		r.requeueAfter(result.RequeueAfter)
		r.err = errors.Join(r.err, err)
		r.showWaits()
	}
}

// runBuiltin runs a built-in step, and returns that step's own result. The requeue is also recorded here, so that a step
// which wraps this one cannot lose a deadline.
func (r *reconciliation) runBuiltin(ctx context.Context, step builtinStep) (reconcile.Result, error) {
	if r.stopped() {
		return reconcile.Result{}, nil
	}
	earlier := r.outcome
	r.outcome = outcome{}
	// Providers, hooks and checks get this context, and are not steps.
	ctx = withScope(ctx, stepScope{})
	r.recordErr(isolate.Recover(ctx, func() error { return step.reconcile(ctx, r) }))
	if _, stage := step.describe(); stage != "" {
		r.reached = append(r.reached, stage)
	}
	own := r.outcome
	r.outcome = earlier
	r.requeueAfter(own.requeue)
	return reconcile.Result{RequeueAfter: own.requeue}, own.err
}

// postponeUntilStagesRan reports whether a stage may still be to come. If so, the step is run again after all others.
func (r *reconciliation) postponeUntilStagesRan(step Step) bool {
	if r.atLastStep || lo.Every(r.reached, stages()) {
		return false
	}
	r.lastStep = step
	return true
}

// finish saves the edits of all steps.
func (r *reconciliation) finish(ctx context.Context) {
	if r.atLastStep = true; r.lastStep != nil {
		r.runSteps(ctx, []Step{r.lastStep})
	}
	if !r.stopped() && !r.controller.debouncer.delaysSave(ctx, r) {
		r.recordErr(r.save(ctx))
	}
	if r.controller.afterSave != nil && !r.gone {
		r.recordErr(r.controller.afterSave(ctx, r))
	}
	r.recordErr(r.controller.poolHealth.Publish(ctx, r.saved))
}

func (r *reconciliation) stopped() bool {
	return r.ended || r.conflicted
}

func (r *reconciliation) isDeleted() bool {
	return !r.saved.DeletionTimestamp.IsZero()
}

// existingClaim returns the saved NodeClaim, or nil if a write found it gone.
func (r *reconciliation) existingClaim() *v1.NodeClaim {
	return lo.Ternary(r.gone, nil, r.saved)
}

// recordErr records what an error means for the reconciliation.
func (r *reconciliation) recordErr(err error) {
	switch {
	case errors.Is(err, errConflict):
		r.conflicted = true
	// The NodePool has changed. That does not make the edits to the NodeClaim wrong.
	case errors.Is(err, guarded.ErrStale):
		r.requeueAfter(staleRetry)
	case errors.Is(err, errClaimGone):
		r.ended, r.gone = true, true
	case err != nil:
		r.err = errors.Join(r.err, err)
	}
}

// isPast reports whether limit has passed since start. If not, it requeues for the moment when it will. Zero is no limit.
func (r *reconciliation) isPast(start time.Time, limit time.Duration) bool {
	if limit == 0 {
		return false
	}
	left := start.Add(limit).Sub(r.controller.clock.Now())
	if left > 0 {
		r.requeueAfter(left)
	}
	return left <= 0
}

// afterSave delays a metric, an event or a log line until the edits made so far are stored. An attempt that is dropped
// and repeated then reports nothing twice.
func (r *reconciliation) afterSave(report func()) {
	r.onSaved = append(r.onSaved, report)
}

// save stores the edits. The metadata goes first, because the status is what declares a step done. A crash between the
// two writes repeats the step.
func (r *reconciliation) save(ctx context.Context) error {
	if r.controller.watchdogMode {
		return nil
	}
	// Without the finalizer, deleting the NodeClaim would leave its instance running, whichever step launched it.
	if r.controller.config.chooseSteps != nil && r.claim.Status.ProviderID != "" && !r.isDeleted() {
		controllerutil.AddFinalizer(r.claim, v1.TerminationFinalizer)
	}
	r.annotateWaits()
	if err := r.saveMetadata(ctx); err != nil {
		return err
	}
	if !sameStatus(r.saved.Status, r.claim.Status) {
		edited := r.saved.DeepCopy()
		r.claim.Status.DeepCopyInto(&edited.Status)
		if err := guarded.PatchStatusOrObject(ctx, r.controller.kube, r.saved, edited); err != nil {
			return r.writeError("saving the status of", err)
		}
		r.acceptReply(edited)
		edited.Status.DeepCopyInto(&r.claim.Status)
	}
	for _, report := range r.onSaved {
		report()
	}
	r.onSaved = nil
	return nil
}

func (r *reconciliation) saveMetadata(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.saved.ObjectMeta, r.claim.ObjectMeta) {
		return nil
	}
	edited := r.saved.DeepCopy()
	r.claim.ObjectMeta.DeepCopyInto(&edited.ObjectMeta)
	if err := guarded.Patch(ctx, r.controller.kube, r.saved, edited); err != nil {
		return r.writeError("updating", err)
	}
	r.acceptReply(edited)
	return nil
}

// patchClaim sends a patch that has a precondition of its own. The reply may be newer than what the steps have seen, so
// they must not write again.
func (r *reconciliation) patchClaim(ctx context.Context, patch client.Patch) error {
	reply := r.saved.DeepCopy()
	if err := r.controller.kube.Patch(ctx, reply, patch); err != nil {
		return r.writeError("updating", err)
	}
	r.acceptReply(reply)
	r.ended = true
	return nil
}

// saveProviderID saves the edits if they include a new providerID.
func (r *reconciliation) saveProviderID(ctx context.Context) error {
	if r.saved.Status.ProviderID == r.claim.Status.ProviderID {
		return nil
	}
	return r.save(ctx)
}

func (r *reconciliation) acceptReply(reply *v1.NodeClaim) {
	r.controller.ledger.Wrote(reply)
	r.saved = stripManagedFields(reply)
	reply.ObjectMeta.DeepCopyInto(&r.claim.ObjectMeta)
}

// deleteClaim deletes the NodeClaim, unless it has changed since it was read. reason is the label of the metric.
func (r *reconciliation) deleteClaim(ctx context.Context, reason, cause string) error {
	if err := guarded.Delete(ctx, r.controller.kube, r.saved); err != nil {
		return r.writeError("deleting", err)
	}
	r.controller.ledger.Deleted(r.saved)
	metrics.Disrupted(r.saved, reason)
	log.FromContext(ctx).Info("deleting nodeclaim", "reason", reason, "cause", cause)
	r.ended = true
	return nil
}

// saveAndDelete saves first, so that the cause is on the NodeClaim. But a status that cannot be written does not keep a
// failed NodeClaim alive. It returns an error only if it is unknown whether the NodeClaim was deleted.
func (r *reconciliation) saveAndDelete(ctx context.Context, reason, cause string) (deleted bool, err error) {
	if r.recordErr(r.save(ctx)); r.stopped() {
		return false, nil
	}
	if err = r.deleteClaim(ctx, reason, cause); errors.Is(err, errConflict) || errors.Is(err, errClaimGone) {
		r.recordErr(err)
		return false, nil
	}
	return err == nil, err
}

func (r *reconciliation) writeError(action string, err error) error {
	switch {
	case apierrors.IsConflict(err):
		return errConflict
	case apierrors.IsNotFound(err):
		return errClaimGone
	default:
		return fmt.Errorf("%s nodeclaim %s: %w", action, r.saved.Name, err)
	}
}

func (r *reconciliation) conditions() status.ConditionSet {
	return r.claim.StatusConditions(status.WithClock(r.controller.clock))
}
