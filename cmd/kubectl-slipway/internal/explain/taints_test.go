package explain

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// gated adds a gate on Cilium's taint, owned by "team NAME". Unless status is empty, the agent reported on it at minute 45.
func gated(name string, status corev1.ConditionStatus) edit {
	return func(f *Facts) {
		g := &v1alpha1.ReadinessGate{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid"}, Spec: v1alpha1.ReadinessGateSpec{Taint: v1alpha1.GateTaint{Key: cilium}, Owner: "team " + name},
		}
		f.Gates = append(f.Gates, g)
		if status != "" {
			gate.Write(f.Node, g, gate.Report{Status: status, Message: "the socket refuses"}, minute(45).Time)
		}
	}
}

func TestATaintIsListedWithItsOwner(t *testing.T) {
	const custom = "example.com/warming"
	autoscaler := corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Value: strconv.FormatInt(minute(44).Unix(), 10), Effect: "NoSchedule"}
	otherEffect := func(f *Facts) { f.Claim.Spec.StartupTaints = []corev1.Taint{{Key: cilium, Effect: "NoExecute"}} }
	restored := func(f *Facts) {
		f.Node.Annotations = map[string]string{"slipway.sh/restored-taints": `{"` + cilium + `":"2030-01-01T12:45:00Z"}`}
	}
	expectBlockers(t, []blockerCase{
		{name: "a vendor's startup taint counts from the Node's creation", facts: given(initializing, startupTaint(cilium)),
			kinds: "StartupTaint", subject: cilium, owner: "cilium-operator", since: 2},
		{name: "a taint that nothing accounts for has no known owner", facts: given(initializing, startupTaint(custom)), kinds: "StartupTaint", owner: "unknown"},
		{name: "a startup taint that comes back still blocks", facts: given(inService, startupTaint(cilium)), kinds: "StartupTaint"},
		{name: "a vendor's taint blocks a Node with no claim", facts: given(plainNode, tainted(noSchedule(cilium))), kinds: "Taint", owner: "cilium-operator", since: 2},
		{name: "an unknown taint there may be meant to stay", facts: given(plainNode, tainted(noSchedule("dedicated")))},
		{name: "a taint's own time is used", facts: given(plainNode, tainted(corev1.Taint{Key: cilium, Effect: "NoSchedule", TimeAdded: new(minute(33))})),
			kinds: "Taint", since: 33},
		{name: "Cluster Autoscaler's taint has its time as its value", facts: given(inService, tainted(autoscaler)), kinds: "Taint", owner: "Cluster Autoscaler", since: 44},
		{name: "a taint that the pool does not declare is reported", facts: given(inService, tainted(noSchedule(custom))), kinds: "UndeclaredTaint", says: "nodepool gpu"},
		{name: "so is one that it declares with another effect", facts: given(inService, otherEffect, tainted(noSchedule(cilium))),
			kinds: "TaintEffectMismatch", says: "with the effect NoExecute"},
		{name: "a taint that the guard restored need not be declared", facts: given(inService, restored, gated("cni", "False"), tainted(noSchedule(cilium))), kinds: "Taint"},
		{name: "PreferNoSchedule blocks nothing", facts: given(inService, tainted(corev1.Taint{Key: cilium, Effect: "PreferNoSchedule"}))},
	})
}

func TestAGateExplainsItsTaint(t *testing.T) {
	blocked := combine(initializing, startupTaint(cilium))
	rebooted := func(f *Facts) { f.Node.Status.NodeInfo.BootID = "boot-2" }
	expectBlockers(t, []blockerCase{
		{name: "a shut gate gives the owner and the probe's message", facts: given(blocked, gated("cni", "False")),
			kinds: "StartupTaint", owner: "team cni", says: "gate cni is shut: the socket refuses"},
		{name: "of several gates, the shut ones are the owners", facts: given(blocked, gated("a", "False"), gated("b", "True"), gated("c", "False")),
			kinds: "StartupTaint", owner: "team a, team c"},
		{name: "once all gates are open, the taint is the agent's", facts: given(blocked, gated("cni", "True")), kinds: "StartupTaint", owner: "slipway-agent"},
		{name: "a gate with no report is shut", facts: given(blocked, gated("cni", "")), kinds: "StartupTaint", says: "no agent has reported on it"},
		{name: "a gate that was open before a reboot is shut", facts: given(blocked, gated("cni", "True"), rebooted), kinds: "StartupTaint", says: "has rebooted"},
		{name: "a shut gate with no taint is listed by itself", facts: given(plainNode, gated("cni", "False")), kinds: "GateShut", subject: "cni", owner: "team cni", since: 45},
		{name: "an open gate with no taint is not listed", facts: given(plainNode, gated("cni", "True"))},
		{name: "a gate for other nodes is not listed", facts: given(plainNode, gated("cni", ""), func(f *Facts) {
			f.Gates[0].Spec.NodeSelector.MatchLabels = map[string]v1alpha1.LabelValue{"pool": "web"}
		})},
		{name: "without the gates, the Node's condition stands in", facts: given(plainNode, gated("cni", "False"), func(f *Facts) { f.Gates = nil }),
			kinds: "GateShut", subject: "cni", says: "the socket refuses", since: 45},
	})
}
