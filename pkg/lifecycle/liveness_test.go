package lifecycle_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func (r *rig) stuckLaunching() *v1.NodeClaim {
	r.cloud.BeforeCreate = always(errInjected)
	claim := r.create(testenv.Claim())
	r.fail(claim)
	return claim
}

func (r *rig) stuckRegistering() *v1.NodeClaim {
	return r.launch(testenv.Claim())
}

func (r *rig) stuckInitializing() *v1.NodeClaim {
	claim, _ := r.register(testenv.Claim(cni))
	return claim
}

func TestDeadlines(t *testing.T) {
	for _, tc := range []struct {
		name     string
		timeouts lifecycle.Timeouts
		stuck    func(*rig) *v1.NodeClaim
		after    time.Duration
		reason   string
	}{
		{"launch, by default", lifecycle.Timeouts{}, (*rig).stuckLaunching, 5 * time.Minute, "launch_timeout"},
		{"launch, as set", lifecycle.Timeouts{Launch: time.Hour}, (*rig).stuckLaunching, time.Hour, "launch_timeout"},
		{"registration keeps its default beside a set launch", lifecycle.Timeouts{Launch: time.Minute}, (*rig).stuckRegistering, 15 * time.Minute, "registration_timeout"},
		{"registration, as set", lifecycle.Timeouts{Registration: time.Minute}, (*rig).stuckRegistering, time.Minute, "registration_timeout"},
		{"initialization, as set", lifecycle.Timeouts{Initialization: time.Hour}, (*rig).stuckInitializing, time.Hour, "initialization_timeout"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, lifecycle.WithTimeouts(tc.timeouts))
			claim := tc.stuck(r)

			r.clock.Step(tc.after - 2*time.Second)
			if result, err := r.try(claim); err == nil && (result.RequeueAfter <= 0 || result.RequeueAfter > 2*time.Second) {
				t.Errorf("two seconds before the deadline the requeue is %s", result.RequeueAfter)
			}
			expect.Equal(t, "deleted early", r.deleting(claim), false)

			r.clock.Step(2 * time.Second)
			_, _ = r.try(claim)
			expect.Equal(t, "deleted on time", r.deleting(claim), true)
			expect.Equal(t, "disruptions", r.metric("karpenter_nodeclaims_disrupted_total"), 1)
			expect.Equal(t, "disruptions by reason", r.metric("karpenter_nodeclaims_disrupted_total", tc.reason), 1)
		})
	}
}

func TestASlowLaunchLeavesTheWholeTimeToRegister(t *testing.T) {
	r := newRig(t)
	claim := r.create(testenv.Claim())
	r.clock.Step(4 * time.Minute)
	r.reconcile(claim)
	r.clock.Step(14 * time.Minute)
	r.reconcile(claim)
	expect.Equal(t, "deleting", r.deleting(claim), false)
}

func TestADeadlineHoldsWhileTheStatusCannotBeWritten(t *testing.T) {
	r := newRig(t)
	r.beforeWrite = r.failing("patch NodeClaim/status")
	claim := r.stuckLaunching()
	r.clock.Step(6 * time.Minute)
	r.fail(claim)
	expect.Equal(t, "deleting", r.deleting(claim), true)
}

func TestANegativeTimeoutIsRefused(t *testing.T) {
	r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Registration: -time.Minute}))
	_, err := r.try(r.create(testenv.Claim()))
	expect.ErrorHas(t, err, "negative")
	expect.Equal(t, "writes", r.writes, nil)

	controller := lifecycle.NewController(r.clock, r.kube, r.cloud, r.recorder, r.options...)
	expect.ErrorHas(t, controller.Register(t.Context(), testenv.NewManager(t, cluster.Config)), "negative")
}

func TestTheInitializationDeadlineSparesANodeInUse(t *testing.T) {
	podOf := func(apiVersion, kind string) func(*testing.T, *corev1.Node) {
		return func(t *testing.T, node *corev1.Node) {
			pod := testenv.Pod(node.Name)
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "owner", UID: "uid", Controller: new(true)}}
			cluster.Create(t, pod)
		}
	}
	for _, tc := range []struct {
		name     string
		timeout  time.Duration
		prepare  func(*testing.T, *corev1.Node)
		replaced bool
	}{
		{name: "there is none by default", prepare: func(*testing.T, *corev1.Node) {}},
		{name: "a workload spares it", timeout: time.Minute, prepare: podOf("apps/v1", "ReplicaSet")},
		{name: "a DaemonSet's pod does not", timeout: time.Minute, prepare: podOf("apps/v1", "DaemonSet"), replaced: true},
		{name: "having been initialized spares it", timeout: time.Minute, prepare: func(t *testing.T, node *corev1.Node) {
			testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Labels[v1.NodeInitializedLabelKey] = "true" })
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Initialization: tc.timeout}))
			claim, node := r.register(testenv.Claim(cni))
			tc.prepare(t, node)
			r.clock.Step(24 * time.Hour)
			r.reconcile(claim)
			expect.Equal(t, "replaced", r.deleting(claim), tc.replaced)
		})
	}
}

func TestReplacementsAreLimitedAcrossTheFleet(t *testing.T) {
	r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Initialization: time.Minute}))
	// Each is in a pool of its own, so no breaker opens. Every other one is in service, and has lost its Node.
	claims := lo.Times(12, func(i int) *v1.NodeClaim {
		r.pool = testenv.Pool()
		cluster.Create(t, r.pool)
		if i%2 == 0 {
			return r.stuckInitializing()
		}
		return r.bereaved()
	})
	for _, round := range []struct {
		wait    time.Duration
		restart bool
		deleted int
	}{{time.Hour, false, 5}, {30 * time.Second, false, 5}, {30 * time.Second, false, 6}, {0, true, 6}, {time.Minute, false, 7}} {
		if round.restart {
			r.restart()
		}
		r.clock.Step(round.wait)
		for _, claim := range claims {
			if !r.deleting(claim) {
				r.reconcile(claim)
			}
		}
		expect.Equal(t, "deleted", lo.CountBy(claims, r.deleting), round.deleted)
	}
}
