package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/internal/text"
)

var (
	// errOutdated means that an object has changed since it was read. It is no
	// failure: the work is decided again from a newer copy.
	errOutdated = errors.New("the object has changed since it was read")
	// errPoolOutdated is the same for the claim's pool, which does not void the pass.
	errPoolOutdated = errors.New("the nodepool has changed since it was read")
	// errGone means that the claim no longer exists.
	errGone = errors.New("the nodeclaim no longer exists")
)

// A pass is one attempt to advance one version of a claim. All writes to the
// claim go through it. It never merges: when another writer got in first, the
// pass is dropped, and the next one derives the same edits from the newer copy.
type pass struct {
	*env
	turn *turn
	// writer is the client for writes.
	writer client.Client
	// saved is the claim as the server last gave it. claim is the copy that steps edit.
	saved, claim *v1.NodeClaim
	// nodes and pool are read once, so that a step sees what an earlier one wrote.
	nodes []*corev1.Node
	pool  *v1.NodePool
	// effects wait for the next successful save.
	effects []func()

	requeue  time.Duration
	err      error
	outdated bool
	// ended is set once the pass has deleted the claim or found it gone.
	ended bool
}

func newPass(e *env, t *turn, claim *v1.NodeClaim) *pass {
	saved := lean(claim.DeepCopy())
	return &pass{env: e, turn: t, writer: laneClient{Client: e.kube, lane: t.lane}, saved: saved, claim: saved.DeepCopy()}
}

// lean drops the managed fields of a copy of our own. No step reads them, and they are
// most of what each comparison and each patch would otherwise go through.
func lean[T client.Object](object T) T {
	object.SetManagedFields(nil)
	return object
}

// run calls the steps and saves their edits. A failed step does not stop the
// next: a claim whose launch keeps failing must still reach its deadline.
func (p *pass) run(ctx context.Context, steps ...step) {
	for _, advance := range steps {
		if !p.ended && !p.outdated {
			p.note(advance(ctx, p))
		}
	}
	if !p.ended && !p.outdated && !p.postpone() {
		p.note(p.save(ctx))
	}
	p.note(p.pools.publish(ctx, p.saved))
}

// note sorts the outcome of a step into what it means for the pass.
func (p *pass) note(err error) {
	switch {
	case errors.Is(err, errOutdated):
		p.outdated = true
	case errors.Is(err, errPoolOutdated):
		p.requeueAfter(staleRetry)
	case errors.Is(err, errGone):
		p.ended = true
	case err != nil:
		p.err = errors.Join(p.err, err)
	}
}

// requeueAfter asks for another pass within d, whether or not anything changes.
func (p *pass) requeueAfter(d time.Duration) {
	p.requeue = sooner(p.requeue, d)
}

// afterSave defers a metric, event or log line until the edits made so far are
// stored, so that a pass that is dropped and repeated reports nothing twice.
func (p *pass) afterSave(effect func()) {
	p.effects = append(p.effects, effect)
}

func (p *pass) conditions() status.ConditionSet {
	return p.claim.StatusConditions(status.WithClock(p.clock))
}

// complete makes the condition of a stage True, and times the stage once that is saved.
func (p *pass) complete(stage string, began time.Time) {
	p.conditions().SetTrue(stage)
	took := p.clock.Since(began)
	p.afterSave(func() { p.metrics.StagePassed(p.claim, stage, took) })
}

// keep leaves a condition as it is, and marks it current for the claim's generation.
func (p *pass) keep(conditionType string) {
	p.conditions().Set(*p.conditions().Get(conditionType))
}

// flag sets one of Slipway's own conditions. Its time is since when it has had this reason.
func (p *pass) flag(conditionType, reason, message string) {
	if was := p.conditions().Get(conditionType); was != nil && was.Reason != reason {
		p.note(p.conditions().Clear(conditionType))
	}
	p.conditions().SetTrueWithReason(conditionType, reason, text.Truncate(message, maxMessageBytes))
}

// save stores the edits. The metadata goes first, because the status is what
// declares a step done: a crash between the two repeats the step.
func (p *pass) save(ctx context.Context) error {
	if p.guest {
		return nil
	}
	if err := p.saveMetadata(ctx); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(p.saved.Status, p.claim.Status) {
		edited := p.saved.DeepCopy()
		p.claim.Status.DeepCopyInto(&edited.Status)
		if err := guarded.PatchStatus(ctx, p.writer, p.saved, edited); err != nil {
			return p.writeFailed(ctx, "saving the status of", err)
		}
		p.accept(edited)
		edited.Status.DeepCopyInto(&p.claim.Status)
	}
	for _, effect := range p.effects {
		effect()
	}
	p.effects = nil
	return nil
}

func (p *pass) saveMetadata(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.saved.ObjectMeta, p.claim.ObjectMeta) {
		return nil
	}
	edited := p.saved.DeepCopy()
	p.claim.ObjectMeta.DeepCopyInto(&edited.ObjectMeta)
	if err := guarded.Patch(ctx, p.writer, p.saved, edited); err != nil {
		return p.writeFailed(ctx, "updating", err)
	}
	p.accept(edited)
	return nil
}

func (p *pass) accept(reply *v1.NodeClaim) {
	p.ledger.Wrote(reply)
	p.saved = lean(reply)
	reply.ObjectMeta.DeepCopyInto(&p.claim.ObjectMeta)
}

// deleteClaim deletes the claim, unless it has changed since the pass decided
// to, and counts that under the reason.
func (p *pass) deleteClaim(ctx context.Context, reason, cause string) error {
	if err := guarded.Delete(ctx, p.writer, p.saved); err != nil {
		return p.writeFailed(ctx, "deleting", err)
	}
	p.ledger.Deleted(p.saved)
	metrics.Disrupted(p.saved, reason)
	log.FromContext(ctx).Info("deleting nodeclaim", "reason", reason, "cause", cause)
	p.ended = true
	return nil
}

// saveAndDelete leaves the cause on the claim for whoever looks, but a status that
// cannot be written does not keep a failed claim alive. It returns an error only
// if it is unknown whether the claim was deleted.
func (p *pass) saveAndDelete(ctx context.Context, reason, cause string) (deleted bool, err error) {
	if p.note(p.save(ctx)); p.outdated || p.ended {
		return false, nil
	}
	if err = p.deleteClaim(ctx, reason, cause); errors.Is(err, errOutdated) || errors.Is(err, errGone) {
		p.note(err)
		return false, nil
	}
	return err == nil, err
}

func (p *pass) writeFailed(ctx context.Context, action string, err error) error {
	switch {
	case apierrors.IsConflict(err):
		return errOutdated
	case apierrors.IsNotFound(err):
		defer p.turn.aside()()
		again, err := p.reap(ctx, p.saved.Name, nil)
		p.requeueAfter(again)
		p.note(err)
		return errGone
	default:
		return fmt.Errorf("%s nodeclaim %s: %w", action, p.saved.Name, err)
	}
}
