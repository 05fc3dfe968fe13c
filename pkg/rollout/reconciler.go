// Package rollout is the controller for NodeRollouts. It creates NodeMaintenances a few at a time, and deletes them when they have
// completed. It changes no Node: package maintenance must run too, and carries the requests out.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/internal/maintenance/lineup"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// steadyInterval is how often a rollout looks for what causes no event, such as a window that opens.
	steadyInterval = 10 * time.Second
	// soon is the requeue delay after a conflict, and while forecasts remain to be made.
	soon = time.Second
)

// Budget has the limits of the reconciler of NodeMaintenances. Convert a maintenance.Budget to get one.
type Budget struct {
	Limit    *intstr.IntOrString
	PerLabel map[string]intstr.IntOrString
}

// Reconciler reconciles NodeRollouts, one at a time. Only Client is required. It must not be copied after first use.
type Reconciler struct {
	Client client.Client
	// Budget is only used to choose Nodes that would be admitted at once. Admission enforces the limits.
	Budget Budget
	// APIReader reads directly from the API server. It defaults to the manager's API reader, or to Client if there is no manager.
	APIReader client.Reader
	// Recorder records events. It defaults to a recorder from the manager. With neither, no events are recorded.
	Recorder record.EventRecorder
	// Clock defaults to the real clock.
	Clock clock.PassiveClock

	forecasts map[string]*forecasts
	// waitStarts has the reason for which each request that is not admitted waits.
	waitStarts observed.Times[types.UID, string]
	meters     *meters
	pace       watches.Pace
}

// A pass is one reconcile of a NodeRollout.
type pass struct {
	*Reconciler
	// The lineup's Rollout is the copy that the steps edit. saved is the rollout as the API server last returned it.
	lineup.Lineup
	saved *v1alpha1.NodeRollout
	// own has the rollout's NodeMaintenances, and others the rest.
	own, others []*v1alpha1.NodeMaintenance
	// entries has the Nodes that are due, or may be, by name.
	entries   map[string]lineup.Entry
	order     []lineup.Entry
	forecasts *forecasts
	requeue   time.Duration
}

// Reconcile counts the rollout's requests that have ended, and creates the next ones.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	// A cache could hide a pause, or a failure that has been counted and whose request is gone.
	rollout := &v1alpha1.NodeRollout{}
	if err := r.live().Get(ctx, req.NamespacedName, rollout); apierrors.IsNotFound(err) {
		r.meters.forget(req.Name)
		delete(r.forecasts, req.Name)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("reading noderollout %s: %w", req.Name, err)
	}
	p := &pass{Reconciler: r, saved: rollout, Lineup: lineup.Lineup{Rollout: rollout.DeepCopy(), Now: cmp.Or[clock.PassiveClock](r.Clock, clock.RealClock{}).Now()}}
	err := p.run(ctx)
	r.meters.set(p.saved)
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: r.pace.Delay(soon)}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: lo.Ternary(p.requeue > 0, r.pace.Delay(p.requeue), 0)}, nil
}

func (p *pass) run(ctx context.Context) error {
	if progress.RolloutHasCompleted(p.Rollout) {
		return p.editFinalizer(ctx, controllerutil.RemoveFinalizer)
	}
	p.requeue = steadyInterval
	if err := p.readRequests(ctx); err != nil {
		return err
	}
	if !p.Rollout.DeletionTimestamp.IsZero() {
		return p.windDown(ctx)
	}
	if err := p.editFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return err
	}
	if err := p.readFleet(ctx); err != nil {
		return err
	}
	p.count()
	p.withdrawUnneeded()
	// What has been counted is saved before its request is deleted, and before another is created.
	if err := p.save(ctx); err != nil {
		return err
	}
	if err := p.deleteCounted(ctx); err != nil {
		return err
	}
	waiting, err := p.startNodes(ctx)
	p.summarize(waiting)
	if err := cmp.Or(p.save(ctx), err); err != nil || !progress.RolloutHasCompleted(p.Rollout) {
		return err
	}
	return p.editFinalizer(ctx, controllerutil.RemoveFinalizer)
}

// readRequests takes the rollout's own from the API server, since the cache may lack the last one that was created.
func (p *pass) readRequests(ctx context.Context) error {
	var own, all v1alpha1.NodeMaintenanceList
	if err := errors.Join(
		p.live().List(ctx, &own, client.MatchingLabels{v1alpha1.RolloutUIDLabel: string(p.Rollout.UID)}), p.Client.List(ctx, &all, client.UnsafeDisableDeepCopy),
	); err != nil {
		return fmt.Errorf("listing nodemaintenances: %w", err)
	}
	p.own = lo.ToSlicePtr(own.Items)
	p.others = lo.Reject(lo.ToSlicePtr(all.Items), func(r *v1alpha1.NodeMaintenance, _ int) bool {
		return r.Labels[v1alpha1.RolloutUIDLabel] == string(p.Rollout.UID)
	})
	return nil
}

func (p *pass) readFleet(ctx context.Context) (err error) {
	var nodes corev1.NodeList
	if err := p.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	if p.Policies, err = policy.List(ctx, p.live()); err != nil {
		return err
	}
	p.Nodes, p.Busy = lo.ToSlicePtr(nodes.Items), lineup.Busy(p.others)
	p.pace.Observe(len(p.Nodes))
	p.order = p.Entries()
	p.entries = lo.KeyBy(p.order, func(e lineup.Entry) string { return e.Node.Name })
	p.forecasts = p.forecastsFor(p.Lineup)
	return nil
}

func (p *pass) editFinalizer(ctx context.Context, edit func(client.Object, string) bool) error {
	edited := p.saved.DeepCopy()
	if !edit(edited, v1alpha1.RolloutFinalizer) {
		return nil
	}
	if err := guarded.Patch(ctx, p.Client, p.saved, edited); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the finalizers of noderollout %s: %w", edited.Name, err)
	}
	p.saved = edited
	return nil
}

func (r *Reconciler) live() client.Reader {
	return cmp.Or[client.Reader](r.APIReader, r.Client)
}
