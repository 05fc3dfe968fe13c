package explain

import (
	"testing"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func nodeOptsOut(f *Facts) {
	f.Node.Annotations = map[string]string{v1.DoNotDisruptAnnotationKey: "true"}
}

func TestWhatWouldHoldADrainIsNoBlocker(t *testing.T) {
	const job = `{"slurmNode":"gpu-0","since":"2030-01-01T12:31:00Z","waitsFor":"Jobs","jobCount":1,"jobs":[{"id":42,"endTime":"2030-01-01T14:00:00Z"}]}`
	for _, tc := range []blockerCase{
		{name: "a pod whose budget has room is not listed", facts: given(plainNode, runs("web-1"), budget("web", 1))},
		{name: "a spent budget is listed, from when it ran out", facts: given(plainNode, heldPod),
			kinds: "DisruptionBudget", subject: "shop/web", owner: "replicaset shop/web", says: "pod shop/web-1", since: 15},
		{name: "a DaemonSet's pod holds no drain", facts: given(plainNode, runs("logs-1", ofDaemonSet), budget("web", 0))},
		{name: "two budgets are both named", facts: given(plainNode, runs("web-1"), budget("web", 1), budget("all", 1)), kinds: "SeveralBudgets", subject: "shop/all,web"},
		{name: "a stuck pod counts from the end of its grace period", facts: given(plainNode, runs("web-1", graceEnds(48))), kinds: "StuckTerminating", since: 48},
		{name: "a Slurm worker waits for its last job", facts: given(plainNode, slurmWorker(job)),
			kinds: "SlurmDrain", subject: "shop/gpu", owner: "nodeset shop/gpu", says: "job 42", since: 31, deadline: 120},
		{name: "a node that opts out of disruption is listed", facts: given(inService, nodeOptsOut), kinds: "DoNotDisrupt", says: "the node has the annotation"},
		{name: "so is a pod that does", facts: given(inService, runs("web-1", doNotDisrupt("true"))), kinds: "DoNotDisrupt", owner: "replicaset shop/web"},
		{name: "an opt-out for a duration counts from the pod's start", facts: given(inService, runs("web-1", doNotDisrupt("2h"))), kinds: "DoNotDisrupt", deadline: 10 + 120},
		{name: "one that has run out is not listed", facts: given(inService, runs("web-1", doNotDisrupt("30m")))},
		{name: "another holder's Lease is listed until it lapses", facts: given(plainNode, leased("node-maintenance", 45)),
			kinds: "Lease", owner: "remediation", since: 45, deadline: 45 + 30},
		{name: "a lapsed Lease is not", facts: given(plainNode, leased("node-maintenance", 30))},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := Judge(tc.facts)
			expect.Equal(t, "blockers", report.Blockers, nil)
			tc.check(t, report.IfDrained)
		})
	}
}

func TestWhatKeepsKarpenterFromReplacingANode(t *testing.T) {
	drifted := combine(inService, passed("Drifted", 20))
	expectBlockers(t, []blockerCase{
		{name: "a drifted node waits for its turn", facts: given(drifted), kinds: "Drifted", owner: "Karpenter", since: 20},
		{name: "a spent budget holds it, from the drift on", facts: given(drifted, heldPod), kinds: "DisruptionBudget", says: "has drifted", since: 20},
		{name: "so does a pod that opts out", facts: given(drifted, runs("web-1", doNotDisrupt("true"))), kinds: "DoNotDisrupt"},
		{name: "with a grace period, no pod holds it", facts: given(drifted, gracePeriod(time.Hour), heldPod), kinds: "Drifted"},
		{name: "the node's own opt-out still does", facts: given(drifted, gracePeriod(time.Hour), nodeOptsOut), kinds: "DoNotDisrupt"},
		{name: "a node that Karpenter has chosen says so", facts: given(inService, tainted(noSchedule(v1.DisruptedTaintKey)), passed("DisruptionReason", 52)),
			kinds: "Disrupted", since: 52},
	})
}
