package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
)

const (
	minBackoff = time.Second
	maxBackoff = time.Minute
)

// register runs the steps on a manager, with the arguments of run.
func (e *env) register(ctx context.Context, mgr manager.Manager, deleted step, live ...step) error {
	if e.invalid != nil {
		return e.invalid
	}
	ctx = karpenterctx.Ensure(ctx)
	indexes := []index.Index{index.NodeByProviderID(), index.ClaimByProviderID()}
	if e.timeouts.Initialization > 0 {
		indexes = append(indexes, index.PodByNode())
	}
	if err := index.Ensure(ctx, mgr.GetFieldIndexer(), indexes...); err != nil {
		return err
	}

	retries := &backoff{TypedRateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff), lanes: &e.lanes}
	b := builder.ControllerManagedBy(mgr).Named(e.name).WithOptions(controller.Options{
		MaxConcurrentReconciles: workers, RateLimiter: retries, NewQueue: newWarmQueue(mgr.GetLogger()),
	})
	b.WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
		e.lanes.wake = func(name string) { q.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}) }
		return nil
	}))
	if err := e.addWatches(ctx, b, mgr); err != nil {
		return err
	}
	// A plain manager does not pass ctx on to reconciles, so its options are carried over.
	registered := options.FromContext(ctx)
	return b.Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		wait, err := e.serve(karpenterctx.EnsureWith(ctx, registered), mgr.GetClient(), req.Name, deleted, live)
		if err != nil && wait > 0 {
			retries.caps.Store(req, wait)
		}
		return exported(wait, err)
	}))
}

// serve reconciles whichever claim has the name, and cleans up after any that had it.
func (e *env) serve(ctx context.Context, cached client.Reader, name string, deleted step, live []step) (wait time.Duration, err error) {
	// The cache's own copy will do until it is the claim's turn. A name that no claim has needs a turn too, or it could not give one back.
	claim := &v1.NodeClaim{}
	err = cached.Get(ctx, client.ObjectKey{Name: name}, claim, client.UnsafeDisableDeepCopy)
	t, come := e.lanes.book(name, claim.Labels[v1.NodePoolLabelKey], err == nil && isFresh(claim))
	if !come {
		return 0, nil
	}
	defer t.end()

	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("NodeClaim", klog.KRef("", name)))
	var uid *types.UID
	switch {
	case apierrors.IsNotFound(err):
		e.metrics.NotWaiting(name)
		e.postponed.Delete(name)
		err = nil
	case err != nil:
		return 0, fmt.Errorf("reading nodeclaim %s: %w", name, err)
	default:
		uid = new(claim.UID)
		wait, err = e.runInTurn(ctx, t, claim.DeepCopy(), deleted, live)
	}
	if len(e.attempts.named(name)) > 0 {
		defer t.aside()()
	}
	again, failure := e.reap(ctx, name, uid)
	return sooner(wait, again), errors.Join(err, failure)
}

// isFresh holds for a claim that costs nothing while it waits, since it can have no instance.
func isFresh(claim *v1.NodeClaim) bool {
	return claim.Status.ProviderID == "" && claim.DeletionTimestamp.IsZero() && !mayHaveLaunched(claim)
}

// backoff spaces out the retries of a failing claim, but never past the time that
// the claim asked for: a manager drops that time when there is an error too.
type backoff struct {
	workqueue.TypedRateLimiter[reconcile.Request]
	caps  sync.Map
	lanes *lanes
}

// Forget does not take waiting for a turn as a success.
func (b *backoff) Forget(req reconcile.Request) {
	if !b.lanes.isBooked(req.Name) {
		b.TypedRateLimiter.Forget(req)
	}
}

func (b *backoff) When(req reconcile.Request) time.Duration {
	entry, _ := b.caps.LoadAndDelete(req)
	limit, _ := entry.(time.Duration)
	return sooner(b.TypedRateLimiter.When(req), limit)
}

// sooner returns the shorter of two waits, of which zero is none.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
