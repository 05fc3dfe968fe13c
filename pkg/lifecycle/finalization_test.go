package lifecycle_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestFinalizationDrainsThenTerminatesThenReleases(t *testing.T) {
	r := newRig(t)
	claim, node := r.register(testenv.Claim())
	r.delete(claim)

	r.reconcile(claim)
	r.reconcile(claim)
	expect.Equal(t, "the node is being deleted", current(t, node).DeletionTimestamp.IsZero(), false)
	expect.Equal(t, "instances while it drains", len(r.cloud.Instances()), 1)

	cluster.ForceDelete(t, node)
	r.cloud.BeforeDelete = always(errInjected)
	r.fail(claim)
	r.cloud.BeforeDelete = nil
	expect.Equal(t, "poll", r.reconcile(claim).RequeueAfter, 5*time.Second)
	r.expect(claim, v1.ConditionTypeInstanceTerminating, v1.ConditionTypeInstanceTerminating)

	r.reconcile(claim)
	expect.NoError(t, cluster.Gone(t, claim))
	expect.Equal(t, "instances", len(r.cloud.Instances()), 0)
	expect.Equal(t, "terminated", r.metric("karpenter_nodeclaims_terminated_total", "spot", "zone-a"), 1)
	expect.Equal(t, "claim durations", r.metric("karpenter_nodeclaims_termination_duration_seconds"), 1)
	expect.Equal(t, "instance durations", r.metric("karpenter_nodeclaims_instance_termination_duration_seconds"), 1)
}

func TestTerminationGracePeriod(t *testing.T) {
	const key = v1.NodeClaimTerminationTimestampAnnotationKey
	hour := &metav1.Duration{Duration: time.Hour}
	for _, tc := range []struct {
		name        string
		grace       *metav1.Duration
		annotations map[string]string
		stamped     bool
	}{
		{name: "without one the drain has no end"},
		{name: "it counts from the deletion", grace: hour, stamped: true},
		{name: "an end that is set already stands", grace: hour, annotations: map[string]string{key: "2020-01-01T00:00:00Z"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := testenv.Claim()
			claim.Spec.TerminationGracePeriod, claim.Annotations = tc.grace, tc.annotations
			r.register(claim)
			r.delete(claim)
			r.reconcile(claim)
			r.reconcile(claim)

			claim = current(t, claim)
			want, events := tc.annotations[key], 0
			if tc.stamped {
				want, events = claim.DeletionTimestamp.Add(time.Hour).UTC().Format(time.RFC3339), 1
			}
			expect.Equal(t, "end", claim.Annotations[key], want)
			expect.Equal(t, "events", len(r.recorder.Messages("TerminationGracePeriodExpiring")), events)
		})
	}
}

func TestFinalizationDrainsOnlyNodesThatMayRunPods(t *testing.T) {
	for _, tc := range []struct {
		name    string
		opened  bool
		drained bool
	}{
		{name: "a node that never registered is left alone"},
		{name: "one that opened just before a crash is drained", opened: true, drained: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := r.launch(testenv.Claim())
			node := r.join(claim)
			if tc.opened {
				r.beforeWrite = r.failing("patch NodeClaim/status")
				r.fail(claim)
				r.beforeWrite = nil
				r.restart()
			}
			r.delete(claim)
			r.reconcile(claim)
			expect.Equal(t, "drained", !current(t, node).DeletionTimestamp.IsZero(), tc.drained)
			expect.Equal(t, "the instance waits for the drain", len(r.cloud.Instances()) == 1, tc.drained)
		})
	}
}

func TestFinalizationLeavesOtherFinalizers(t *testing.T) {
	r := newRig(t)
	claim := testenv.Claim()
	claim.Finalizers = []string{"example.com/first", "example.com/second"}
	r.delete(r.launch(claim))
	r.reconcile(claim)
	r.beforeWrite = r.once("patch NodeClaim", func() {
		testenv.Edit(t, &cluster, claim, func(c *v1.NodeClaim) { c.Finalizers = c.Finalizers[1:] })
	})
	r.reconcile(claim)
	expect.Equal(t, "finalizers", current(t, claim).Finalizers, []string{"example.com/second"})
	expect.Equal(t, "terminated", r.metric("karpenter_nodeclaims_terminated_total"), 1)
}

func TestDeletionWaitsWhileTheProviderCannotSayWhetherThereIsAnInstance(t *testing.T) {
	r := newRig(t)
	claim := r.stuckLaunching()
	r.cloud.BeforeList = func() error { return errInjected }
	r.delete(claim)
	r.fail(claim)
	expect.Equal(t, "finalizers", current(t, claim).Finalizers, []string{v1.TerminationFinalizer})
}

func TestTheInstanceOfAClaimThatVanishesDuringCreateIsTerminated(t *testing.T) {
	r := newRig(t)
	r.cloud.AfterCreate = func(claim *v1.NodeClaim) error {
		cluster.ForceDelete(t, claim)
		return nil
	}
	r.reconcile(r.create(testenv.Claim()))
	expect.Equal(t, "launches and instances", []int{r.cloud.Launches(), len(r.cloud.Instances())}, []int{1, 0})
}

func TestADeletionSaysWhatItWaitsForAndSinceWhen(t *testing.T) {
	r := newRig(t)
	claim := testenv.Claim()
	claim.Finalizers = []string{"example.com/backup"}
	claim, node := r.register(claim)
	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Finalizers = append(n.Finalizers, "example.com/storage") })
	r.delete(claim)

	for _, stage := range []struct {
		prepare         func()
		reason, message string
	}{
		{func() {}, "NodeTerminating", "example.com/storage"},
		{func() {
			// Karpenter's node termination has drained the Node, and its own Delete has failed.
			r.cloud.BeforeDelete = always(errInjected)
			testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) {
				c.StatusConditions().SetTrue(v1.ConditionTypeDrained)
				c.StatusConditions().SetTrue(v1.ConditionTypeVolumesDetached)
			})
		}, "ProviderError", errInjected.Error()},
		{func() { cluster.ForceDelete(t, node); r.cloud.BeforeDelete = nil }, "InstanceTerminating", "provider test"},
		{func() { r.cloud.BeforeDelete = always(errInjected) }, "ProviderError", errInjected.Error()},
		{func() { r.cloud.BeforeDelete = nil }, "ForeignFinalizer", "[example.com/backup]"},
	} {
		stage.prepare()
		r.clock.Step(time.Minute)
		since := r.clock.Now().Unix()
		// The instance goes with the first Delete, so that stage lasts one call.
		for range map[bool]int{true: 1, false: 2}[stage.reason == "InstanceTerminating"] {
			_, _ = r.try(claim)
			r.clock.Step(time.Minute)
			r.restart()
		}
		waiting := testenv.Condition(current(t, claim), v1alpha1.ConditionDeletionWaiting)
		expect.Equal(t, "reason", waiting.Reason, stage.reason)
		expect.Contains(t, waiting.Message, stage.message)
		expect.Equal(t, "since", waiting.LastTransitionTime.Unix(), since)
	}
}

func TestANodeThatNeverRegisteredIsLeftToTheGarbageCollector(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim())
	r.delete(claim)
	node := r.join(claim)
	r.untilGone(claim)
	node = current(t, node)
	expect.Equal(t, "owner", node.OwnerReferences[0].UID, claim.UID)
	expect.Equal(t, "finalizers", node.Finalizers, nil)
}
