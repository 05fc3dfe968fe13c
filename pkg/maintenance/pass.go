package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A pass is one reconcile of a NodeMaintenance. It carries out what decide returns.
type pass struct {
	*NodeMaintenanceReconciler
	// The observation's request is the copy that the actions edit. saved is the request as the API server last returned it.
	observation
	saved *v1alpha1.NodeMaintenance
	now   time.Time
	// justAdmitted is set if this reconcile has admitted the request.
	justAdmitted bool
	// queuedFor is the real reason for which a request far back in the queue waits. See [admission].
	queuedFor string
	// plan is set with the survey.
	plan drain.Plan

	// effects record events and metrics. They run after the next successful save.
	effects []func()
	requeue time.Duration
}

// run acts until the request has to wait or an action fails, and then saves the status.
func (p *pass) run(ctx context.Context) (err error) {
	if start := p.request.Status.DrainStartTime; !start.IsZero() {
		p.drainTime = p.now.Sub(p.drainStart(ctx))
	}
	p.noteRebootTimeout(ctx)
	for goesOn := true; goesOn && err == nil; {
		goesOn, err = p.act(ctx, decide(p.observation))
	}
	switch {
	case apierrors.IsConflict(err):
		return err
	case err != nil && !progress.HasEnded(p.request):
		p.request.Status.LastError = text.Truncate(err.Error(), maxMessageBytes)
	}
	if err := cmp.Or(err, client.IgnoreNotFound(p.save(ctx))); err != nil {
		return err
	}
	return p.publishNodeConditions(ctx)
}

func (p *pass) drainStart(ctx context.Context) time.Time {
	return p.waitStarts.Resume(ctx, observed.Wait{Object: p.request.UID, For: "drain"}, p.request.Status.DrainStartTime.Time, p.now)
}

// act reports whether the reconcile goes on.
func (p *pass) act(ctx context.Context, d decision) (goesOn bool, err error) {
	switch d.action {
	case actionAdmit:
		return p.admit(ctx)
	case actionReadNode:
		p.node, err = p.readNode(ctx)
		p.nodeRead = err == nil
		return true, err
	case actionCheckPolicies:
		return true, p.checkPolicies(ctx)
	case actionHoldLease:
		return true, p.holdLease(ctx)
	case actionCordon:
		// A request that has waited for the Lease begins only now.
		if !p.started() && !p.justAdmitted {
			if err := p.startIntervals(ctx, p.node); err != nil {
				return false, err
			}
		}
		p.warnOfExpiry(ctx)
		return p.cordon(ctx)
	case actionSurvey:
		return true, p.takeSurvey(ctx)
	case actionEvict:
		p.evict(ctx)
		return true, nil
	case actionPauseScans:
		return true, p.pauseScans(ctx)
	case actionAwaitNewNode:
		return true, p.awaitNewNode(ctx)
	case actionPrepare:
		return true, p.prepare(ctx)
	case actionProceed:
		if d.reason != "" {
			p.report(d)
		}
		return p.proceed(ctx)
	case actionFail:
		// The failure is saved before the Node is restored. Otherwise a restarted controller would cordon the Node again.
		p.fail(d.reason, d.message)
		return true, p.save(ctx)
	case actionPreview:
		return false, p.preview(ctx)
	case actionWithdraw:
		return false, p.withdraw(ctx, d)
	case actionWait:
		p.report(d)
	case actionGiveBack:
		return false, p.giveBack(ctx)
	case actionNone:
	}
	return false, nil
}

// readNode returns the Node that the request was admitted for, or nil if that Node is gone, replaced or being deleted.
// It bypasses the cache, which may not show this controller's last write to the Node.
func (p *pass) readNode(ctx context.Context) (*corev1.Node, error) {
	node := &corev1.Node{}
	switch err := p.live().Get(ctx, client.ObjectKey{Name: p.request.Spec.NodeName}, node); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading node %s: %w", p.request.Spec.NodeName, err)
	case string(node.UID) != p.request.Status.NodeUID || !node.DeletionTimestamp.IsZero():
		return nil, nil
	}
	return node, nil
}
