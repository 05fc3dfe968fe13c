package readiness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const grace = 30 * time.Second

var (
	now     = time.Unix(1e9, 0)
	cni     = testenv.Gate("cni", "example.com/cni")
	gates   = []*v1alpha1.ReadinessGate{cni}
	healthy = agent{present: true, ready: true}
)

type edit = func(*corev1.Node)

func reports(status corev1.ConditionStatus, reason string, age time.Duration) edit {
	return func(n *corev1.Node) { gate.Write(n, cni, gate.Report{Status: status, Reason: reason}, now.Add(-age)) }
}

func restoredAgo(age time.Duration) edit {
	return func(n *corev1.Node) { restore(n, cni.Spec.Taint, now.Add(-age)) }
}

func open(n *corev1.Node)     { reports(corev1.ConditionTrue, v1alpha1.ReasonProbesPassed, time.Hour)(n) }
func rebooted(n *corev1.Node) { n.Status.NodeInfo.BootID += "next" }
func silent(n *corev1.Node)   { n.Status.Conditions[0].Status = corev1.ConditionUnknown }
func lifted(n *corev1.Node)   { n.Spec.Taints = nil }

func nodeThat(edits ...edit) *corev1.Node {
	node := testenv.Node("")
	for _, e := range edits {
		e(node)
	}
	return node
}

func unreadyFor(d time.Duration) agent {
	return agent{present: true, unreadySince: now.Add(-d)}
}

func TestWhenATaintIsDue(t *testing.T) {
	for _, tc := range []struct {
		name   string
		node   *corev1.Node
		agent  agent
		due    string
		review time.Duration
	}{
		{name: "a new gate does not taint a node in service", node: nodeThat(), agent: healthy},
		{name: "nor does one that has never opened", node: nodeThat(reports(corev1.ConditionFalse, v1alpha1.ReasonNotYetOpen, 0)), agent: unreadyFor(time.Hour)},
		{name: "an open gate stays open", node: nodeThat(open), agent: healthy},
		{name: "a reboot shuts it", node: nodeThat(open, rebooted), agent: healthy, due: "Rebooted"},
		{name: "but not on a node that is leaving", node: nodeThat(open, rebooted, func(n *corev1.Node) { n.DeletionTimestamp = new(metav1.NewTime(now)) }), agent: healthy},
		{name: "an agent has its grace", node: nodeThat(open), agent: unreadyFor(grace - time.Second), review: time.Second},
		{name: "and no more", node: nodeThat(open), agent: unreadyFor(grace), due: "AgentGone"},
		{name: "a node without an agent is left alone", node: nodeThat(open, rebooted)},
		{name: "and so is one whose kubelet is silent", node: nodeThat(open, silent), agent: unreadyFor(time.Hour)},
		{name: "a failure counts only while the gate is continuous", node: nodeThat(reports(corev1.ConditionFalse, v1alpha1.ReasonProbeFailed, 0)), agent: healthy},
		{name: "a taint is not added twice", node: nodeThat(open, rebooted, restoredAgo(time.Hour)), agent: healthy},
		{name: "another remover is not answered at once", node: nodeThat(open, rebooted, restoredAgo(20*time.Second), lifted), agent: healthy, review: 40 * time.Second},
		{name: "but after a minute", node: nodeThat(open, rebooted, restoredAgo(time.Minute), lifted), agent: healthy, due: "Rebooted"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := judge(tc.node, gates, tc.agent, grace, now)
			expect.Equal(t, "ground", r.gateStates[0].due, tc.due)
			expect.Equal(t, "time until the review", max(0, r.review.Sub(now)), tc.review)
		})
	}
}

func TestAReportIsASignOfLifeWhateverTheNodesClockSays(t *testing.T) {
	for _, age := range []time.Duration{-24 * time.Hour, 0, 24 * time.Hour} {
		node := nodeThat(open)
		before := signOfLifeOf(node, unreadyFor(0))
		expect.Equal(t, "it stays the same without a report", signOfLifeOf(node, unreadyFor(time.Hour)) == before, true)
		reports(corev1.ConditionTrue, "Renewed", age)(node)
		expect.Equal(t, "it changes with a report", signOfLifeOf(node, unreadyFor(0)) != before, true)
	}
}

func TestOnlyTheVeryTaintThatWasRestoredIsOurs(t *testing.T) {
	theirs := func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: cni.Spec.Taint.Key, Effect: corev1.TaintEffectNoSchedule}}
	}
	garbled := func(n *corev1.Node) { n.Annotations[v1alpha1.RestoredTaintsAnnotation] = "{" }
	for _, node := range []*corev1.Node{nodeThat(restoredAgo(0), theirs), nodeThat(restoredAgo(0), garbled)} {
		expect.Equal(t, "it counts towards the limit", judge(node, gates, healthy, grace, now).tainted, false)
		forget(node, cni.Spec.Taint.Key)
		expect.Equal(t, "taints", testenv.TaintKeys(node), []string{cni.Spec.Taint.Key})
	}
}

func TestADeadNodeTakesNoneOfTheLimit(t *testing.T) {
	nodePlans := []nodePlan{
		judge(nodeThat(open, rebooted, restoredAgo(time.Hour), silent), gates, unreadyFor(time.Hour), grace, now),
		judge(nodeThat(open, rebooted), gates, healthy, grace, now),
	}
	applyLimit(nodePlans, 1, false)
	expect.Equal(t, "what withholds the living node's taint", nodePlans[1].withheldBy, "")
	expect.Equal(t, "taints taken off the dead one", nodePlans[0].forget, nil)
}

func TestACordonedNodeTakesNoneOfTheLimit(t *testing.T) {
	cordoned := func(n *corev1.Node) { n.Spec.Unschedulable = true }
	nodePlans := lo.Map([]*corev1.Node{
		nodeThat(open, rebooted, restoredAgo(time.Hour), cordoned), nodeThat(open, rebooted, cordoned), nodeThat(open, rebooted), nodeThat(open, rebooted),
	}, func(node *corev1.Node, _ int) nodePlan { return judge(node, gates, healthy, grace, now) })
	applyLimit(nodePlans, 1, false)
	expect.Equal(t, "withheld", lo.Map(nodePlans, func(r nodePlan, _ int) string { return r.withheldBy }), []string{"", "", "", "FleetLimit"})
}

func TestANodeThatIsTaintedAlreadyTakesNoMoreOfTheLimit(t *testing.T) {
	due := []gateState{{due: v1alpha1.ReasonRebooted}}
	node := nodeThat()
	nodePlans := []nodePlan{{node: node, gateStates: due}, {node: node}, {node: node, gateStates: due}, {node: node, gateStates: due, tainted: true}}
	applyLimit(nodePlans, 2, false)
	expect.Equal(t, "withheld", lo.Map(nodePlans, func(r nodePlan, _ int) string { return r.withheldBy }), []string{"", "", "FleetLimit", ""})
}

func TestTheStatusStaysSmallAtTenThousandNodes(t *testing.T) {
	nodePlans := lo.Times(10_000, func(i int) nodePlan {
		node := nodeThat(func(n *corev1.Node) {
			n.Name = fmt.Sprintf("%0253d", i)
			gate.Write(n, cni, gate.Report{Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonRebooted, Message: strings.Repeat("x", 700)}, now)
		})
		return judge(lo.Ternary(i < 1000, nodeThat(open), node), gates, healthy, grace, now)
	})
	applyLimit(nodePlans, 1000, false)
	status := summarize(gates, nodePlans)[cni.Name]
	expect.Equal(t, "open, shut and withheld", []int32{status.Open, status.Shut, status.Withheld}, []int32{1000, 9000, 8000})
	expect.Equal(t, "withheld nodes in the list", lo.CountBy(status.ShutNodes, func(n v1alpha1.ShutNode) bool { return n.WithheldBy != "" }), 10)
	expect.Equal(t, "it is under 8 KiB", len(lo.Must(json.Marshal(status))) < 8<<10, true)
}
