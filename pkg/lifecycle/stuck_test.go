package lifecycle_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func (r *rig) annotatePool(key, value string) {
	testenv.Edit(r.t, &cluster, r.pool, func(p *v1.NodePool) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) })
}

// bereaved returns an initialized claim whose Node was force-deleted.
func (r *rig) bereaved() *v1.NodeClaim {
	claim, node := r.register(testenv.Claim())
	cluster.ForceDelete(r.t, node)
	r.reconcile(claim)
	return claim
}

// expectDeletionAfter checks that the claim outlives all but the last two seconds of the wait.
func (r *rig) expectDeletionAfter(claim *v1.NodeClaim, wait time.Duration) {
	r.t.Helper()
	for _, step := range []time.Duration{wait - 2*time.Second, 2 * time.Second} {
		expect.Equal(r.t, "deleted early", r.deleting(claim), false)
		r.clock.Step(step)
		_, _ = r.try(claim)
	}
	expect.Equal(r.t, "deleted on time", r.deleting(claim), true)
}

func TestAnnotationsSetDeadlines(t *testing.T) {
	const registration = v1alpha1.RegistrationTimeoutAnnotation
	for _, tc := range []struct {
		name        string
		stuck       func(*rig) *v1.NodeClaim
		key         string
		pool, claim string
		after       time.Duration
		malformed   string
	}{
		{name: "a pool that needs twenty minutes", stuck: (*rig).stuckRegistering, key: registration, pool: "20m", after: 20 * time.Minute},
		{name: "a pool that gets five", stuck: (*rig).stuckRegistering, key: registration, pool: " 5m\n", after: 5 * time.Minute},
		{name: "the claim's beats the pool's", stuck: (*rig).stuckRegistering, key: registration, pool: "5m", claim: "1h", after: time.Hour},
		{name: "launch", stuck: (*rig).stuckLaunching, key: v1alpha1.LaunchTimeoutAnnotation, pool: "90s", after: 90 * time.Second},
		{name: "initialization, which is off otherwise", stuck: (*rig).stuckInitializing, key: v1alpha1.InitializationTimeoutAnnotation, pool: "1h", after: time.Hour},
		{name: "rejoining", stuck: (*rig).bereaved, key: v1alpha1.RejoinTimeoutAnnotation, claim: "1h", after: time.Hour},
		{name: "a number without a unit", stuck: (*rig).stuckRegistering, key: registration, pool: "20", after: 15 * time.Minute, malformed: `"20"`},
		{name: "zero", stuck: (*rig).stuckRegistering, key: registration, pool: "0s", after: 15 * time.Minute, malformed: `"0s"`},
		{name: "no registration deadline at all", stuck: (*rig).stuckRegistering, key: registration, pool: "Never", after: 15 * time.Minute, malformed: `"Never"`},
		{name: "a malformed claim gets its pool's", stuck: (*rig).stuckRegistering, key: registration, pool: "20m", claim: "-1m", after: 20 * time.Minute, malformed: `"-1m"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			if tc.pool != "" {
				r.annotatePool(tc.key, tc.pool)
			}
			claim := tc.stuck(r)
			if tc.claim != "" {
				testenv.Edit(t, &cluster, claim, func(c *v1.NodeClaim) { metav1.SetMetaDataAnnotation(&c.ObjectMeta, tc.key, tc.claim) })
			}
			r.expectDeletionAfter(claim, tc.after)

			warnings := r.recorder.Messages("InvalidTimeout")
			expect.Equal(t, "warned", len(warnings) > 0, tc.malformed != "")
			if tc.malformed != "" {
				expect.Contains(t, warnings[0], tc.key, tc.malformed)
			}
		})
	}
}

func TestNeverTurnsReplacementOff(t *testing.T) {
	for key, stuck := range map[string]func(*rig) *v1.NodeClaim{
		v1alpha1.InitializationTimeoutAnnotation: (*rig).stuckInitializing,
		v1alpha1.RejoinTimeoutAnnotation:         (*rig).bereaved,
	} {
		t.Run(key, func(t *testing.T) {
			r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Initialization: time.Minute}))
			r.annotatePool(key, "Never")
			claim := stuck(r)
			r.clock.Step(24 * time.Hour)
			r.reconcile(claim)
			expect.Equal(t, "deleting", r.deleting(claim), false)
		})
	}
}

func TestAStuckNodeIsNamedAndThenReplaced(t *testing.T) {
	gpu := testenv.Claim()
	gpu.Spec.Resources.Requests = resources("a.io/gpu=1")
	for _, tc := range []struct {
		claim           *v1.NodeClaim
		reason, blocker string
	}{
		{testenv.Claim(cni), "StartupTaintsExist", cni.Key},
		{gpu, "ResourceNotRegistered", "a.io/gpu"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Initialization: 30 * time.Minute}))
			claim, _ := r.register(tc.claim)
			r.clock.Step(10 * time.Minute)
			r.reconcile(claim)
			expect.Contains(t, r.recorder.Messages("NodeStuck")[0], "not Initialized after 10m", tc.blocker)
			expect.Equal(t, "stuck", r.metric("slipway_nodeclaims_stuck", tc.reason), 1)

			r.expectDeletionAfter(claim, 20*time.Minute)
			expect.Contains(t, r.recorder.Messages("NodeReplaced")[0], "initialization_timeout", tc.blocker)
			r.reconcile(claim)
			expect.Equal(t, "stuck after the deletion", r.metric("slipway_nodeclaims_stuck"), 0)
		})
	}
}

func TestAStuckNodeIsReportedWithReplacementOffUntilItRecovers(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim(cni))
	wait := func(d time.Duration) float64 {
		r.clock.Step(d)
		r.reconcile(claim)
		return r.metric("slipway_nodeclaims_stuck")
	}
	expect.Equal(t, "before ten minutes", wait(9*time.Minute), 0)
	expect.Equal(t, "not registered", wait(time.Minute), 1)
	node := r.join(claim)
	expect.Equal(t, "the next stage starts anew", wait(0), 0)
	expect.Equal(t, "it asks to be woken for the warning", r.reconcile(claim).RequeueAfter.Round(time.Minute), 10*time.Minute)
	expect.Equal(t, "not initialized", []float64{wait(10 * time.Minute), wait(time.Hour)}, []float64{1, 1})
	setTaints(t, node)
	expect.Equal(t, "recovered", wait(0), 0)
}

func TestStrictResources(t *testing.T) {
	for _, tc := range []struct {
		name        string
		options     []lifecycle.Option
		allocatable corev1.ResourceList
		reason      string
		message     string
	}{
		{"by default seven of eight will do", nil, resources("a.io/gpu=7", "cpu=4"), initialized, ""},
		{"strictly they will not", []lifecycle.Option{lifecycle.WithStrictResources()}, resources("a.io/gpu=7", "cpu=4"), "ResourceNotRegistered", "a.io/gpu has 7 of 8"},
		{"less CPU than estimated is no reason to wait", []lifecycle.Option{lifecycle.WithStrictResources()}, resources("a.io/gpu=8", "cpu=3900m"), initialized, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, tc.options...)
			claim := testenv.Claim()
			claim.Spec.Resources.Requests = resources("a.io/gpu=8", "cpu=4")
			claim, node := r.register(claim)
			testenv.EditStatus(t, &cluster, node, func(n *corev1.Node) { n.Status.Allocatable = tc.allocatable })
			r.reconcile(claim)
			expect.Contains(t, r.expect(claim, initialized, tc.reason), tc.message)
		})
	}
}

func TestAnInstanceThatDiesBeforeItJoinsFailsItsClaimEarly(t *testing.T) {
	for _, tc := range []struct {
		name  string
		spoil func(*rig, *v1.NodeClaim)
		lost  bool
	}{
		{"it died", func(r *rig, claim *v1.NodeClaim) { r.cloud.Kill(claim.Status.ProviderID) }, true},
		{"it is only slow to show and to boot", func(*rig, *v1.NodeClaim) {}, false},
		{"the provider does not answer", func(r *rig, claim *v1.NodeClaim) {
			r.cloud.Kill(claim.Status.ProviderID)
			r.cloud.BeforeList = func() error { return errInjected }
		}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			r.cloud.Lag = 50 * time.Second
			claim := r.launch(testenv.Claim())
			tc.spoil(r, claim)
			for range 4 {
				if r.clock.Step(25 * time.Second); !r.deleting(claim) {
					r.reconcile(claim)
				}
			}
			expect.Equal(t, "deleting", r.deleting(claim), tc.lost)
			if tc.lost {
				expect.Contains(t, r.expect(claim, registered, "InstanceLost"), claim.Status.ProviderID)
				expect.Equal(t, "disruptions", r.metric("karpenter_nodeclaims_disrupted_total", "instance_lost"), 1)
				expect.Equal(t, "events", len(r.recorder.Messages("InstanceLost")), 1)
			}
		})
	}
}

func TestAClaimWhoseNodeVanishedIsTerminatedAfterAGracePeriod(t *testing.T) {
	r := newRig(t)
	claim := r.bereaved()
	expect.Contains(t, testenv.Condition(current(t, claim), v1alpha1.ConditionNodeMissing).Message, claim.Status.NodeName)
	r.clock.Step(3 * time.Minute)
	r.restart()
	r.expectDeletionAfter(claim, 2*time.Minute)
	r.untilGone(claim)
	expect.Equal(t, "instances", len(r.cloud.Instances()), 0)
	expect.Equal(t, "disruptions", r.metric("karpenter_nodeclaims_disrupted_total", "node_missing"), 1)
}

func TestANodeThatRejoinsInTimeIsPutBackInService(t *testing.T) {
	r := newRig(t)
	claim, node := r.register(testenv.Claim(cni, csi))
	setTaints(t, node)
	r.reconcile(claim)
	cluster.ForceDelete(t, node)
	r.reconcile(claim)

	r.clock.Step(4 * time.Minute)
	node = r.join(claim, cni)
	r.reconcile(claim)
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), []string{cni.Key})
	expect.Equal(t, "labelled while tainted", current(t, node).Labels[v1.NodeInitializedLabelKey], "")

	setTaints(t, node)
	r.clock.Step(time.Hour)
	r.reconcile(claim)
	claim, node = current(t, claim), current(t, node)
	expect.Equal(t, "deleting", r.deleting(claim), false)
	expect.Equal(t, "missing", testenv.Condition(claim, v1alpha1.ConditionNodeMissing).Reason, "")
	expect.Equal(t, "nodeName", claim.Status.NodeName, node.Name)
	expect.Equal(t, "labels", []string{node.Labels[v1.NodeInitializedLabelKey], node.Labels[v1.NodePoolLabelKey]}, []string{"true", r.pool.Name})
	expect.Equal(t, "finalizers", node.Finalizers, []string{v1.TerminationFinalizer})
}

func TestARebootIsWaitedOutAndNeverTimesOut(t *testing.T) {
	r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Initialization: time.Minute}))
	claim, node := r.register(testenv.Claim())
	// This is what the reboot controller of Karpenter v1.15 does.
	testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) {
		c.StatusConditions().SetTrue("Rebooting")
		c.StatusConditions().SetUnknownWithReason(initialized, "Rebooting", "")
	})
	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { delete(n.Labels, v1.NodeInitializedLabelKey) })
	r.clock.Step(time.Hour)
	r.reconcile(claim)
	r.expect(claim, initialized, "Rebooting")
	expect.Equal(t, "label", current(t, node).Labels[v1.NodeInitializedLabelKey], "")

	setTaints(t, node, notReady)
	testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.StatusConditions().SetFalse("Rebooting", "Done", "") })
	r.reconcile(claim)
	expect.Equal(t, "deleting", r.deleting(claim), false)
	setTaints(t, node)
	r.reconcile(claim)
	r.expect(claim, initialized, initialized)
}

func TestMetricsFollowAClaimThroughItsStages(t *testing.T) {
	r := newRig(t)
	claim := r.create(testenv.Claim(cni))
	expectWaiting := func(stage, reason string, passed int) {
		t.Helper()
		const waiting = "slipway_nodeclaims_waiting"
		expect.Equal(t, "waiting for "+stage+", and in all", []float64{r.metric(waiting, stage, reason), r.metric(waiting)}, []float64{1, 1})
		expect.Equal(t, "stages timed", r.metric("slipway_nodeclaims_stage_duration_seconds"), float64(passed))
	}
	r.cloud.BeforeCreate = always(cloudprovider.NewCreateError(errInjected, "QuotaExceeded", ""))
	r.fail(claim)
	r.fail(claim)
	expectWaiting(launched, "QuotaExceeded", 0)
	expect.Equal(t, "only the call counts as an error", r.metric("slipway_nodeclaims_launch_errors_total", "QuotaExceeded"), 1)

	r.cloud.BeforeCreate = nil
	r.untilTrue(claim, launched)
	expectWaiting(v1.ConditionTypeRegistered, "NodeNotFound", 1)
	node := r.join(current(t, claim))
	r.reconcile(claim)
	expectWaiting(v1.ConditionTypeInitialized, "StartupTaintsExist", 2)

	r.clock.Step(100 * time.Second)
	setTaints(t, node)
	r.reconcile(claim)
	expect.Equal(t, "waiting at the end", r.metric("slipway_nodeclaims_waiting"), 0)
	took := testenv.HistogramSum(t, "slipway_nodeclaims_stage_duration_seconds", r.pool.Name, v1.ConditionTypeInitialized)
	expect.Equal(t, "whole seconds to initialize", int(took), 100)
}
