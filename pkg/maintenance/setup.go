package maintenance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	workers = 16
	// batchDelay is the least time for which changes to Nodes and requests are batched, before the waiting requests are checked again.
	batchDelay = 250 * time.Millisecond
)

type workQueue = watches.Queue

// SetupWithManager adds the reconciler to the manager, where it runs on the leader only. It caches NodeMaintenances,
// MaintenancePolicies and Nodes. Everything else is read from the API server when needed.
func (r *NodeMaintenanceReconciler) SetupWithManager(mgr manager.Manager) (err error) {
	if r.Client == nil {
		return errors.New("the maintenance reconciler needs a Client")
	}
	if err := cmp.Or(r.Validate(), v1alpha1.AddToScheme(mgr.GetScheme()), v1alpha1.AddToScheme(cmp.Or(r.Scheme, mgr.GetScheme()))); err != nil {
		return err
	}
	if r.meters, err = newMeters(); err != nil {
		return err
	}
	if r.APIReader == nil {
		r.APIReader = mgr.GetAPIReader()
	}
	if r.Recorder == nil {
		r.Recorder = mgr.GetEventRecorderFor("slipway-maintenance")
	}
	if err := addIndexes(context.Background(), mgr.GetFieldIndexer()); err != nil {
		return err
	}
	r.cache, r.watchedFleet, r.attachments.MaxAge = mgr.GetCache(), census.NewFleet(nil), attachmentsMaxAge
	w := &waker{reconciler: r}
	return builder.ControllerManagedBy(mgr).Named("maintenance").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, steadyInterval),
		}).
		WatchesRawSource(source.Func(func(ctx context.Context, q workQueue) error {
			w.queue = q
			context.AfterFunc(ctx, r.evictions.cancelAll)
			q.Add(keyIn(surgeKeys, "all"))
			return nil
		})).
		WatchesRawSource(watches.Of(mgr, &v1alpha1.NodeMaintenance{}, w.onRequest)).
		WatchesRawSource(watches.Of(mgr, &corev1.Node{}, w.onNode)).
		WatchesRawSource(r.watchPoliciesOnceServed(watches.Of(mgr, &v1alpha1.MaintenancePolicy{}, w.onPolicy))).
		Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			switch {
			case req.Name == "":
				return w.sweep(ctx)
			case req.Namespace == nodeKeys:
				return retryConflict(r.ReconcileNode(ctx, req.Name))
			case req.Namespace == policyKeys:
				return retryConflict(reconcile.Result{}, r.reconcilePolicy(ctx, req.Name))
			case req.Namespace == surgeKeys:
				return retryConflict(reconcile.Result{RequeueAfter: straySurgeInterval}, r.endStraySurges(ctx))
			}
			return r.Reconcile(ctx, req)
		}))
}

// waker maps watch events to reconcile requests. A request with an empty name triggers a sweep.
type waker struct {
	reconciler *NodeMaintenanceReconciler
	queue      workQueue
	pace       watches.Pace
}

// The namespaces of the reconcile requests that do not name a NodeMaintenance, which has none.
const (
	nodeKeys   = "node"
	policyKeys = "policy"
	surgeKeys  = "surge"
)

func keyIn(namespace, name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}
}

func keyOf(request *v1alpha1.NodeMaintenance) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(request)}
}

// onRequest enqueues a changed NodeMaintenance. It ignores the controller's own status updates. Otherwise each Lease
// error would trigger an immediate retry, and use up MaxAllowedErrorToUpdateOwnedLease at once.
func (w *waker) onRequest(ctx context.Context, q workQueue, was, now *v1alpha1.NodeMaintenance) {
	edited := was == nil || now == nil || was.UID != now.UID || was.Generation != now.Generation
	if edited || progress.IsOver(was) != progress.IsOver(now) {
		q.Add(keyOf(cmp.Or(now, was)))
	}
	if was != nil && (now == nil || was.UID != now.UID || progress.Holds(was) && !progress.Holds(now) || progress.IsOver(was) != progress.IsOver(now)) {
		q.Add(keyIn(nodeKeys, nodeName(was)))
		w.enqueueReplacement(ctx, q, was)
	}
	if edited || progress.Holds(was) && !progress.Holds(now) || progress.IsOver(was) != progress.IsOver(now) || waitsForPrecondition(was) != waitsForPrecondition(now) {
		w.enqueueSweep(q)
	}
}

// enqueueReplacement enqueues the Node that was launched for the request, if there is one.
func (w *waker) enqueueReplacement(ctx context.Context, q workQueue, request *v1alpha1.NodeMaintenance) {
	var nodes corev1.NodeList
	if request.Status.Replacement == nil || w.reconciler.cache.List(ctx, &nodes, client.MatchingFields{nodesByRequestIndex: request.Name}) != nil {
		return
	}
	for _, node := range nodes.Items {
		q.Add(keyIn(nodeKeys, node.Name))
	}
}

// onNode updates the fleet. It enqueues the requests for a changed Node, and a sweep if the change affects the budget. It ignores
// heartbeats.
func (w *waker) onNode(ctx context.Context, q workQueue, was, now *corev1.Node) {
	w.reconciler.watchedFleet.Set(cmp.Or(now, was).Name, now)
	if now != nil && nodestate.Held(now) && (was == nil || !nodestate.Held(was) || was.Spec.Unschedulable != now.Spec.Unschedulable ||
		was.Annotations[v1alpha1.MaintenanceAnnotation] != now.Annotations[v1alpha1.MaintenanceAnnotation]) {
		q.Add(keyIn(nodeKeys, now.Name))
	}
	isReplacement := func(node *corev1.Node) bool {
		return node != nil && node.Annotations[v1alpha1.ReplacementAnnotation] != "" && !nodestate.Held(node)
	}
	if hasOurConditions(now) && !hasOurConditions(was) || isReplacement(now) && !isReplacement(was) {
		q.Add(keyIn(nodeKeys, now.Name))
	}
	fleet := was == nil || now == nil || was.UID != now.UID || nodestate.Unavailable(was) != nodestate.Unavailable(now) || nodestate.Ready(was) != nodestate.Ready(now) ||
		nodestate.Leaving(was) != nodestate.Leaving(now) || nodestate.Rebooting(was) != nodestate.Rebooting(now) ||
		!maps.Equal(was.Labels, now.Labels) || was.DeletionTimestamp.IsZero() != now.DeletionTimestamp.IsZero()
	if fleet {
		w.enqueueSweep(q)
	} else if equality.Semantic.DeepEqual(was.Spec, now.Spec) && maps.Equal(was.Annotations, now.Annotations) {
		return
	}
	requests, err := w.reconciler.cachedRequestsFor(ctx, cmp.Or(now, was).Name)
	enqueueUnfinished(ctx, q, requests, err)
}

// onPolicy enqueues a sweep. If the policy's spec has changed, it also enqueues the policy and the requests that drain.
func (w *waker) onPolicy(ctx context.Context, q workQueue, was, now *v1alpha1.MaintenancePolicy) {
	w.enqueueSweep(q)
	if was == nil || now == nil || was.UID != now.UID || was.Generation != now.Generation {
		q.Add(keyIn(policyKeys, cmp.Or(now, was).Name))
		requests, err := listRequests(ctx, w.reconciler.cache)
		enqueueUnfinished(ctx, q, lo.Reject(requests, func(request *v1alpha1.NodeMaintenance, _ int) bool { return waits(request) }), err)
	}
}

// enqueueUnfinished adds the requests that are not over. err is from listing them.
func enqueueUnfinished(ctx context.Context, q workQueue, requests []*v1alpha1.NodeMaintenance, err error) {
	if err != nil {
		log.FromContext(ctx).Error(err, "finding the requests that a change affects")
	}
	for _, request := range requests {
		if !progress.IsOver(request) {
			q.Add(keyOf(request))
		}
	}
}
