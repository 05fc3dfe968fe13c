package property

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// backoff is how long after an error the queue tries again.
const backoff = 10 * time.Second

// A process is one run of the controller, with the cache and the queue of its manager.
type process struct {
	*world
	cache      cache
	controller *lifecycle.Controller
	// queue has the time at which each claim is next due.
	queue map[string]time.Time
	// working is the claim that is being reconciled.
	working *life
	// heard has the version of the last reply to a write, for each object.
	heard map[types.UID]string
	// dead makes every call fail, which to the world is the end of the process.
	dead bool
}

// restart starts a new process. Its first list may be from an API server that is behind.
func (w *world) restart() {
	behind := func() int { return drawEvenly(w.t, "events that the new cache lacks", 0, 0, 0, 1, 2, 5) }
	p := &process{world: w, queue: map[string]time.Time{}, heard: map[types.UID]string{}}
	through := faultinject.Interceptor(p.intercept)
	p.cache = cache{WithWatch: through.Client(w.store), claims: viewOf(w.claimLog, behind()), nodes: viewOf(w.nodeLog, behind())}
	options := []lifecycle.Option{lifecycle.WithTimeouts(w.timeouts), lifecycle.WithRegistrationHooks(hook{w})}
	if w.cloud.Idempotent {
		options = append(options, lifecycle.WithIdempotentCreate())
	}
	p.controller = lifecycle.NewController(w.clock, p.cache, through.Provider(w.cloud), events.NewRecorder(&record.FakeRecorder{}), options...)
	p.wake(0, slices.Collect(maps.Keys(p.cache.claims.objects()))...)
	w.process = p
}

func (w *world) reconcile(name string) {
	p, claim := w.process, &v1.NodeClaim{}
	delete(p.queue, name)
	if p.cache.Get(w.ctx, client.ObjectKey{Name: name}, claim) != nil {
		return
	}
	p.working = w.lifeOf(name)
	switch result, err := p.controller.Reconcile(w.ctx, claim); {
	case p.dead:
		w.restart()
	case err != nil:
		p.wake(backoff, name)
	case result.RequeueAfter > 0:
		p.wake(result.RequeueAfter, name)
	}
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

type hook struct{ *world }

func (hook) Name() string { return "slow" }

func (h hook) Registered(context.Context, *v1.NodeClaim) (cloudprovider.NodeLifecycleHookResult, error) {
	return cloudprovider.NodeLifecycleHookResult{Requeue: h.hookPending}, nil
}
