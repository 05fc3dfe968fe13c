package stored

import (
	"log/slog"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/readiness"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestAGatesConditionKeepsItsMeaning(t *testing.T) {
	f := readFixture(t, firstRelease+"gates.yaml")
	for _, tc := range []struct {
		name, node, gate string
		// newBootID is set for a node that has rebooted since the fixture was made.
		newBootID string
		open      bool
		// restoreFor is the reason for which the guard restores the taint.
		restoreFor string
	}{
		{name: "an open gate is open", node: "open", gate: "cni", open: true},
		{name: "an open gate shuts with the next boot", node: "open", gate: "cni", newBootID: "next", restoreFor: "Rebooted"},
		{name: "a gate that never opened needs no new taint", node: "not-yet-open", gate: "cni"},
		{name: "a reboot is remembered", node: "rebooted", gate: "cni", restoreFor: "Rebooted"},
		{name: "a lost agent is remembered", node: "agent-gone", gate: "cni", restoreFor: "AgentGone"},
		{name: "a failed probe is remembered", node: "probe-failed", gate: "gpu", restoreFor: "ProbeFailed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node, g := typed[corev1.Node](t, f, "Node/"+tc.node), typed[v1alpha1.ReadinessGate](t, f, "ReadinessGate/"+tc.gate)
			if tc.newBootID != "" {
				node.Status.NodeInfo.BootID = tc.newBootID
			}
			report := gate.Read(node, g)
			expect.Equal(t, "from this boot", report.ThisBoot, tc.newBootID == "")
			expect.Equal(t, "open", report.Open(), tc.open)
			expect.Equal(t, "reason to restore the taint", report.Due(g.Spec.Mode), tc.restoreFor)
		})
	}
}

func TestAnOpenGateStaysOpenUnderANewAgent(t *testing.T) {
	f := restore(t, firstRelease+"gates.yaml")
	testenv.Edit(t, &cluster, typed[corev1.Node](t, f, "Node/open"), func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "readiness.k8s.io/cni", Effect: "NoSchedule"}}
	})
	// The host is empty and the probe would fail, so only the stored condition can lift the taint.
	keeper := &agent.Gatekeeper{NodeName: "open", HostRoot: t.TempDir(), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	mgr := testenv.NewManager(t, cluster.Config)
	expect.NoError(t, keeper.SetupWithManager(mgr))
	testenv.StartManager(t, mgr)

	cluster.AwaitTaints(t, "open")
	cluster.AwaitGate(t, "open", "cni", "ProbesPassed", "boot b0000000-0000-4000-8000-000000000001]")
}

func TestANewGuardOwnsTheRestoredTaintsAndTheAgentsList(t *testing.T) {
	f := restore(t, firstRelease+"gates.yaml")
	guard := &readiness.Guard{
		AgentNamespace: "slipway", AgentSelector: labels.Set{"app": "agent"}.AsSelector(), AgentAccount: "slipway-agent",
		Clock: clockAt("2026-12-29T23:59:00Z"),
	}
	// The guard puts these back, and the admission policy of the older chart must still understand them.
	list, binding := typed[corev1.ConfigMap](t, f, "ConfigMap/slipway-agent-taints"), typed[rbacv1.RoleBinding](t, f, "RoleBinding/slipway-agent-taints")
	testenv.Edit(t, &cluster, list, func(c *corev1.ConfigMap) { c.Data = nil })
	testenv.Edit(t, &cluster, binding, func(b *rbacv1.RoleBinding) { b.Subjects = nil })
	mgr := testenv.NewManager(t, cluster.Config)
	expect.NoError(t, guard.SetupWithManager(mgr))
	testenv.StartManager(t, mgr)
	testenv.Await(t, "subjects of the binding", 1, func() int { return len(current(t, binding).Subjects) })
	f.expectUnchanged(t, "ConfigMap/slipway-agent-taints", "RoleBinding/slipway-agent-taints")

	// When a gate is deleted, the guard removes the taints that it restored, and no others.
	cluster.ForceDelete(t, f.find(t, "ReadinessGate/cni"))
	cluster.AwaitTaints(t, "rebooted")
	cluster.AwaitTaints(t, "agent-gone")
	cluster.AwaitTaints(t, "not-yet-open", "readiness.k8s.io/cni", "readiness.k8s.io/agent-not-ready")
	f.expectUnchanged(t, "Node/probe-failed")
}
