package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/nodeclaim/event"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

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
	if isTrue(r.claim, v1.ConditionTypeLaunched) {
		instance.ClearNotCalled(r.claim)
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

// dropForeignProviderID removes another NodeClaim's providerID from a NodeClaim that is not Launched, such as a restored
// copy. Nothing may then register that NodeClaim's Node, or terminate its instance.
func (r *reconciliation) dropForeignProviderID(ctx context.Context, instances *instance.Tracker) error {
	id := r.saved.Status.ProviderID
	if id == "" || isTrue(r.saved, v1.ConditionTypeLaunched) {
		return nil
	}
	owner, err := instances.OtherOwner(ctx, r.saved, id)
	if owner == "" {
		return err
	}
	r.claim.Status.ProviderID = ""
	r.afterSave(func() {
		r.controller.recorder.Publish(event.Warning(r.saved, v1alpha1.ReasonProviderIDInUse, "removed providerID "+id+", which belongs to nodeclaim "+owner))
	})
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
	r.recordErr(r.save(ctx))
	if r.stopped() {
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
		r.claimConflicted = true
		return errConflict
	case apierrors.IsNotFound(err):
		return errClaimGone
	default:
		return fmt.Errorf("%s nodeclaim %s: %w", action, r.saved.Name, err)
	}
}
