package repair

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// batchDelay is the least time for which the changes of many Nodes are batched into one reconcile.
const batchDelay = 500 * time.Millisecond

// SetupWithManager adds the Reconciler to the manager, whose cache then holds RepairPolicies, NodeMaintenances and Nodes.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) (err error) {
	if r.Client == nil {
		return errors.New("the repair reconciler needs a Client")
	}
	if err := v1alpha1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	if r.meters, err = newMeters(); err != nil {
		return err
	}
	r.APIReader = cmp.Or(r.APIReader, mgr.GetAPIReader())
	if r.Recorder == nil {
		r.Recorder = mgr.GetEventRecorderFor("slipway-repair")
	}
	return builder.ControllerManagedBy(mgr).Named("repair").
		WithOptions(controller.Options{MaxConcurrentReconciles: 1, RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](batchDelay, time.Minute)}).
		WatchesRawSource(watches.Of(mgr, &v1alpha1.RepairPolicy{}, func(_ context.Context, q watches.Queue, was, now *v1alpha1.RepairPolicy) {
			r.enqueueIf(q, was == nil || now == nil || was.Generation != now.Generation)
		})).
		WatchesRawSource(watches.Of(mgr, &v1alpha1.NodeMaintenance{}, func(_ context.Context, q watches.Queue, was, now *v1alpha1.NodeMaintenance) {
			r.enqueueIf(q, cmp.Or(now, was).Spec.Repair != nil && (was == nil || now == nil))
		})).
		WatchesRawSource(watches.Of(mgr, &corev1.Node{}, func(_ context.Context, q watches.Queue, was, now *corev1.Node) {
			r.enqueueIf(q, was == nil || now == nil || !maps.Equal(was.Labels, now.Labels) || !slices.EqualFunc(was.Status.Conditions, now.Status.Conditions, sameState))
		})).
		Complete(r)
}

func (r *Reconciler) enqueueIf(q watches.Queue, changed bool) {
	if changed {
		q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: "all"}}, r.pace.Delay(batchDelay))
	}
}

// sameState ignores heartbeats.
func sameState(a, b corev1.NodeCondition) bool {
	return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason
}
