package lifecycletest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// maxRounds is far more reconciles than a NodeClaim needs to come to rest.
const maxRounds = 50

// Cluster runs the lifecycle on one NodeClaim in memory, to test a custom step, check or hook.
//
// Each method that changes something then runs the controller until nothing more happens. Time passes only in
// [Cluster.Advance]. The Cluster creates the Node once the NodeClaim is launched, and drains it once it is deleted. It
// removes no startup taint.
type Cluster struct {
	// Client reads and writes the cluster's objects. Pass it to a step that needs a client. It knows the kinds in
	// client-go's scheme.Scheme.
	Client client.WithWatch
	// Clock is the controller's clock.
	Clock *clocktesting.FakeClock
	// Provider may be set before Run. By default it is a provider in memory, which supports the NodeClaim's NodeClass.
	Provider cloudprovider.CloudProvider

	t          testing.TB
	ctx        context.Context
	simulator  *simulator
	controller *lifecycle.Controller
	events     eventLog
	// requeue and err are the result of the last reconcile.
	requeue time.Duration
	err     error
}

// NewCluster returns an empty Cluster. Its methods report problems to t.
func NewCluster(t testing.TB) *Cluster {
	clk := clocktesting.NewFakeClock(time.Now().Truncate(time.Second))
	return &Cluster{Client: faultinject.NewMemoryCluster(clk), Clock: clk, t: t, ctx: log.IntoContext(t.Context(), logr.Discard())}
}

// Run creates the NodeClaim, and starts a controller with the options. Call it once.
//
// claim may be nil, and needs no name or nodeClassRef. node is the Node that joins after the launch, or nil if none ever
// does. Run gives it the providerID and the unregistered taint. Unless node says otherwise, it has the NodeClaim's name,
// is Ready, and has the resources that the NodeClaim requests.
func (c *Cluster) Run(claim *v1.NodeClaim, node *corev1.Node, options ...lifecycle.Option) {
	c.t.Helper()
	if c.controller != nil {
		c.t.Fatal("lifecycletest: Run was called twice; use a new Cluster for each NodeClaim")
	}
	claim = lo.CoalesceOrEmpty(claim, &v1.NodeClaim{}).DeepCopy()
	claim.Name = cmp.Or(claim.Name, "test")
	if c.Provider == nil {
		ref := lo.FromPtrOr(claim.Spec.NodeClassRef, v1.NodeClassReference{Group: "example.com", Kind: "TestNodeClass"})
		c.Provider = &memoryProvider{class: ref.GroupKind()}
	}
	c.must(check(c.Provider, claim))
	claim.Spec.NodeClassRef = classRefFor(c.Provider, claim)
	c.must(c.Client.Create(c.ctx, claim))

	c.simulator = &simulator{WithWatch: c.Client, clock: c.Clock, claim: claim}
	if node != nil {
		c.simulator.newNode = func(claim *v1.NodeClaim) *corev1.Node { return joiningNode(node, claim) }
	}
	c.controller = lifecycle.NewController(c.Clock, c.Client, c.Provider, &c.events, options...)
	c.must(c.controller.Validate())
	c.settle()
}

// Advance moves the clock forward, and reconciles whenever the controller has asked for it on the way. Advance(0)
// reconciles at once, as after a change that a step reads from elsewhere.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	for c.settle(); d > 0; c.settle() {
		step := min(d, cmp.Or(c.requeue, lo.Ternary(c.err != nil, round, d)))
		c.Clock.Step(step)
		d -= step
	}
}

// EditNode changes the Node, including its status.
func (c *Cluster) EditNode(edit func(*corev1.Node)) {
	c.t.Helper()
	node := c.Node()
	if node == nil {
		c.t.Fatal("lifecycletest: there is no Node to edit")
		return
	}
	edit(node)
	nodeStatus := node.Status
	c.must(c.Client.Update(c.ctx, node))
	node.Status = nodeStatus
	c.must(c.Client.Status().Update(c.ctx, node))
	c.settle()
}

// Delete deletes the NodeClaim. Its Node is drained, and the deletion steps run.
func (c *Cluster) Delete() {
	c.t.Helper()
	c.mustBeRunning()
	c.must(c.Client.Delete(c.ctx, c.simulator.claim))
	c.settle()
}

// Claim returns the NodeClaim as it is stored, or nil once it is gone.
func (c *Cluster) Claim() *v1.NodeClaim {
	c.t.Helper()
	c.mustBeRunning()
	err := c.simulator.refresh(c.ctx)
	if apierrors.IsNotFound(err) {
		return nil
	}
	c.must(err)
	return c.simulator.claim.DeepCopy()
}

// Node returns the Node as it is stored, or nil if it has not joined or is gone.
func (c *Cluster) Node() *corev1.Node {
	c.t.Helper()
	c.mustBeRunning()
	node := &corev1.Node{}
	err := c.Client.Get(c.ctx, client.ObjectKey{Name: c.simulator.nodeName}, node)
	if apierrors.IsNotFound(err) {
		return nil
	}
	c.must(err)
	return node
}

// Instances returns the number of instances that the provider lists.
func (c *Cluster) Instances() int {
	c.t.Helper()
	c.mustBeRunning()
	instances, err := c.Provider.List(c.ctx)
	c.must(err)
	return len(instances)
}

// Err returns the error of the last reconcile, such as that of a failing step.
func (c *Cluster) Err() error {
	return c.err
}

// Events returns each distinct event that the controller has published, as "Reason: message".
func (c *Cluster) Events() []string {
	return lo.Uniq(c.events)
}

type eventLog []string

func (l *eventLog) Publish(published ...events.Event) {
	for _, e := range published {
		*l = append(*l, e.Reason+": "+e.Message)
	}
}

// Conditions maps the type of a condition to what is expected of it: its reason, or its status ("True", "False" or
// "Unknown"), or "" if it must be absent. A NodeClaim that is gone has no conditions.
type Conditions map[string]string

// Expect fails the test unless the NodeClaim's conditions match. Conditions that want does not name may be in any state.
func (c *Cluster) Expect(want Conditions) {
	c.t.Helper()
	claim := c.Claim()
	for _, conditionType := range slices.Sorted(maps.Keys(want)) {
		got := deadline.Condition(lo.CoalesceOrEmpty(claim, &v1.NodeClaim{}), conditionType)
		switch expected := want[conditionType]; {
		case expected == string(got.Status) || (expected != "" && expected == got.Reason):
		case claim == nil:
			c.t.Errorf("condition %s: want %s, but the NodeClaim is gone", conditionType, expected)
		default:
			c.t.Errorf("condition %s: want %s; %s", conditionType, cmp.Or(expected, "it absent"), describeState(claim, c.err))
		}
	}
}

// settle reconciles until two rounds in a row have changed nothing. A provider's answer can change without a write.
func (c *Cluster) settle() {
	c.t.Helper()
	for rounds, quiet := 0, 0; quiet < 2; rounds++ {
		claim := c.Claim()
		if claim == nil {
			c.requeue = 0
			return
		}
		if rounds == maxRounds {
			c.t.Fatalf("lifecycletest: the NodeClaim changes on every reconcile, which would overload an API server; %s", describeState(claim, c.err))
		}
		version := claim.ResourceVersion
		result, err := c.controller.Reconcile(c.ctx, claim)
		c.requeue, c.err = result.RequeueAfter, err
		if claim = c.Claim(); claim == nil {
			continue
		}
		acted, err := c.simulator.act(c.ctx)
		c.must(err)
		quiet = lo.Ternary(acted || claim.ResourceVersion != version, 0, quiet+1)
	}
}

func (c *Cluster) mustBeRunning() {
	c.t.Helper()
	if c.simulator == nil {
		c.t.Fatal("lifecycletest: call Run first")
	}
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal("lifecycletest: ", err)
	}
}
