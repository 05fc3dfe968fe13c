package maintenance

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// longQueue is the number of waiting requests from which new ones are checked in batches.
const longQueue = 100

// lastSweep has what the last sweep has found for each waiting request, by its name. Without it, the reconcile of each would go
// through the whole queue.
type lastSweep struct {
	checked atomic.Pointer[map[string]checkedRequest]
}

// of returns the sweep's result for the request. It returns false if the request has changed since, or its wait for a policy is over.
func (s *lastSweep) of(request *v1alpha1.NodeMaintenance, now time.Time) (checkedRequest, bool) {
	c, found := lo.FromPtr(s.checked.Load())[request.Name]
	return c, found && c.request.ResourceVersion == request.ResourceVersion && (c.hold.Until.IsZero() || now.Before(c.hold.Until))
}

// defersToNextSweep reports whether a new request joins a long queue. The sweep that its creation has caused will enqueue it.
func (s *lastSweep) defersToNextSweep(request *v1alpha1.NodeMaintenance) bool {
	checked := lo.FromPtr(s.checked.Load())
	return len(checked) >= longQueue && !lo.HasKey(checked, request.Name) && request.Status.Phase == "" && waits(request) && !request.Spec.Urgent
}

// sweep checks all waiting requests, and enqueues those whose admission has changed.
func (w *waker) sweep(ctx context.Context) (reconcile.Result, error) {
	r, now := w.reconciler, w.reconciler.now()
	all, err := listRequests(ctx, r.cache)
	if w.pace.Observe(len(all)); err != nil || !slices.ContainsFunc(all, waits) {
		r.lastSweep.checked.Store(nil)
		return reconcile.Result{}, err
	}
	policies, err := r.readPolicies(ctx, r.policyReader(), now)
	if err != nil {
		r.lastSweep.checked.Store(nil)
		return reconcile.Result{}, err
	}
	checked := judgeAll(all, r.watchedFleet, rules{budget: r.Budget, policies: policies, now: now})
	r.lastSweep.checked.Store(new(lo.KeyBy(checked, func(c checkedRequest) string { return c.request.Name })))
	for _, c := range checked {
		if c.isOutdated() {
			w.queue.Add(keyOf(c.request))
		}
	}
	return reconcile.Result{RequeueAfter: w.pace.Delay(steadyInterval)}, nil
}

func (w *waker) enqueueSweep(q workQueue) {
	q.AddAfter(reconcile.Request{}, w.pace.Delay(batchDelay))
}
