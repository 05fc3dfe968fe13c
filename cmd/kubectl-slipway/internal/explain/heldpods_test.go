package explain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// holdReported gives the first gate spec.holdPods, and a hold condition from minute 46.
func holdReported(status corev1.ConditionStatus, reason string) edit {
	return func(f *Facts) {
		f.Gates[0].Spec.HoldPods = &v1alpha1.HoldPods{}
		gate.WritePodHold(f.Node, f.Gates[0], gate.PodHoldReport{Status: status, Reason: reason, Message: "as the agent says"}, minute(46).Time)
	}
}

func TestHeldPodsAreListedWithTheirGate(t *testing.T) {
	shut := combine(plainNode, gated("cni", "False"))
	holding, rebooted := holdReported("True", v1alpha1.ReasonHoldingPods), func(f *Facts) { f.Node.Status.NodeInfo.BootID = "boot-2" }
	tolerant := func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	expectBlockers(t, []blockerCase{
		{name: "a gate that holds a pod is listed again", facts: given(shut, runs("web-1"), holding), kinds: "GateShut HeldByGate"},
		{name: "but not if every pod tolerates its taint", facts: given(shut, runs("web-1", tolerant), holding), kinds: "GateShut"},
		{name: "pods are held before the agent is back", facts: given(shut, runs("web-1"), holdReported("False", v1alpha1.ReasonHoldsAfterReboot), rebooted),
			kinds: "GateShut HeldByGate"},
		{name: "but not without NRI", facts: given(shut, runs("web-1"), holdReported("False", v1alpha1.ReasonNoNRI), rebooted), kinds: "GateShut"},
	})
	expectNote(t, Judge(given(shut, holdReported("False", v1alpha1.ReasonHoldTimedOut))).Notes, "Gate cni: as the agent says.")
}
