package blocker_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// ownMessages has one message of each kind that the package writes.
func ownMessages(strict bool) []string {
	node := readyNode(taints{cni, noSchedule(corev1.TaintNodeNotReady)}, amounts{gpu: "7"})
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"}}
	return messages(slices.Concat(
		blocker.OnNode(node, claimWith(taints{cni}, amounts{gpu: "8", fpga: "1"}), strict),
		blocker.Drivers(node, claimOfDrivers("gpu"), nil),
	))
}

func TestTheConditionsMessageListsEveryBlockerAsInTheDocs(t *testing.T) {
	found := blocker.OnNode(readyNode(taints{cni}, nil), claimWith(taints{cni}, amounts{gpu: "8"}), false)
	expect.Equal(t, "message", blocker.Describe("gpu-7", messages(found)),
		"node gpu-7: startup taint node.cilium.io/agent-not-ready:NoSchedule has not been removed; resource nvidia.com/gpu is requested, but none is allocatable")
}

func TestSaysShortRecognizesAStrictController(t *testing.T) {
	for _, tc := range []struct {
		name     string
		messages []string
		want     bool
	}{
		{"too few of a device shows a strict controller", ownMessages(true), true},
		{"a device that is missing altogether does not", ownMessages(false), false},
		{"no blocker does not", nil, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "strict", blocker.SaysShort(blocker.Describe("gpu-7", tc.messages)), tc.want)
		})
	}
}
