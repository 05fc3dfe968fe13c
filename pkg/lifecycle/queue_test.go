package lifecycle

import (
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// watchedQueue counts the workers that wait at it.
type watchedQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	waiting, whenShut atomic.Int32
}

func (q *watchedQueue) GetWithPriority() (reconcile.Request, int, bool) {
	q.waiting.Add(1)
	defer q.waiting.Add(-1)
	return q.PriorityQueue.GetWithPriority()
}

func (q *watchedQueue) ShutDown() {
	q.whenShut.Store(q.waiting.Load())
	q.PriorityQueue.ShutDown()
}

func TestEveryWorkerLeavesAndNoneWaitsAtTheInnerQueueAsItIsShut(t *testing.T) {
	const each = 8
	inner := &watchedQueue{PriorityQueue: priorityqueue.New[reconcile.Request]("")}
	q := &warmQueue{PriorityQueue: inner}
	var left atomic.Int32
	for range each {
		go func() {
			if _, _, shut := q.GetWithPriority(); shut {
				left.Add(1)
			}
		}()
	}
	testenv.Await(t, "workers at the inner queue", 1, inner.waiting.Load)
	q.ShutDown()
	expect.Equal(t, "those that were there when it was shut", inner.whenShut.Load(), 0)
	testenv.Await(t, "workers that have left", each, left.Load)
}
