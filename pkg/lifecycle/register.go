package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/internal/nodeclaim/garbage"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
)

const (
	minBackoff = time.Second
	maxBackoff = time.Minute
)

// Register adds the controller to the manager, along with any cache indexes that it needs and that do not exist yet.
// If ctx carries Karpenter's options with dynamic resource allocation (DRA) enabled, it also watches ResourceSlices.
//
// The manager's scheme must include Karpenter's kinds, as the default scheme does. With more than one replica, the
// manager must use leader election. Once the manager cannot be sure that it holds its Lease, the controller makes no write and
// does not call the provider. For that, call Register before the manager starts.
func (c *Controller) Register(ctx context.Context, mgr manager.Manager) error {
	if c.invalid != nil {
		return c.invalid
	}
	ctx = karpenterctx.Ensure(ctx)
	indexes := []index.Index{index.NodeByProviderID(), index.ClaimByProviderID()}
	if c.config.timeouts.Initialization > 0 {
		indexes = append(indexes, index.PodByNode())
	}
	if err := index.Ensure(ctx, mgr.GetFieldIndexer(), indexes...); err != nil {
		return err
	}

	leading, err := fence.Of(mgr)
	if err != nil {
		mgr.GetLogger().Error(err, "cannot follow the manager's leader election, so a deposed leader may act until the manager stops it")
	}
	retries := newBackoff(&c.limiter)
	b := builder.ControllerManagedBy(mgr).Named(c.name).WithOptions(controller.Options{
		MaxConcurrentReconciles: poollimit.Workers, RateLimiter: retries,
	})
	b.WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
		c.limiter.Enqueue = func(name string) { q.Add(requestFor(name)) }
		return nil
	}))
	if err := c.addWatches(ctx, b, mgr); err != nil {
		return err
	}
	// A plain manager does not pass ctx on to reconciles, so Karpenter's options are carried over.
	karpenterOptions := options.FromContext(ctx)
	if c.ownsInstances {
		if err := c.addCollector(ctx, b, mgr, leading); err != nil {
			return err
		}
	}
	return b.Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		result, err := c.reconcileByName(karpenterctx.EnsureWith(leading.Into(ctx), karpenterOptions), mgr.GetClient(), req.Name)
		if retry, ok := errors.AsType[retryError](err); ok && retry.within > 0 {
			retries.caps.Store(req, retry.within)
		}
		return result, err
	}))
}

// addCollector adds the periodic comparison of instances and NodeClaims. Like the controller, it runs only in the leader.
func (c *Controller) addCollector(ctx context.Context, b *builder.Builder, mgr manager.Manager, leading *fence.Fence) error {
	collector := garbage.NewCollector(garbage.Config{
		Clock: c.clock, Kube: c.kube, Live: mgr.GetAPIReader(), Instances: c.instances, Recorder: c.recorder, Metrics: c.metrics,
		Manages: c.manages, OrphanGrace: c.config.orphanGrace, DeletesLostClaims: c.config.deletesLostClaims,
	})
	b.WatchesRawSource(source.Kind(mgr.GetCache(), &v1.NodeClaim{}, handler.TypedFuncs[*v1.NodeClaim, reconcile.Request]{
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*v1.NodeClaim], _ queue) {
			if c.manages(e.Object) && e.Object.Status.ProviderID != "" && !isTrue(e.Object, v1.ConditionTypeInstanceTerminating) {
				collector.Wake()
			}
		},
	}))
	karpenterOptions := options.FromContext(ctx)
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return collector.Start(injection.WithControllerName(karpenterctx.EnsureWith(leading.Into(ctx), karpenterOptions), c.name))
	}))
}

func requestFor(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}

// reconcileByName calls Reconcile once the NodeClaim has a slot in its NodePool. If no NodeClaim has the name, it cleans
// up after those that had it.
func (c *Controller) reconcileByName(ctx context.Context, cached client.Reader, name string) (reconcile.Result, error) {
	// The cache's own copy is enough to queue by. A name without a NodeClaim needs a slot too, or it could not return one
	// that it was granted.
	claim := &v1.NodeClaim{}
	err := cached.Get(ctx, client.ObjectKey{Name: name}, claim, client.UnsafeDisableDeepCopy)
	slot, granted := c.limiter.TryAcquire(name, claim.Labels[v1.NodePoolLabelKey], err == nil && isNew(claim))
	if !granted {
		return reconcile.Result{}, nil
	}
	defer slot.Done()

	ctx = log.IntoContext(poollimit.WithSlot(ctx, slot), log.FromContext(ctx).WithValues("NodeClaim", klog.KRef("", name)))
	switch {
	case apierrors.IsNotFound(err) || (err == nil && !c.manages(claim)):
		return c.cleanUp(ctx, name, nil, outcome{}).toResult()
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("reading nodeclaim %s: %w", name, err)
	}
	return c.Reconcile(ctx, claim.DeepCopy())
}

// isNew reports whether the NodeClaim costs nothing while it waits, because it cannot have an instance.
func isNew(claim *v1.NodeClaim) bool {
	return claim.DeletionTimestamp.IsZero() && instance.IsUntouched(claim)
}

// backoff spaces out the retries of a failing NodeClaim, but never past the time that its reconcile asked for. A manager
// ignores that time when there is also an error.
type backoff struct {
	workqueue.TypedRateLimiter[reconcile.Request]
	limiter *poollimit.Limiter
	caps    sync.Map
}

func newBackoff(limiter *poollimit.Limiter) *backoff {
	return &backoff{TypedRateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff), limiter: limiter}
}

// Forget does not count waiting for a slot as a success.
func (b *backoff) Forget(req reconcile.Request) {
	if !b.limiter.IsQueued(req.Name) {
		b.TypedRateLimiter.Forget(req)
	}
}

func (b *backoff) When(req reconcile.Request) time.Duration {
	entry, _ := b.caps.LoadAndDelete(req)
	limit, _ := entry.(time.Duration)
	return sooner(b.TypedRateLimiter.When(req), limit)
}
