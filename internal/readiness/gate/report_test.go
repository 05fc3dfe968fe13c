package gate_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

const (
	thisBoot = " [gate uid-1, boot boot-2]"
	lastBoot = " [gate uid-1, boot boot-1]"
)

var (
	now     = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	earlier = now.Add(-time.Hour)
	cilium  = named("cilium")
	ready   = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
)

type gates = []*v1alpha1.ReadinessGate

func named(name string) *v1alpha1.ReadinessGate {
	return &v1alpha1.ReadinessGate{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid-1"}}
}

// stored returns the condition of the gate cilium, as it was written earlier.
func stored(status corev1.ConditionStatus, reason, message string) corev1.NodeCondition {
	return corev1.NodeCondition{
		Type: "slipway.sh/gate-cilium", Status: status, Reason: reason, Message: message,
		LastHeartbeatTime: metav1.NewTime(earlier), LastTransitionTime: metav1.NewTime(earlier),
	}
}

// nodeWith returns a Node in its second boot.
func nodeWith(conditions ...corev1.NodeCondition) *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{Conditions: conditions, NodeInfo: corev1.NodeSystemInfo{BootID: "boot-2"}}}
}

func TestReadTakesOnlyThisGatesReport(t *testing.T) {
	another := stored("True", "ProbesPassed", "ok"+thisBoot)
	another.Type += "-envoy"
	for _, tc := range []struct {
		name      string
		condition corev1.NodeCondition
		want      gate.Report
	}{
		{"a Node without the condition has no report", ready, gate.Report{}},
		{"a report of this boot is read without its stamp", stored("False", "NotYetOpen", "dial [::1]:80"+thisBoot),
			gate.Report{Status: "False", Reason: "NotYetOpen", Message: "dial [::1]:80", ThisBoot: true}},
		{"a report from before a reboot is marked so", stored("True", "ProbesPassed", "ok"+lastBoot),
			gate.Report{Status: "True", Reason: "ProbesPassed", Message: "ok"}},
		{"a boot ID must match in full", stored("True", "ProbesPassed", " [gate uid-1, boot boot-22]"),
			gate.Report{Status: "True", Reason: "ProbesPassed"}},
		{"the report of an earlier gate of the same name is none", stored("True", "ProbesPassed", "ok [gate uid-10, boot boot-2]"), gate.Report{}},
		{"a condition with no stamp is none", stored("True", "ProbesPassed", "set by hand"), gate.Report{}},
		{"the report of a gate with a longer name is none", another, gate.Report{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "report", gate.Read(nodeWith(tc.condition), cilium), tc.want)
		})
	}
}

func TestUnstampedNeedsNoGate(t *testing.T) {
	for _, tc := range []struct{ name, message, want string }{
		{"the stamp is dropped, and other brackets stay", "dial [::1]:80" + thisBoot, "dial [::1]:80"},
		{"a stamp alone leaves nothing", lastBoot, ""},
		{"a message with no stamp stays", "set by hand", "set by hand"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "message", gate.Unstamped(tc.message), tc.want)
		})
	}
}

func TestWriteChangesOnlyWhatIsNew(t *testing.T) {
	for _, tc := range []struct {
		name                  string
		node                  *corev1.Node
		heartbeat, transition time.Time
	}{
		{"the first report is added", nodeWith(ready), now, now},
		{"the same report changes nothing", nodeWith(ready, stored("False", "NotYetOpen", "refused"+thisBoot)), earlier, earlier},
		{"a new message keeps the transition time", nodeWith(ready, stored("False", "NotYetOpen", "timeout"+thisBoot)), now, earlier},
		{"a new reason keeps the transition time", nodeWith(ready, stored("False", "ProbeFailed", "refused"+thisBoot)), now, earlier},
		{"a new status is a transition", nodeWith(ready, stored("True", "NotYetOpen", "refused"+thisBoot)), now, now},
		{"a new boot is a transition", nodeWith(ready, stored("False", "NotYetOpen", "refused"+lastBoot)), now, now},
		{"an earlier gate's report is replaced", nodeWith(ready, stored("False", "NotYetOpen", "refused [gate uid-0, boot boot-2]")), now, now},
	} {
		t.Run(tc.name, func(t *testing.T) {
			gate.Write(tc.node, cilium, gate.Report{Status: "False", Reason: "NotYetOpen", Message: "refused"}, now)
			want := stored("False", "NotYetOpen", "refused"+thisBoot)
			want.LastHeartbeatTime, want.LastTransitionTime = metav1.NewTime(tc.heartbeat), metav1.NewTime(tc.transition)
			expect.Equal(t, "conditions", tc.node.Status.Conditions, []corev1.NodeCondition{ready, want})
		})
	}
}

func TestPruneDropsOnlyTheReportsOfOtherGates(t *testing.T) {
	type types = []corev1.NodeConditionType
	all := types{"Ready", "slipway.sh/gate-cilium", "slipway.sh/FilesIntact", "slipway.sh/gate-ebs"}
	for _, tc := range []struct {
		name string
		keep gates
		want types
	}{
		{"the reports of kept gates stay", gates{cilium, named("ebs")}, all},
		{"the report of a retired gate goes", gates{cilium}, types{"Ready", "slipway.sh/gate-cilium", "slipway.sh/FilesIntact"}},
		{"with no gate, conditions that are not reports stay", nil, types{"Ready", "slipway.sh/FilesIntact"}},
		{"a gate with a similar name keeps nothing", gates{named("eb")}, types{"Ready", "slipway.sh/FilesIntact"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := nodeWith(lo.Map(all, func(kind corev1.NodeConditionType, _ int) corev1.NodeCondition {
				return corev1.NodeCondition{Type: kind}
			})...)
			gate.Prune(node, tc.keep)
			expect.Equal(t, "conditions", lo.Map(node.Status.Conditions, func(c corev1.NodeCondition, _ int) corev1.NodeConditionType { return c.Type }), tc.want)
		})
	}
}

// The cases follow the table under "Status" in docs/readiness-gates.md.
func TestAReportDecidesWhetherTheTaintIsRemovedOrRestored(t *testing.T) {
	for _, tc := range []struct {
		name      string
		condition corev1.NodeCondition
		open      bool
		// The reason to restore the taint, in each mode.
		oncePerBoot, continuous string
	}{
		{"with no report, nothing happens", ready, false, "", ""},
		{"passed probes open the gate", stored("True", "ProbesPassed", thisBoot), true, "", ""},
		{"a gate that has never opened taints nothing", stored("False", "NotYetOpen", thisBoot), false, "", ""},
		{"a reboot shuts the gate before the agent reports", stored("True", "ProbesPassed", lastBoot), false, "Rebooted", "Rebooted"},
		{"a reboot counts for a gate that has never opened", stored("False", "NotYetOpen", lastBoot), false, "Rebooted", "Rebooted"},
		{"a reboot still counts once the agent has reported it", stored("False", "Rebooted", thisBoot), false, "Rebooted", "Rebooted"},
		{"a failed probe counts only for a Continuous gate", stored("False", "ProbeFailed", thisBoot), false, "", "ProbeFailed"},
		{"a missing agent counts in both modes", stored("Unknown", "AgentGone", thisBoot), false, "AgentGone", "AgentGone"},
		{"a reboot comes before a missing agent", stored("Unknown", "AgentGone", lastBoot), false, "Rebooted", "Rebooted"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := gate.Read(nodeWith(tc.condition), cilium)
			expect.Equal(t, "open", report.Open(), tc.open)
			expect.Equal(t, "reason with OncePerBoot", report.Due("OncePerBoot"), tc.oncePerBoot)
			expect.Equal(t, "reason with Continuous", report.Due("Continuous"), tc.continuous)
		})
	}
}
