package rollout

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// batchDelay is the least time for which the changes of a rollout's requests are batched.
const batchDelay = 200 * time.Millisecond

// SetupWithManager adds the Reconciler to the manager, whose cache then holds NodeRollouts, NodeMaintenances and Nodes.
//
// A change to a Node triggers no reconcile. Each reconcile reads all Nodes, and a rollout that has not completed has one every ten seconds.
// In a large cluster, reconciles are further apart.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) (err error) {
	if r.Client == nil {
		return errors.New("the rollout reconciler needs a Client")
	}
	if err := v1alpha1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	if r.meters, err = newMeters(); err != nil {
		return err
	}
	r.APIReader = cmp.Or(r.APIReader, mgr.GetAPIReader())
	if r.Recorder == nil {
		r.Recorder = mgr.GetEventRecorderFor("slipway-rollout")
	}
	return builder.ControllerManagedBy(mgr).Named("rollout").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 1,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](soon, steadyInterval),
		}).
		For(&v1alpha1.NodeRollout{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WatchesRawSource(watches.Of(mgr, &v1alpha1.NodeMaintenance{}, r.onRequest)).
		Complete(r)
}

// onRequest enqueues the rollout of a request that has reached another step.
func (r *Reconciler) onRequest(_ context.Context, q watches.Queue, was, now *v1alpha1.NodeMaintenance) {
	rollout := cmp.Or(now, was).Labels[v1alpha1.RolloutLabel]
	if rollout == "" {
		return
	}
	if was == nil || now == nil || was.Generation != now.Generation || hasBegun(was) != hasBegun(now) || progress.State(was).Reason != progress.State(now).Reason {
		q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: rollout}}, r.pace.Delay(batchDelay))
	}
}
