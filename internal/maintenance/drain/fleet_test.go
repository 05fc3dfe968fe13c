package drain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestTheSearchForRoomEndsAtTheFirstAvailableNode(t *testing.T) {
	node := func(ready corev1.ConditionStatus) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "other"},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
		}
	}
	hasRoom := func(nodes ...*corev1.Node) bool {
		fits, err := newFleet(nil, nodes).hasRoomFor(t.Context(), &corev1.Pod{Spec: corev1.PodSpec{NodeName: "drained"}})
		expect.NoError(t, err)
		return fits
	}
	expect.Equal(t, "room on a node that is not Ready", hasRoom(node(corev1.ConditionFalse)), false)
	// Reading the last node would panic.
	expect.Equal(t, "room on the node after it", hasRoom(node(corev1.ConditionFalse), node(corev1.ConditionTrue), nil), true)
}
