package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/awslabs/operatorpkg/object"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func (e *env) addWatches(ctx context.Context, b *builder.Builder, mgr manager.Manager) error {
	cached := mgr.GetClient()
	b.WatchesRawSource(source.Kind(mgr.GetCache(), &v1.NodeClaim{}, &handler.TypedEnqueueRequestForObject[*v1.NodeClaim]{},
		predicate.NewTypedPredicateFuncs(e.manages),
		predicate.TypedFuncs[*v1.NodeClaim]{UpdateFunc: claimUpdateMatters}))

	// An importer whose claims have no pools need not install that CRD.
	switch _, err := mgr.GetRESTMapper().RESTMapping(object.GVK(&v1.NodePool{}).GroupKind()); {
	case err == nil:
		b.WatchesRawSource(source.Kind(mgr.GetCache(), &v1.NodePool{}, e.poolHandler(cached)))
	case !meta.IsNoMatchError(err):
		return fmt.Errorf("looking for the NodePool CRD: %w", err)
	}
	if e.guest {
		return nil
	}
	b.WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Node{}, e.nodeHandler(cached)))
	if draEnabled(ctx) {
		b.Watches(&resourcev1.ResourceSlice{}, nodeclaimutils.ResourceSliceEventHandler(cached, e.provider))
	}
	return nil
}

// claimUpdateMatters drops updates that change nothing a step decides by. Above
// all it drops our own intent and our own note of an error: were those to wake the
// claim, a failing launch would be retried in a tight loop, past the backoff.
func claimUpdateMatters(e event.TypedUpdateEvent[*v1.NodeClaim]) bool {
	was, now := e.ObjectOld, e.ObjectNew
	decisive := []string{
		v1.ConditionTypeLaunched, v1.ConditionTypeRegistered, v1.ConditionTypeInitialized, deadline.ConditionRebooting,
		v1.ConditionTypeDrained, v1.ConditionTypeVolumesDetached, v1.ConditionTypeInstanceTerminating,
	}
	resync := was.ResourceVersion == now.ResourceVersion
	return resync ||
		was.UID != now.UID ||
		was.Generation != now.Generation ||
		!was.DeletionTimestamp.Equal(now.DeletionTimestamp) ||
		len(lo.Without(was.Finalizers, now.Finalizers...)) > 0 ||
		!maps.Equal(was.Labels, now.Labels) ||
		!sameBut(v1alpha1.LaunchIntentAnnotation, was.Annotations, now.Annotations) ||
		was.Status.ProviderID != now.Status.ProviderID ||
		slices.ContainsFunc(decisive, func(c string) bool { return observed(was, c).GetStatus() != observed(now, c).GetStatus() })
}

func sameBut(key string, a, b map[string]string) bool {
	return maps.Equal(lo.OmitByKeys(a, []string{key}), lo.OmitByKeys(b, []string{key}))
}

// nodeHandler wakes a Node's claims. An update of a Node in service wakes none, so
// that heartbeats cost no reconcile.
func (e *env) nodeHandler(cached client.Reader) handler.TypedEventHandler[*corev1.Node, reconcile.Request] {
	wake := func(ctx context.Context, q queue, node *corev1.Node, inServiceToo bool) {
		e.sightings.see(node)
		if node.Spec.ProviderID != "" {
			e.wakeClaims(ctx, cached, q, nodeclaimutils.ForProviderID(node.Spec.ProviderID), inServiceToo)
		}
	}
	return handler.TypedFuncs[*corev1.Node, reconcile.Request]{
		CreateFunc: func(ctx context.Context, ev event.TypedCreateEvent[*corev1.Node], q queue) {
			wake(ctx, q, ev.Object, true)
		},
		DeleteFunc: func(ctx context.Context, ev event.TypedDeleteEvent[*corev1.Node], q queue) {
			wake(ctx, q, ev.Object, true)
		},
		UpdateFunc: func(ctx context.Context, ev event.TypedUpdateEvent[*corev1.Node], q queue) {
			wake(ctx, q, ev.ObjectNew, !labelledInitialized(ev.ObjectNew))
		},
	}
}

// poolHandler wakes a pool's waiting claims when their deadlines or its breaker may have changed.
func (e *env) poolHandler(cached client.Reader) handler.TypedEventHandler[*v1.NodePool, reconcile.Request] {
	return handler.TypedFuncs[*v1.NodePool, reconcile.Request]{
		CreateFunc: func(ctx context.Context, ev event.TypedCreateEvent[*v1.NodePool], q queue) {
			e.wakeClaims(ctx, cached, q, nodeclaimutils.ForNodePool(ev.Object.Name), false)
		},
		UpdateFunc: func(ctx context.Context, ev event.TypedUpdateEvent[*v1.NodePool], q queue) {
			was, now := ev.ObjectOld, ev.ObjectNew
			if was.Generation != now.Generation || breakerOf(was).open() != breakerOf(now).open() ||
				!sameBut(v1alpha1.BreakerAnnotation, was.Annotations, now.Annotations) ||
				was.Status.NodeClassObservedGeneration != now.Status.NodeClassObservedGeneration {
				// A breaker is closed in the pass of a claim, which may have to be one in service.
				e.wakeClaims(ctx, cached, q, nodeclaimutils.ForNodePool(now.Name), poolCondition(now) != nil)
			}
		},
		DeleteFunc: func(_ context.Context, ev event.TypedDeleteEvent[*v1.NodePool], _ queue) {
			e.metrics.PoolGone(ev.Object.Name)
		},
	}
}

func (e *env) wakeClaims(ctx context.Context, cached client.Reader, q queue, which client.ListOption, inServiceToo bool) {
	var claims v1.NodeClaimList
	if err := cached.List(ctx, &claims, which, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "finding the nodeclaims that an event concerns")
		return
	}
	for i := range claims.Items {
		claim := &claims.Items[i]
		waiting := !claim.DeletionTimestamp.IsZero() || !isTrue(claim, v1.ConditionTypeInitialized) || isTrue(claim, v1alpha1.ConditionNodeMissing)
		if e.manages(claim) && (waiting || inServiceToo) {
			q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(claim)})
		}
	}
}
