package readiness

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// countHold adds the Node to the status of a gate that has spec.holdPods.
func countHold(status *v1alpha1.ReadinessGateStatus, node *corev1.Node, g *v1alpha1.ReadinessGate) {
	report, holds := gate.ReadPodHold(node, g), status.HoldPods
	message := text.Truncate(cmp.Or(report.Message, "no agent has reported; set the chart's readiness.holdPods.enabled, and see whether the agent runs there"), maxMessageBytes)
	switch {
	case report.CannotHold():
		holds.NotHeld++
		status.Warning = cmp.Or(status.Warning, fmt.Sprintf("pods are not held on node %s: %s", node.Name, message))
	case report.ReleasedEarly():
		holds.Released++
	case report.Holding():
		holds.Holding++
		return
	default:
		return
	}
	if len(holds.Nodes) < maxListedNodes {
		holds.Nodes = append(holds.Nodes, v1alpha1.UnheldNode{Name: node.Name, Reason: cmp.Or(report.Reason, v1alpha1.ReasonNoReport), Message: message})
	}
}

// A release is the early end of one gate's hold, in one boot of a node.
type release struct {
	node, boot, gate string
}

// announceReleases records an event on each Node whose pods were let go before a gate had opened, once for each boot.
func (s *sweeper) announceReleases(nodePlans []nodePlan) {
	announced := map[release]bool{}
	for _, r := range nodePlans {
		for _, f := range r.gateStates {
			if f.gate.Spec.HoldPods == nil {
				continue
			}
			report, key := gate.ReadPodHold(r.node, f.gate), release{r.node.Name, r.node.Status.NodeInfo.BootID, f.gate.Name}
			if !report.ReleasedEarly() {
				continue
			}
			if announced[key] = true; !s.announcedReleases[key] {
				s.recorder.Eventf(r.node, corev1.EventTypeWarning, "HeldPodsReleased", "Gate %s: %s; the owner is %s", f.gate.Name, report.Message, f.gate.Spec.Owner)
			}
		}
	}
	s.announcedReleases = announced
}
