package nodeset

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/watches"
)

type workQueue = watches.Queue

// wakeups passes delayed reconciles to the controller's work queue. Until a queue is attached, it remembers the
// earliest time for each NodeSet.
type wakeups struct {
	mu    sync.Mutex
	queue workQueue
	due   map[reconcile.Request]time.Time
}

func (w *wakeups) add(set reconcile.Request, now time.Time, after time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queue != nil {
		w.queue.AddAfter(set, after)
		return
	}
	if w.due == nil {
		w.due = map[reconcile.Request]time.Time{}
	}
	if due, known := w.due[set]; !known || now.Add(after).Before(due) {
		w.due[set] = now.Add(after)
	}
}

// take returns and forgets the time left until the NodeSet's remembered reconcile. It returns 0 if that time has
// passed, because the current reconcile then fulfills it.
func (w *wakeups) take(set reconcile.Request, now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer delete(w.due, set)
	return max(w.due[set].Sub(now), 0)
}

func (w *wakeups) attach(queue workQueue, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for set, due := range w.due {
		queue.AddAfter(set, due.Sub(now))
	}
	w.queue, w.due = queue, nil
}

// shorterDelay returns the shorter of two delays, where 0 means no requeue.
func shorterDelay(a, b time.Duration) time.Duration {
	if a <= 0 || b > 0 && b < a {
		return max(b, 0)
	}
	return a
}
