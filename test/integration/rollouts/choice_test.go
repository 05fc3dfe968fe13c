package rollouts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-sh/slipway/internal/maintenance/filereport"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestNodesThatCanDrainNowComeFirstAndBlockedOnesArePassedOver(t *testing.T) {
	r := newRig(t, "a b c")
	blocking := cluster.RunPod(t, "a", withEmptyDir)
	job := cluster.RunPod(t, "b", asProtectedJob)
	r.start()
	expect.Contains(t, r.expect("Progressing, done 0; cordoned c; Queued b; WouldBlock a").Waits[1].Message, blocking.Name, "set drain.deleteEmptyDirData")
	r.boot("c")
	r.expect("Progressing, done 1; cordoned b; WouldBlock a")
	cluster.ForceDelete(t, job)
	r.settle()
	r.boot("b")
	r.expect("Waiting, done 2; WouldBlock a")

	r.policy(v1alpha1.MaintenancePolicySpec{Drain: v1alpha1.DrainSettings{DeleteEmptyDirData: new(true)}})
	r.expect("Progressing, done 2; cordoned a")
}

func TestWhatBlocksForGood(t *testing.T) {
	protect := func(t *testing.T, expected int32) {
		budget := cluster.Protect(t, cluster.RunPod(t, "a"), 0)
		testenv.EditStatus(t, &cluster, budget, func(b *policyv1.PodDisruptionBudget) { b.Status.ExpectedPods = expected })
	}
	const passedOver, taken = "Waiting, done 0; WouldBlock a", "Progressing, done 0; cordoned a"
	for _, tc := range []struct {
		name    string
		prepare func(*testing.T, *v1alpha1.NodeRolloutSpec)
		want    string
	}{
		{"a budget that needs all its pods does", func(t *testing.T, _ *v1alpha1.NodeRolloutSpec) { protect(t, 1) }, passedOver},
		{"one that waits for another pod does not", func(t *testing.T, _ *v1alpha1.NodeRolloutSpec) { protect(t, 2) }, taken},
		{"nothing does with a deadline that forces", func(t *testing.T, s *v1alpha1.NodeRolloutSpec) {
			protect(t, 1)
			s.Deadline = &v1alpha1.DrainDeadline{After: metav1.Duration{Duration: time.Hour}, Then: v1alpha1.DeadlineForce}
		}, taken},
		{"a pod with no controller does", func(t *testing.T, _ *v1alpha1.NodeRolloutSpec) {
			cluster.RunPod(t, "a", func(p *corev1.Pod) { p.OwnerReferences = nil })
		}, passedOver},
		{"the controller's only place does", func(t *testing.T, _ *v1alpha1.NodeRolloutSpec) {
			cluster.RunPod(t, "a", func(p *corev1.Pod) {
				p.Labels = map[string]string{"app.kubernetes.io/name": "slipway", "app.kubernetes.io/component": "controller"}
			})
		}, passedOver},
		{"having no claim to replace does", func(_ *testing.T, s *v1alpha1.NodeRolloutSpec) { s.Action = v1alpha1.ActionReplace }, passedOver},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, "a")
			r.start(func(s *v1alpha1.NodeRolloutSpec) { tc.prepare(t, s) })
			r.expect(tc.want)
		})
	}
}

func TestANodeThatCanDrainIsFoundBehindManyThatCannot(t *testing.T) {
	blocked := lo.Times(45, func(i int) string { return fmt.Sprintf("a%02d", i) })
	r := newRig(t, strings.Join(blocked, " ")+" z")
	for _, name := range blocked {
		cluster.RunPod(t, name, withEmptyDir)
	}
	r.start()
	expect.Equal(t, "waiting", r.expect("Progressing, done 0; cordoned z; WouldBlock a00 a01 a02 a03 a04").Waiting, 45)
}

func TestBusyNodesWaitAndTheControlPlaneComesLast(t *testing.T) {
	r := newRig(t, "a b c d e")
	testenv.Edit(t, &cluster, node("a"), func(n *corev1.Node) { n.Labels["node-role.kubernetes.io/control-plane"] = "" })
	testenv.Edit(t, &cluster, node("b"), func(n *corev1.Node) { n.Spec.Unschedulable = true })
	cluster.SetReady(t, node("c"), corev1.ConditionUnknown)
	byHand := testenv.Maintenance("d")
	cluster.Create(t, byHand)
	r.start()
	r.expect("Progressing, done 0; cordoned b d e; NodeBusy b c d; Queued a")
	r.boot("e")
	expect.NoError(t, cluster.Client.Delete(t.Context(), byHand))
	r.expect("Progressing, done 1; cordoned b d; NodeBusy b c; Queued a")
}

func TestAGroupAtItsLimitDoesNotHoldUpTheOthers(t *testing.T) {
	r := newRig(t, "a b down")
	r.policy(v1alpha1.MaintenancePolicySpec{NodeSelector: only("a", "down"), MaxUnavailable: new(intstr.FromInt(1))})
	cluster.SetReady(t, node("down"), corev1.ConditionUnknown)
	r.start(func(s *v1alpha1.NodeRolloutSpec) { s.NodeSelector = only("a", "b") })
	r.expect("Progressing, done 0; cordoned b; Queued a")
	r.boot("b")
	expect.Contains(t, r.expect("Waiting, done 1; PolicyLimit a").Waits[0].Message, "down for other reasons than maintenance: down")
}

func TestARequestThatIsQueuedInAFullGroupGivesUpItsPlace(t *testing.T) {
	r := newRig(t, "a b down x y z")
	r.policy(v1alpha1.MaintenancePolicySpec{NodeSelector: only("a", "down", "x", "y", "z"), MaxUnavailable: new(intstr.FromInt(1))})
	for _, name := range []string{"x", "y", "z"} {
		cluster.Create(t, testenv.Maintenance(name))
	}
	r.start(func(s *v1alpha1.NodeRolloutSpec) { s.NodeSelector = only("a", "b") })
	r.run(r.rollouts, r.rollout)
	cluster.SetReady(t, node("down"), corev1.ConditionUnknown)
	r.expect("Waiting, done 0; Queued a b")
	r.clock.Step(time.Minute)
	r.expect("Progressing, done 0; cordoned b; Queued a")
}

func TestANodeWithNoAgentIsPassedOver(t *testing.T) {
	r := newRig(t, "a b")
	agent := cluster.RunPod(t, "b", func(p *corev1.Pod) {
		p.Spec.HostPID, p.OwnerReferences[0].APIVersion, p.OwnerReferences[0].Kind = true, "apps/v1", "DaemonSet"
	})
	r.start()
	r.requests.RebootAgents.Namespace, r.requests.RebootAgents.Selector = agent.Namespace, labels.SelectorFromSet(agent.Labels)
	r.expect("Waiting, done 0; Queued b; RebooterUnavailable a")
	r.clock.Step(time.Minute)
	expect.Contains(t, r.expect("Progressing, done 0; cordoned b; WouldBlock a").Waits[0].Message, "no Ready pod of slipway-agent")
}

// report plays the agent.
func (r *rig) report(name string, exists corev1.ConditionStatus) {
	testenv.EditStatus(r.T, &cluster, node(name), func(n *corev1.Node) {
		filereport.Write(n, map[*v1alpha1.NodeRollout]filereport.Report{r.rollout: {Status: exists, Reason: "Looked"}}, time.Now())
	})
}

func TestAFileKeepsAFleetPatched(t *testing.T) {
	r := newRig(t, "a b")
	r.start(func(s *v1alpha1.NodeRolloutSpec) {
		s.When = &v1alpha1.RolloutTrigger{FileExists: "/var/run/reboot-required"}
	})
	expect.Contains(t, r.expect("Waiting, done 0; FileUnknown a b").Waits[0].Message, "reboot.fileDirectories")
	r.report("a", corev1.ConditionFalse)
	r.report("b", corev1.ConditionFalse)
	r.expect("UpToDate, done 0")
	r.report("b", corev1.ConditionTrue)
	r.expect("Progressing, done 0; cordoned b")

	t.Log("the report of the last boot does not count, and a file that comes back at once causes no loop")
	r.boot("b")
	r.expect("Waiting, done 1; FileUnknown b")
	r.report("b", corev1.ConditionTrue)
	r.expect("Waiting, done 1; RecentlyDone b")
	r.clock.Step(61 * time.Minute)
	r.expect("Progressing, done 1; cordoned b")
}

func TestOlderThanTakesEachNodeAgainAndAgain(t *testing.T) {
	const month = 720 * time.Hour
	r := newRig(t, "a")
	r.start(func(s *v1alpha1.NodeRolloutSpec) {
		s.When = &v1alpha1.RolloutTrigger{OlderThan: metav1.Duration{Duration: month}}
	})
	for done := range 2 {
		r.clock.Step(month - time.Hour)
		r.expect(fmt.Sprint("UpToDate, done ", done))
		r.clock.Step(2 * time.Hour)
		r.expect(fmt.Sprintf("Progressing, done %d; cordoned a", done))
		r.boot("a")
		r.settle()
	}
}

func TestTheSchemaRefusesARolloutThatCannotWork(t *testing.T) {
	for want, spec := range map[string]v1alpha1.NodeRolloutSpec{
		"a Hold does not end by itself": {Action: v1alpha1.ActionHold},
		"needs the action Reboot":       {Action: v1alpha1.ActionReplace, Reboot: v1alpha1.RebootSettings{Method: v1alpha1.RebootByAgent}},
		"has no task beforeReturn":      {Action: v1alpha1.ActionReplace, Tasks: v1alpha1.MaintenanceTasks{BeforeReturn: "burn-in"}},
		"exactly one of":                {Action: v1alpha1.ActionReboot, When: &v1alpha1.RolloutTrigger{}},
		"an absolute path":              {Action: v1alpha1.ActionReboot, When: &v1alpha1.RolloutTrigger{FileExists: "/run/../etc/shadow"}},
		"at least an hour":              {Action: v1alpha1.ActionReboot, When: &v1alpha1.RolloutTrigger{OlderThan: metav1.Duration{Duration: time.Minute}}},
	} {
		expect.ErrorHas(t, cluster.Client.Create(t.Context(), &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "bad"}, Spec: spec}), want)
	}
}

func TestTheExamplesAreAccepted(t *testing.T) {
	cluster.Run(t, "create", "namespace", "slipway")
	expect.Contains(t, cluster.Run(t, "create", "--dry-run=server", "--validate=strict", "--filename=../../../examples/rollouts"), "expiry", "os-update", "reboot-required")
}
