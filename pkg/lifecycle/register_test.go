package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// runController registers a controller with ctx on a plain manager, and starts that.
func runController(ctx context.Context, t *testing.T, mgr manager.Manager, cloud *testenv.Cloud, opts ...lifecycle.Option) {
	t.Helper()
	expect.NoError(t, lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), cloud, &testenv.Recorder{}, opts...).Register(ctx, mgr))
	testenv.StartManager(t, mgr)
}

// createAndJoin creates the claim, and its Node once a running controller has launched it.
func createAndJoin(t *testing.T, claim *v1.NodeClaim) *corev1.Node {
	t.Helper()
	cluster.Create(t, claim)
	node := testenv.Node(testenv.AwaitReason(t, &cluster, claim, launched, launched).Status.ProviderID, unregistered)
	cluster.Create(t, node)
	return node
}

func TestTheAgentsTaintRemovalInitializesAClaim(t *testing.T) {
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), &testenv.Cloud{})
	claim := testenv.Claim(corev1.Taint{Key: v1alpha1.AgentNotReadyTaintKey, Effect: corev1.TaintEffectNoSchedule})
	node := createAndJoin(t, claim)

	onNode := testenv.NewManager(t, cluster.Config)
	socket := filepath.Join(testenv.SocketDir(t), "cni.sock")
	remover := &agent.TaintRemover{Client: onNode.GetClient(), NodeName: node.Name, SocketPath: socket, Log: slog.New(slog.DiscardHandler)}
	expect.NoError(t, remover.SetupWithManager(onNode))
	testenv.StartManager(t, onNode)

	blocked := testenv.AwaitReason(t, &cluster, claim, initialized, "StartupTaintsExist")
	expect.Contains(t, testenv.Condition(blocked, initialized).Message, v1alpha1.AgentNotReadyTaintKey)

	stop, err := fleet.ServeSocket(socket)
	expect.NoError(t, err)
	defer stop()
	testenv.AwaitReason(t, &cluster, claim, "Ready", "Ready")
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), nil)
	expect.Equal(t, "label", current(t, node).Labels[v1.NodeInitializedLabelKey], "true")
}

func TestRegisterAcceptsIndexesThatExist(t *testing.T) {
	mgr := testenv.NewManager(t, cluster.Config)
	expect.NoError(t, mgr.GetFieldIndexer().IndexField(t.Context(), &corev1.Node{}, "spec.providerID", func(o client.Object) []string {
		node, _ := o.(*corev1.Node)
		return []string{node.Spec.ProviderID}
	}))
	runController(t.Context(), t, mgr, &testenv.Cloud{})
	claim := testenv.Claim()
	createAndJoin(t, claim)
	testenv.AwaitReason(t, &cluster, claim, initialized, initialized)
}

func TestOptionsGivenToRegisterReachReconciles(t *testing.T) {
	runController(options.ToContext(t.Context(), &options.Options{IgnoreDRARequests: false}), t, testenv.NewManager(t, cluster.Config), &testenv.Cloud{})
	claim := testenv.Claim()
	claim.Annotations = map[string]string{v1.DRADriversAnnotationKey: "gpu.io"}
	node := createAndJoin(t, claim)
	testenv.AwaitReason(t, &cluster, claim, initialized, "DRADriverPoolsNotPublished")
	cluster.Create(t, resourceSlice(node.Name, "gpu.io", 1, 1))
	testenv.AwaitReason(t, &cluster, claim, initialized, initialized)
}

func TestAnErrorWhoseTextVariesIsStillRetriedWithBackoff(t *testing.T) {
	var calls atomic.Int32
	cloud := &testenv.Cloud{BeforeCreate: func(*v1.NodeClaim) error { return fmt.Errorf("request %d failed", calls.Add(1)) }}
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), cloud, lifecycle.WithIdempotentCreate())
	start := time.Now()
	cluster.Create(t, testenv.Claim())
	testenv.Eventually(t, func() error {
		if n := calls.Load(); n < 3 {
			return fmt.Errorf("%d calls", n)
		}
		return nil
	})
	if took := time.Since(start); took < 2*time.Second {
		t.Errorf("three calls came within %s", took)
	}
}

func TestHeartbeatsOfAnInitializedNodeCostNoReconcile(t *testing.T) {
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), &testenv.Cloud{})
	settled, probe := testenv.Claim(), testenv.Claim(cni)
	settledNode, probeNode := createAndJoin(t, settled), createAndJoin(t, probe)
	testenv.AwaitReason(t, &cluster, settled, initialized, initialized)
	testenv.AwaitReason(t, &cluster, probe, initialized, "StartupTaintsExist")

	const heartbeats = 50
	before := testenv.Metric(t, "controller_runtime_reconcile_total", "nodeclaim.lifecycle")
	for beat := range heartbeats {
		testenv.EditStatus(t, &cluster, settledNode, func(n *corev1.Node) {
			n.Status.Conditions[0].LastHeartbeatTime = metav1.Unix(int64(beat+1), 0)
		})
	}
	// Node events arrive in order, so once this one has had its effect the heartbeats were seen.
	setTaints(t, probeNode)
	testenv.AwaitReason(t, &cluster, probe, initialized, initialized)
	if spent := testenv.Metric(t, "controller_runtime_reconcile_total", "nodeclaim.lifecycle") - before; spent > heartbeats/2 {
		t.Errorf("%v reconciles for %d heartbeats and one real change", spent, heartbeats)
	}
}

func TestAStartupTaintRemovedBeforeCreateReturnsIsNotPutBack(t *testing.T) {
	mgr, cloud := testenv.NewManager(t, cluster.Config), &testenv.Cloud{}
	booted, resume := make(chan struct{}), make(chan struct{})
	cloud.AfterCreate = func(*v1.NodeClaim) error { close(booted); <-resume; return nil }
	runController(t.Context(), t, mgr, cloud)
	claim := testenv.Claim(cni)
	cluster.Create(t, claim)
	<-booted

	// No reconcile sees the taint. Only the watch does.
	node := testenv.Node(cloud.Instances()[0].Status.ProviderID, unregistered, cni)
	cluster.Create(t, node)
	setTaints(t, node, unregistered)
	testenv.Eventually(t, func() error {
		cached := &corev1.Node{}
		if err := mgr.GetCache().Get(t.Context(), client.ObjectKeyFromObject(node), cached); err != nil || len(cached.Spec.Taints) > 1 {
			return fmt.Errorf("the cache has %v: %w", cached.Spec.Taints, err)
		}
		return nil
	})
	close(resume)
	testenv.AwaitReason(t, &cluster, claim, initialized, initialized)
}

func TestWatchesBringTheDeadlinesAbout(t *testing.T) {
	cloud, pool := &testenv.Cloud{}, testenv.Pool()
	cluster.Create(t, pool)
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), cloud)
	waiting, bereaved := testenv.InPool(testenv.Claim(), pool), testenv.InPool(testenv.Claim(), pool)
	cluster.Create(t, waiting)
	node := createAndJoin(t, bereaved)
	testenv.AwaitReason(t, &cluster, waiting, launched, launched)
	testenv.AwaitReason(t, &cluster, bereaved, initialized, initialized)

	cluster.ForceDelete(t, node)
	testenv.AwaitReason(t, &cluster, bereaved, v1alpha1.ConditionNodeMissing, "NodeNotFound")
	testenv.Edit(t, &cluster, pool, func(p *v1.NodePool) {
		p.Annotations = map[string]string{v1alpha1.RegistrationTimeoutAnnotation: "1s", v1alpha1.RejoinTimeoutAnnotation: "1s"}
	})
	start := time.Now()
	testenv.Eventually(t, func() error { return errors.Join(cluster.Gone(t, waiting), cluster.Gone(t, bereaved)) })
	expect.Equal(t, "instances", len(cloud.Instances()), 0)
	expect.Equal(t, "it did not wait for the next poll", time.Since(start) < 50*time.Second, true)
}

func TestTheInstanceOfAClaimStrippedOfItsFinalizerWhileItSettlesIsTerminated(t *testing.T) {
	cloud := &testenv.Cloud{Lag: 2 * time.Second, AfterCreate: always(errInjected)}
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), cloud)
	claim := testenv.Claim()
	cluster.Create(t, claim)
	testenv.AwaitReason(t, &cluster, claim, launched, "LaunchFailed")
	cluster.ForceDelete(t, claim)
	testenv.Eventually(t, func() error {
		if left := len(cloud.Instances()); left > 0 {
			return fmt.Errorf("%d instances", left)
		}
		return nil
	})
}

func TestAPoolWithoutCapacityDoesNotStarveAnother(t *testing.T) {
	const flood = 600
	isolated, noisy, quiet := testenv.Start(t, testenv.Options{}), testenv.Pool(), testenv.Pool()
	isolated.Create(t, noisy, quiet)
	for range flood {
		expect.NoError(t, isolated.Client.Create(t.Context(), testenv.InPool(testenv.Claim(), noisy)))
	}
	var refused atomic.Int32
	cloud := &testenv.Cloud{BeforeCreate: func(claim *v1.NodeClaim) error {
		if claim.Labels[v1.NodePoolLabelKey] == quiet.Name {
			return nil
		}
		refused.Add(1)
		return cloudprovider.NewInsufficientCapacityError(errInjected)
	}}
	// All writes queue at one rate limit, as they do in a real controller.
	limited := rest.CopyConfig(isolated.Config)
	limited.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(40, 10)
	runController(t.Context(), t, testenv.NewManager(t, limited), cloud)
	testenv.Eventually(t, func() error {
		if refused.Load() == 0 {
			return errors.New("the flood has not begun")
		}
		return nil
	})

	claim := testenv.InPool(testenv.Claim(), quiet)
	isolated.Create(t, claim)
	isolated.Create(t, testenv.Node(testenv.AwaitReason(t, isolated, claim, launched, launched).Status.ProviderID, unregistered))
	testenv.AwaitReason(t, isolated, claim, initialized, initialized)
	if n := refused.Load(); n >= flood {
		t.Errorf("the other pool's claim waited for all %d of the flood", n)
	}
}
