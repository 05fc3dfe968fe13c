package property

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// backoff is how long after an error the queue tries again.
const backoff = 10 * time.Second

// A process is one run of the controller, with the cache and the queue of its manager.
type process struct {
	*world
	cache       cache
	controllers []lifecycle.Step
	// running is the index of the controller that is reconciling.
	running int
	// queue has the time at which each claim is next due.
	queue map[string]time.Time
	// working is the claim that is being reconciled.
	working *life
	// heard has the version of the last reply to a write, for each controller and object.
	heard map[hearing]string
	// dead makes every call fail, which to the world is the end of the process.
	dead bool
}

type hearing struct {
	controller int
	object     types.UID
}

// restart starts a new process. Its first list may be from an API server that is behind.
func (w *world) restart() {
	behind := func() int { return drawEvenly(w.t, "events that the new cache lacks", 0, 0, 0, 1, 2, 5) }
	p := &process{world: w, queue: map[string]time.Time{}, heard: map[hearing]string{}}
	through := faultinject.Interceptor(p.intercept)
	p.cache = cache{WithWatch: through.Client(w.store), claims: viewOf(w.claimLog, behind()), nodes: viewOf(w.nodeLog, behind())}
	p.controllers = w.reconcilers(p.cache, through.Provider(w.cloud))
	p.wake(0, slices.Collect(maps.Keys(p.cache.claims.objects()))...)
	w.process = p
}

// reconcile has each of the process's controllers reconcile the claim.
func (w *world) reconcile(name string) {
	p := w.process
	delete(p.queue, name)
	p.working = w.lifeOf(name)
	for i := range p.controllers {
		p.reconcileWith(i)
	}
	if p.dead {
		w.restart()
	}
}

func (p *process) reconcileWith(controller int) {
	name, claim := p.working.name(), &v1.NodeClaim{}
	if p.dead || p.cache.Get(p.ctx, client.ObjectKey{Name: name}, claim) != nil {
		return
	}
	defer func(outer int) { p.running = outer }(p.running)
	p.running = controller
	ctx := p.ctx
	if p.composition == underBacklog {
		ctx = withBacklog(ctx)
	}
	switch result, err := p.controllers[controller].Reconcile(ctx, claim); {
	case err != nil:
		p.wake(backoff, name)
	case result.RequeueAfter > 0:
		p.wake(result.RequeueAfter, name)
	}
}

// withBacklog returns a context with a slot in a NodePool that has many more NodeClaims queued.
func withBacklog(ctx context.Context) context.Context {
	limiter := &poollimit.Limiter{Enqueue: func(string) {}}
	slot, _ := limiter.TryAcquire("", "", true)
	for i := range 30 {
		limiter.TryAcquire(strconv.Itoa(i), "", true)
	}
	return poollimit.WithSlot(ctx, slot)
}

func (w *world) lifeOf(name string) *life {
	return w.claims[slices.IndexFunc(w.claims, func(l *life) bool { return l.name() == name })]
}

func (p *process) wake(after time.Duration, names ...string) {
	for _, name := range names {
		if due, queued := p.queue[name]; !queued || due.After(p.clock.Now().Add(after)) {
			p.queue[name] = p.clock.Now().Add(after)
		}
	}
}

// next returns the claim that is due first, if any is queued.
func (p *process) next() (first string, due time.Time) {
	for _, name := range slices.Sorted(maps.Keys(p.queue)) {
		if first == "" || p.queue[name].Before(due) {
			first, due = name, p.queue[name]
		}
	}
	return first, due
}

func (p *process) deliverClaims(events int) { p.wake(0, p.cache.claims.advance(events)...) }
func (p *process) deliverNodes(events int)  { p.wake(0, p.cache.nodes.advance(events)...) }

func (p *process) catchUp() {
	p.deliverClaims(everything)
	p.deliverNodes(everything)
}
