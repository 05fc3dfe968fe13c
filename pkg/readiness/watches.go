package readiness

import (
	"context"
	"maps"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/slipway-sh/slipway/internal/kube/trim"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// batchDelay is the least time for which events are batched, so that a burst of them causes one reconcile of all Nodes.
const batchDelay = 50 * time.Millisecond

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// newCache returns a cache for only the agent pods and the allow list. The manager's cache would hold every pod.
func (g *Guard) newCache(mgr manager.Manager) (cache.Cache, error) {
	listOnly := cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", gate.AllowListName(g.AgentAccount))}
	own, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultNamespaces: map[string]cache.Config{g.AgentNamespace: {}}, DefaultTransform: trim.Object, NewInformer: trim.NewInformer,
		ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: g.AgentSelector}, &corev1.ConfigMap{}: listOnly, &rbacv1.RoleBinding{}: listOnly},
	})
	if err != nil {
		return nil, err
	}
	return own, mgr.Add(own)
}

// newController returns a builder for a controller that always reconciles the same empty request, and does so once at
// startup.
func newController(mgr manager.Manager, name string) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](batchDelay, 10*time.Second)}).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			q.Add(reconcile.Request{})
			return nil
		}))
}

// watch enqueues the empty request when an object is created or deleted, and on each update for which matters returns
// true.
func watch[T client.Object](from cache.Cache, kind T, matters func(was, now T) bool) source.Source {
	wake := func(q queue) { q.AddAfter(reconcile.Request{}, batchDelay) }
	return source.Kind(from, kind, handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(_ context.Context, _ event.TypedCreateEvent[T], q queue) { wake(q) },
		DeleteFunc: func(_ context.Context, _ event.TypedDeleteEvent[T], q queue) { wake(q) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], q queue) {
			if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || matters(e.ObjectOld, e.ObjectNew) {
				wake(q)
			}
		},
	})
}

func (s *sweeper) register(mgr manager.Manager, own cache.Cache) error {
	return newController(mgr, "readiness.guard").
		WatchesRawSource(watch(mgr.GetCache(), &v1alpha1.ReadinessGate{}, anyChange)).
		WatchesRawSource(watches.Of(mgr, &corev1.Node{}, s.onNode)).
		WatchesRawSource(watches.In(own, &corev1.Pod{}, s.onAgentPod)).
		Complete(s)
}

func anyChange[T client.Object](was, now T) bool {
	return was.GetResourceVersion() != now.GetResourceVersion()
}

func (s *sweeper) onNode(ctx context.Context, q queue, was, now *corev1.Node) {
	if was == nil || now == nil || was.UID != now.UID || nodeChanged(was, now) {
		q.AddAfter(reconcile.Request{}, s.delayFor(ctx, now))
	}
}

func (s *sweeper) onAgentPod(ctx context.Context, q queue, _, now *corev1.Pod) {
	node := &corev1.Node{}
	if now == nil || s.client.Get(ctx, client.ObjectKey{Name: now.Spec.NodeName}, node, client.UnsafeDisableDeepCopy) != nil {
		node = nil
	}
	q.AddAfter(reconcile.Request{}, s.delayFor(ctx, node))
}

// delayFor keeps the pace, unless pods could land on the Node for want of a taint. node may be nil.
func (s *sweeper) delayFor(ctx context.Context, node *corev1.Node) time.Duration {
	var gates v1alpha1.ReadinessGateList
	urgent := node != nil && (s.client.List(ctx, &gates, client.UnsafeDisableDeepCopy) != nil ||
		isExposed(judge(node, lo.ToSlicePtr(gates.Items), agent{present: true, ready: true}, s.Grace, s.Clock.Now())))
	return lo.Ternary(urgent, batchDelay, s.pace.Delay(batchDelay))
}

// nodeChanged reports whether a Node update affects the guard. It ignores heartbeats.
func nodeChanged(was, now *corev1.Node) bool {
	reports := func(n *corev1.Node) []corev1.NodeCondition {
		return lo.Filter(n.Status.Conditions, func(c corev1.NodeCondition, _ int) bool { return gate.IsReport(c) || gate.IsPodHoldReport(c) })
	}
	return was.Status.NodeInfo.BootID != now.Status.NodeInfo.BootID || nodestate.Unreachable(was) != nodestate.Unreachable(now) || !maps.Equal(was.Labels, now.Labels) ||
		nodestate.Withdrawn(was) != nodestate.Withdrawn(now) ||
		was.Annotations[v1alpha1.RestoredTaintsAnnotation] != now.Annotations[v1alpha1.RestoredTaintsAnnotation] ||
		!equality.Semantic.DeepEqual(was.Spec.Taints, now.Spec.Taints) || !equality.Semantic.DeepEqual(reports(was), reports(now))
}
