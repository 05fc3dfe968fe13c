package stored

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/integrity"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestScansStayHeldUntilTheUpdateEnds(t *testing.T) {
	for _, tc := range []struct {
		name, file, node string
		end              func(*corev1.Node)
		// rebuild is the start of the order for a new baseline.
		rebuild string
	}{
		{
			name: "the update is a maintenance", file: "maintenance.yaml", node: "gpu-7",
			end:     func(n *corev1.Node) { delete(n.Annotations, "slipway.sh/maintenance") },
			rebuild: "NodeMaintenance/firmware/",
		},
		{
			name: "the update is a MachineConfig", file: "machine-config.yaml", node: "worker-1",
			end:     func(n *corev1.Node) { testenv.SetMachineConfig(n, "rendered-b rendered-b Done") },
			rebuild: "MachineConfig/rendered-b#",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := restore(t, firstRelease+tc.file)
			node := typed[corev1.Node](t, f, "Node/"+tc.node)
			reconciler := &integrity.NodeReconciler{Client: cluster.Client, Clock: clockAt("2026-12-30T01:00:00Z")}
			reconcileOnce(t, reconciler, node)
			f.expectUnchanged(t, "NodeIntegrity/"+tc.node, "Node/"+tc.node)

			testenv.Edit(t, &cluster, node, tc.end)
			reconcileOnce(t, reconciler, node)
			spec := current(t, typed[v1alpha1.NodeIntegrity](t, f, "NodeIntegrity/"+tc.node)).Spec
			expect.Equal(t, "hold", spec.Hold, nil)
			expect.Contains(t, spec.Rebuild, tc.rebuild)
		})
	}
}
