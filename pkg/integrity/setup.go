package integrity

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/integrity/status"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	controllerName = "integrity"
	workers        = 4
	// batchDelay is the least time for which changes are batched before the FileIntegrities' counts are updated.
	batchDelay = time.Second
)

// AddNodeController adds a [NodeReconciler] to the manager, using the manager's client. m may be nil.
func AddNodeController(mgr manager.Manager, m *Metrics) error {
	return (&NodeReconciler{Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Metrics: m}).SetupWithManager(mgr)
}

// SetupWithManager adds the reconciler to the manager, where it runs on the leader only. The controller also updates
// the status of each FileIntegrity. It caches FileIntegrities, NodeIntegrities and Nodes. r.Metrics replaces any
// Metrics that was registered earlier.
func (r *NodeReconciler) SetupWithManager(mgr manager.Manager) error {
	switch {
	case r.Client == nil:
		return errors.New("the integrity reconciler needs a Client")
	case r.Metrics != nil && r.Metrics.nodes == nil:
		return errors.New("the integrity reconciler's Metrics must come from NewMetrics")
	case r.Metrics != nil:
		metrics.Registry.Unregister(r.Metrics)
		if err := metrics.Registry.Register(r.Metrics); err != nil {
			return err
		}
	}
	if err := cmp.Or(v1alpha1.AddToScheme(mgr.GetScheme()), v1alpha1.AddToScheme(cmp.Or(r.Scheme, mgr.GetScheme()))); err != nil {
		return err
	}
	if r.APIReader == nil {
		r.APIReader = mgr.GetAPIReader()
	}
	if r.Recorder == nil {
		r.Recorder = mgr.GetEventRecorderFor(controllerName)
	}
	r.watching = true
	return builder.ControllerManagedBy(mgr).Named(controllerName).WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		WatchesRawSource(watches.Of(mgr, &corev1.Node{}, r.onNode)).
		WatchesRawSource(watches.Of(mgr, &v1alpha1.NodeIntegrity{}, r.onRecord)).
		WatchesRawSource(watches.Of(mgr, &v1alpha1.FileIntegrity{}, r.onPolicy)).
		Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			if req.Name != "" {
				return r.Reconcile(ctx, req)
			}
			if err := r.summarize(ctx); !apierrors.IsConflict(err) {
				return reconcile.Result{}, err
			}
			return reconcile.Result{RequeueAfter: batchDelay}, nil
		}))
}

// enqueue adds the Node. It also adds the empty request, which updates the status of the FileIntegrities.
func (r *NodeReconciler) enqueue(q watches.Queue, node string) {
	q.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: node}})
	q.AddAfter(reconcile.Request{}, r.pace.Delay(batchDelay))
}

// onNode enqueues a changed Node, and ignores heartbeats.
func (r *NodeReconciler) onNode(_ context.Context, q watches.Queue, was, now *corev1.Node) {
	if was == nil || now == nil || was.UID != now.UID || !maps.Equal(was.Labels, now.Labels) || status.ReadUpdateState(was) != status.ReadUpdateState(now) || conditionOf(was) != conditionOf(now) {
		r.enqueue(q, cmp.Or(now, was).Name)
	}
}

// onRecord updates the metrics and enqueues the Node. It does not enqueue after a scan with an unchanged result.
func (r *NodeReconciler) onRecord(ctx context.Context, q watches.Queue, was, now *v1alpha1.NodeIntegrity) {
	r.Metrics.observe(cmp.Or(now, was).Name, now)
	if was == nil || now == nil || was.UID != now.UID || was.Generation != now.Generation ||
		was.Status.ObservedGeneration != now.Status.ObservedGeneration || filesIntactCondition(was, false) != filesIntactCondition(now, false) {
		r.enqueue(q, cmp.Or(now, was).Name)
		return
	}
	node, _ := get[corev1.Node](ctx, r.Client, now.Name)
	if node == nil || lacksRecentScan(node) {
		r.enqueue(q, now.Name)
		return
	}
	// Note when this scan was seen, for the reconcile that comes when the one before it would be overdue.
	r.timing(ctx, view{node: node}, r.now()).overdueAt(now)
}

func (r *NodeReconciler) onPolicy(ctx context.Context, q watches.Queue, was, now *v1alpha1.FileIntegrity) {
	if was != nil && now != nil && was.UID == now.UID && was.Generation == now.Generation {
		return
	}
	var nodes corev1.NodeList
	if err := r.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "listing nodes")
	}
	q.AddAfter(reconcile.Request{}, r.pace.Delay(batchDelay))
	for _, node := range nodes.Items {
		r.enqueue(q, node.Name)
	}
}
