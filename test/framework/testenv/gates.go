package testenv

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Gate returns a gate on every node.
func Gate(name, taintKey string, probes ...v1alpha1.Probe) *v1alpha1.ReadinessGate {
	return &v1alpha1.ReadinessGate{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.ReadinessGateSpec{Taint: v1alpha1.GateTaint{Key: taintKey}, Owner: "team-" + name, Probes: probes},
	}
}

// SocketProbe returns a probe of a Unix socket.
func SocketProbe(path string) v1alpha1.Probe {
	return v1alpha1.Probe{UnixSocket: &v1alpha1.PathProbe{Path: path}}
}

// AwaitGate waits until the gate's condition on the Node has the reason and a message with the text.
// The reason "" waits until there is no such condition.
func (e *Env) AwaitGate(t *testing.T, node, gate, reason, text string) {
	t.Helper()
	e.awaitNodeCondition(t, node, v1alpha1.GateConditionPrefix+gate, reason, text)
}

// AwaitPodHold is like AwaitGate, for the gate's hold condition.
func (e *Env) AwaitPodHold(t *testing.T, node, gate, reason, text string) {
	t.Helper()
	e.awaitNodeCondition(t, node, v1alpha1.PodHoldConditionPrefix+gate, reason, text)
}

func (e *Env) awaitNodeCondition(t *testing.T, node, conditionType, reason, text string) {
	t.Helper()
	Eventually(t, func() error {
		var got corev1.NodeCondition
		for _, c := range e.node(t, node).Status.Conditions {
			if string(c.Type) == conditionType {
				got = c
			}
		}
		if got.Reason != reason || !strings.Contains(got.Message, text) {
			return fmt.Errorf("%s on %s has reason %q (%s), want %q (%s)", conditionType, node, got.Reason, got.Message, reason, text)
		}
		return nil
	})
}

// AwaitTaints waits until the Node's taints have just these keys, in this order.
func (e *Env) AwaitTaints(t *testing.T, node string, keys ...string) {
	t.Helper()
	Await(t, "taints of "+node, fmt.Sprint(keys), func() string { return fmt.Sprint(TaintKeys(e.node(t, node))) })
}

func (e *Env) node(t *testing.T, name string) *corev1.Node {
	t.Helper()
	return Current(t, e, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
}
