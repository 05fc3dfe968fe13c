package property

import (
	"context"
	"time"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/expiration"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/integrity"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/maintenance"
	"github.com/slipway-sh/slipway/pkg/nodeset"
	"github.com/slipway-sh/slipway/pkg/readiness"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const leaderLeaseSeconds = 15

var agentLabels = labels.Set{"app": "agent"}

// A replica is one run of slipway-controller, with all features on.
type replica struct {
	fleet *fleet
	ctx   context.Context
	cache requestCache
	fence *fence.Fence
	lock  resourcelock.Interface
	// dead makes every call fail, which to the world is the end of the process.
	dead bool

	lifecycle, expiry reconcile.ObjectReconciler[*v1.NodeClaim]
	maintenance       *maintenance.NodeMaintenanceReconciler
	guard, sets       reconcile.Reconciler
	integrity         reconcile.Reconciler
}

type skewedClock struct {
	clock.Clock
	skew time.Duration
}

func (c skewedClock) Now() time.Time                  { return c.Clock.Now().Add(c.skew) }
func (c skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// grantedLock accepts every renewal. The schedule decides who renews.
type grantedLock struct{ resourcelock.Interface }

func (grantedLock) Identity() string                                                { return "leader" }
func (grantedLock) Update(context.Context, resourcelock.LeaderElectionRecord) error { return nil }

// requestCache adds a view of the NodeMaintenances.
type requestCache struct {
	cache
	requests *view[*v1alpha1.NodeMaintenance]
}

func (c requestCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	request, ok := into.(*v1alpha1.NodeMaintenance)
	switch cached := c.requests.objects()[key.Name]; {
	case !ok:
		return c.cache.Get(ctx, key, into, opts...)
	case cached == nil:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	default:
		cached.DeepCopyInto(request)
		return nil
	}
}

func (c requestCache) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if requests, ok := into.(*v1alpha1.NodeMaintenanceList); ok {
		requests.Items = lo.FromSlicePtr(c.requests.sorted())
		return nil
	}
	return c.cache.List(ctx, into, opts...)
}

// elect makes a new process the leader.
func (f *fleet) elect(skew time.Duration) {
	clk, events := skewedClock{f.clock, skew}, &record.FakeRecorder{}
	r := &replica{fleet: f, fence: &fence.Fence{Clock: clk}}
	r.ctx, r.lock = r.fence.Into(f.ctx), r.fence.Lock(grantedLock{})
	through := faultinject.Interceptor(r.intercept)
	r.cache = requestCache{cache{through.Client(f.store), viewOf(f.claimLog, 0), viewOf(f.nodeLog, 0)}, viewOf(f.requestLog, 0)}

	r.lifecycle = lifecycle.NewController(clk, r.cache, through.Provider(f.cloud), &testenv.Recorder{}, lifecycle.WithTimeouts(lifecycle.Timeouts{Initialization: 2 * time.Minute}))
	r.expiry = expiration.NewController(clk, karpenter.WrapClient(r.cache), f.cloud)
	r.maintenance = &maintenance.NodeMaintenanceReconciler{
		Client: r.cache, APIReader: f.store, Clock: clk, ExpiryWaits: true, Budget: maintenance.Budget{Limit: new(intstr.FromInt(maintenanceLimit))},
	}
	guard := &readiness.Guard{AgentNamespace: agentNamespace, AgentSelector: agentLabels.AsSelector(), Limit: new(intstr.FromInt(guardLimit)), Clock: clk}
	r.guard = lo.Must(guard.Reconciler(r.cache, f.store, events))
	r.sets = &nodeset.NodeSetReconciler{Client: r.cache, APIReader: f.store, Clock: clk}
	r.integrity = &integrity.NodeReconciler{Client: r.cache, APIReader: f.store, Clock: clk}
	f.leader = r
	r.renew()
}

func (r *replica) renew() {
	lo.Must0(r.lock.Update(r.ctx, resourcelock.LeaderElectionRecord{HolderIdentity: r.lock.Identity(), LeaseDurationSeconds: leaderLeaseSeconds}))
}

func (r *replica) catchUp() {
	r.cache.claims.advance(everything)
	r.cache.nodes.advance(everything)
	r.cache.requests.advance(everything)
}

// intercept stands between the process and the world. Like the controller's transport, it asks the fence last of all.
func (r *replica) intercept(c faultinject.Call) error {
	f, outcome := r.fleet, succeeds
	if r.dead {
		return errInjected
	}
	if !f.calm && r == f.leader {
		switch draw(f.t, "before "+c.Name, []option[string]{{"nothing", 36}, {"others act", 3}, {"freeze", 1}}...) {
		case "others act":
			f.interfere(drawEvenly(f.t, "node", f.names()...))
		case "freeze":
			// A call of the provider has passed the fence by now, and nothing can stop one that is on its way.
			if c.Object != nil {
				f.freeze()
			}
		}
		outcome = draw(f.t, c.Name, []option[fate]{{succeeds, 44}, {fails, 1}, {replyLost, 1}, {crashBefore, 1}, {crashAfter, 2}}...)
	}
	if c.Object != nil {
		if err := r.fence.Check(); err != nil {
			return err
		}
	}
	f.checkLeads(r, c)
	var err error
	if outcome != fails && outcome != crashBefore {
		err = c.Do()
		f.observe(true)
	}
	r.dead = outcome == crashBefore || outcome == crashAfter
	return lo.Ternary(outcome == succeeds, err, errInjected)
}

// reconcileAny runs one of the features. Errors and requeues are dropped: the schedule decides what runs next.
func (r *replica) reconcileAny(node string) {
	features := map[string]func(string){
		"maintenance": r.runMaintenance, "lifecycle": r.runLifecycle, "guard": r.runGuard, "expiry": r.runExpiry, "nodesets": r.runNodeSets, "integrity": r.runIntegrity,
	}
	features[draw(r.fleet.t, "feature", []option[string]{{"maintenance", 8}, {"lifecycle", 4}, {"guard", 3}, {"expiry", 2}, {"nodesets", 1}, {"integrity", 1}}...)](node)
}

func named(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}

func (r *replica) runLifecycle(node string) {
	_, _ = reconcile.AsReconciler(r.cache, r.lifecycle).Reconcile(r.ctx, named(node))
}

func (r *replica) runExpiry(node string) {
	_, _ = reconcile.AsReconciler(r.cache, r.expiry).Reconcile(r.ctx, named(node))
}

func (r *replica) runMaintenance(node string) {
	for _, request := range r.cache.requests.sorted() {
		if request.Spec.NodeName == node {
			_, _ = r.maintenance.Reconcile(r.ctx, named(request.Name))
		}
	}
	_, _ = r.maintenance.ReconcileNode(r.ctx, node)
}

func (r *replica) runGuard(string) {
	_, _ = r.guard.Reconcile(r.ctx, reconcile.Request{})
}

func (r *replica) runNodeSets(string) {
	_, _ = r.sets.Reconcile(r.ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(r.fleet.set)})
}

func (r *replica) runIntegrity(node string) {
	_, _ = r.integrity.Reconcile(r.ctx, named(node))
}
