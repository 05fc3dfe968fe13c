package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var (
	cluster testenv.Env

	errInjected = errors.New("injected failure")

	unregistered = v1.UnregisteredNoExecuteTaint
	cni          = corev1.Taint{Key: "example.com/cni", Effect: corev1.TaintEffectNoSchedule}
	csi          = corev1.Taint{Key: "example.com/csi", Value: "ebs", Effect: corev1.TaintEffectNoExecute}
	notReady     = corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
)

const (
	launched    = v1.ConditionTypeLaunched
	registered  = v1.ConditionTypeRegistered
	initialized = v1.ConditionTypeInitialized
)

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// sleeplessClock fails the test if anything sleeps on it.
type sleeplessClock struct {
	*clocktesting.FakeClock
	t *testing.T
}

func (c sleeplessClock) Sleep(d time.Duration) {
	c.t.Errorf("slept for %s", d)
}

// rig calls a controller by hand against the real API server, on a bare context.
type rig struct {
	t        *testing.T
	clock    sleeplessClock
	cloud    *testenv.Cloud
	recorder *testenv.Recorder
	kube     client.Client
	options  []lifecycle.Option
	subject  reconcile.ObjectReconciler[*v1.NodeClaim]
	pool     *v1.NodePool

	// writes lists the controller's successful writes, such as "patch NodeClaim/status".
	writes []string
	// beforeWrite may act as another writer, or fail the write. afterWrite may lose its reply.
	beforeWrite, afterWrite func(write string) error
	// staleNodes, if set, is what every list of Nodes returns.
	staleNodes []corev1.Node
}

func newRig(t *testing.T, options ...lifecycle.Option) *rig {
	r := &rig{
		t: t, cloud: &testenv.Cloud{}, recorder: &testenv.Recorder{}, options: options, pool: testenv.Pool(),
		clock: sleeplessClock{clocktesting.NewFakeClock(time.Now()), t},
	}
	r.cloud.Clock = r.clock
	r.kube = interceptor.NewClient(cluster.Client, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			return r.write("patch "+kind(o), func() error { return c.Patch(ctx, o, p, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, sub string, o client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
			return r.write("patch "+kind(o)+"/"+sub, func() error { return c.SubResource(sub).Patch(ctx, o, p, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return r.write("delete "+kind(o), func() error { return c.Delete(ctx, o, opts...) })
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if nodes, ok := list.(*corev1.NodeList); ok && r.staleNodes != nil {
				nodes.Items = r.staleNodes
				return nil
			}
			return c.List(ctx, list, opts...)
		},
	})
	cluster.Create(t, r.pool)
	r.restart()
	return r
}

func kind(o client.Object) string {
	_, name, _ := strings.Cut(fmt.Sprintf("%T", o), ".")
	return name
}

func (r *rig) write(name string, do func() error) error {
	if r.beforeWrite != nil {
		if err := r.beforeWrite(name); err != nil {
			return err
		}
	}
	if err := do(); err != nil {
		return err
	}
	r.writes = append(r.writes, name)
	if r.afterWrite != nil {
		return r.afterWrite(name)
	}
	return nil
}

// failing is a beforeWrite that fails every write of one kind. The test fails if no such write is made.
func (r *rig) failing(target string) func(string) error {
	fired := r.mustFire("a write " + target)
	return func(write string) error {
		if write == target {
			*fired = true
			return errInjected
		}
		return nil
	}
}

// once is a beforeWrite that acts just before the first write of one kind.
// The test fails if no such write is made.
func (r *rig) once(target string, act func()) func(string) error {
	fired := r.mustFire("a write " + target)
	return func(write string) error {
		if write == target && !*fired {
			*fired = true
			act()
		}
		return nil
	}
}

// mustFire returns a flag for an injected fault to set. The test fails if the flag is still
// unset at its end, since it would then have passed without meeting the fault.
func (r *rig) mustFire(trigger string) *bool {
	fired := false
	r.t.Cleanup(func() {
		if !fired {
			r.t.Errorf("the injected fault never fired: it waited for %s", trigger)
		}
	})
	return &fired
}

// restart replaces the controller with one that remembers nothing.
func (r *rig) restart() {
	r.subject = lifecycle.NewController(r.clock, r.kube, r.cloud, r.recorder, r.options...)
}

// create stores the claim as one of the rig's pool.
func (r *rig) create(claim *v1.NodeClaim) *v1.NodeClaim {
	cluster.Create(r.t, testenv.InPool(claim, r.pool))
	// The API server stamps the claim by the real clock.
	if now := time.Now(); now.After(r.clock.Now()) {
		r.clock.SetTime(now)
	}
	return claim
}

// try reconciles the claim as it is now.
func (r *rig) try(claim *v1.NodeClaim) (reconcile.Result, error) {
	r.t.Helper()
	return r.subject.Reconcile(r.t.Context(), current(r.t, claim))
}

// reconcile is try for a call that must succeed.
func (r *rig) reconcile(claim *v1.NodeClaim) reconcile.Result {
	r.t.Helper()
	result, err := r.try(claim)
	expect.NoError(r.t, err)
	return result
}

// fail is try for a call that must fail with the injected error.
func (r *rig) fail(claim *v1.NodeClaim) {
	r.t.Helper()
	_, err := r.try(claim)
	expect.ErrorHas(r.t, err, errInjected.Error())
}

// until reconciles through errors, five seconds apart, until done. It returns the time that took.
func (r *rig) until(claim *v1.NodeClaim, done func() bool) time.Duration {
	r.t.Helper()
	start := r.clock.Now()
	for round := 0; !done(); round++ {
		if round == 20 {
			r.t.Fatalf("stuck at %v", current(r.t, claim).Status.Conditions)
		}
		if round > 0 {
			r.clock.Step(5 * time.Second)
		}
		_, _ = r.try(claim)
	}
	return r.clock.Since(start)
}

func (r *rig) untilTrue(claim *v1.NodeClaim, stage string) time.Duration {
	r.t.Helper()
	return r.until(claim, func() bool { return current(r.t, claim).StatusConditions().IsTrue(stage) })
}

func (r *rig) untilGone(claim *v1.NodeClaim) {
	r.t.Helper()
	r.until(claim, func() bool { return cluster.Gone(r.t, claim) == nil })
}

// launch creates the claim, and returns it launched.
func (r *rig) launch(claim *v1.NodeClaim) *v1.NodeClaim {
	r.t.Helper()
	r.reconcile(r.create(claim))
	return current(r.t, claim)
}

// join creates a Ready Node for the launched claim, as its kubelet would.
func (r *rig) join(claim *v1.NodeClaim, taints ...corev1.Taint) *corev1.Node {
	r.t.Helper()
	node := testenv.Node(current(r.t, claim).Status.ProviderID, append(taints, unregistered)...)
	cluster.Create(r.t, node)
	return node
}

// register creates the claim and its Node, and returns both after registration.
func (r *rig) register(claim *v1.NodeClaim) (*v1.NodeClaim, *corev1.Node) {
	r.t.Helper()
	node := r.join(r.launch(claim))
	r.reconcile(claim)
	return current(r.t, claim), current(r.t, node)
}

func (r *rig) delete(object client.Object) {
	r.t.Helper()
	expect.NoError(r.t, cluster.Client.Delete(r.t.Context(), object))
}

// expect checks a condition's reason, and returns its message. A True condition's reason is its type.
func (r *rig) expect(claim *v1.NodeClaim, conditionType, reason string) string {
	r.t.Helper()
	condition := testenv.Condition(current(r.t, claim), conditionType)
	expect.Equal(r.t, fmt.Sprintf("reason of %s (%s)", conditionType, condition.Message), condition.Reason, reason)
	expect.Equal(r.t, conditionType+" is True", condition.Status == metav1.ConditionTrue, reason == conditionType)
	return condition.Message
}

func (r *rig) deleting(claim *v1.NodeClaim) bool {
	r.t.Helper()
	return !current(r.t, claim).DeletionTimestamp.IsZero()
}

// metric reads the rig's pool's share of a metric.
func (r *rig) metric(name string, labelValues ...string) float64 {
	r.t.Helper()
	return testenv.Metric(r.t, name, append(labelValues, r.pool.Name)...)
}

func current[T client.Object](t *testing.T, object T) T {
	t.Helper()
	return testenv.Current(t, &cluster, object)
}

func setTaints(t *testing.T, node *corev1.Node, taints ...corev1.Taint) {
	t.Helper()
	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Spec.Taints = taints })
}

func always(err error) func(*v1.NodeClaim) error {
	return func(*v1.NodeClaim) error { return err }
}
