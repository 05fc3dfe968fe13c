package explain

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// podHolds returns a blocker for each ReadinessGate that holds the pod after its node's reboot. Such a pod keeps its phase from
// before the reboot.
func (r *Reader) podHolds(ctx context.Context, pod *corev1.Pod) []Blocker {
	isRunning := lo.SomeBy(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	if pod.Spec.NodeName == "" || isRunning {
		return nil
	}
	f := &Facts{Now: r.Now, Node: &corev1.Node{}, Gates: lo.Filter(r.Gates(ctx), func(g *v1alpha1.ReadinessGate, _ int) bool { return gate.Holds(g, pod) })}
	if len(f.Gates) == 0 || !r.Saw("nodes", r.Cluster.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, f.Node)) {
		return nil
	}
	return lo.Map(f.holdingGates(), func(g *v1alpha1.ReadinessGate, _ int) Blocker {
		return f.holdBlocker(g, fmt.Sprintf("node %s has rebooted, and gate %s holds the pod", f.Node.Name, g.Name))
	})
}

// heldPodsOfNode returns a blocker for each ReadinessGate that holds some of the Node's pods.
func (f *Facts) heldPodsOfNode() (found []Blocker) {
	for _, g := range f.holdingGates() {
		names := lo.FilterMap(f.Pods, func(pod *corev1.Pod, _ int) (string, bool) {
			return client.ObjectKeyFromObject(pod).String(), gate.Holds(g, pod)
		})
		if len(names) > 0 {
			found = append(found, f.holdBlocker(g, fmt.Sprintf("it has rebooted, and gate %s holds the pods %s", g.Name, Listed(names))))
		}
	}
	return found
}

func (f *Facts) holdingGates() []*v1alpha1.ReadinessGate {
	return lo.Filter(gate.On(f.Node, f.Gates), func(g *v1alpha1.ReadinessGate, _ int) bool {
		return g.Spec.HoldPods != nil && gate.ReadPodHold(f.Node, g).Holding()
	})
}

func (f *Facts) holdBlocker(g *v1alpha1.ReadinessGate, message string) Blocker {
	b := Blocker{
		Kind: "HeldByGate", Subject: g.Name, Message: message, Owner: g.Spec.Owner,
		Details: []string{f.describeGate(g), fmt.Sprintf("pods are let go when the gate opens, or %s after the first was held", g.Spec.HoldPods.Timeout.Duration)},
	}
	if gate.ReadPodHold(f.Node, g).ThisBoot {
		b.Since = f.gateSince(gate.PodHoldConditionType(g))
	} else {
		b.InferredFrom = "the agent's report from before the reboot"
	}
	b.Action, b.Command = f.gateAction(g)
	return b
}

// releaseNotes says which gates have not held the Node's pods in this boot, although they were meant to.
func (f *Facts) releaseNotes() []string {
	return lo.FilterMap(gate.On(f.Node, f.Gates), func(g *v1alpha1.ReadinessGate, _ int) (string, bool) {
		report := gate.ReadPodHold(f.Node, g)
		return fmt.Sprintf("Gate %s: %s.", g.Name, report.Message), report.ReleasedEarly()
	})
}
