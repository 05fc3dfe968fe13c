package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// unfit returns the blockers that keep pods off the Node, in the order in which the lifecycle checks them.
func (f *Facts) unfit() (found []Blocker) {
	initializing := f.arriving() == Initializing
	if f.Node != nil {
		for _, b := range f.awaited() {
			// The step that holds Registration back already explains this taint.
			if b.Taint == nil || b.Taint.Key != v1.UnregisteredTaintKey || len(f.customHolding(v1.ConditionTypeRegistered)) == 0 {
				found = append(found, f.withAdvice(b)...)
			}
		}
		found = slices.Concat(found, f.strayTaints(), f.shutGates(), f.heldPodsOfNode())
	}
	if !initializing || len(f.Twins) > 1 {
		return found
	}
	c, since := f.condition(v1.ConditionTypeInitialized), metav1.NewTime(deadline.Start(f.Claim, v1.ConditionTypeInitialized))
	custom := f.customBlockers(v1.ConditionTypeInitialized)
	switch {
	case f.Node == nil && f.sawNodes:
	case len(custom) > 0:
		found = append(found, custom...)
	case f.Node == nil || len(found) == 0 && c.Reason == blocker.NodeNotFound && !f.sawNodes:
		found = append(found, Blocker{
			Kind: "NotInitialized", Subject: c.Reason, Message: "the claim says: " + cmp.Or(c.Message, c.Reason), Owner: f.engine(), Since: since,
			Action: "Someone who may list Nodes can see more:", Command: "kubectl slipway explain nodeclaim/" + f.Claim.Name,
		})
	default:
		if found = append(found, f.unrecordedCheck()...); len(found) == 0 {
			found = append(found, f.controllerBlocker("marked it initialized", since))
		}
	}
	return found
}

// awaited returns the Node's blockers, computed by the same functions that the lifecycle uses. Once the NodeClaim is
// Initialized, its resource requests are no longer checked against the Node.
func (f *Facts) awaited() []blocker.Blocker {
	claim := &v1.NodeClaim{}
	if f.arriving() == "" {
		claim.Spec.StartupTaints = lo.FromPtr(f.Claim).Spec.StartupTaints
		return blocker.OnNode(f.Node, claim, false)
	}
	// A controller that embeds the lifecycle publishes no settings. It annotates the NodeClaim instead.
	strict := f.Controller != nil && f.Controller.StrictResources || f.Claim.Annotations[v1alpha1.StrictResourcesAnnotation] == "true"
	found := blocker.OnNode(f.Node, f.Claim, strict)
	if f.sawSlices || f.condition(v1.ConditionTypeInitialized).Reason == blocker.DRANotPublished {
		found = append(found, blocker.Drivers(f.Node, f.Claim, f.Slices)...)
	}
	return found
}

func (f *Facts) withAdvice(b blocker.Blocker) []Blocker {
	found := Blocker{Subject: b.Name, Message: b.Message, Since: f.Node.CreationTimestamp, Command: f.listPods()}
	switch {
	case b.Reason == blocker.NodeNotReady:
		found = f.notReady(b.Message)
	case b.Taint != nil && f.isNotReadyTaint(*b.Taint):
		return nil
	case b.Taint != nil:
		found = f.taintBlocker(lo.Ternary(b.Reason == blocker.StartupTaintsExist, "StartupTaint", "EphemeralTaint"), b.Message, *b.Taint)
	case b.Reason == blocker.DRANotPublished:
		found.Kind, found.Owner, found.Action = "DRADriver", "DRA driver "+b.Name, "Check that the driver's pod runs on the node, and read its log:"
	case strings.Contains(b.Name, "/"):
		found.Kind, found.Owner = "MissingResource", "the device plugin for "+b.Name
		found.Action = "Check that the plugin's pod runs on the node, and that its driver sees the devices:"
		found = pointAt(f.devicePluginPod(), found)
	default:
		found.Kind, found.Owner, found.Command = "MissingResource", "the kubelet", ""
		found.Action = "Check the machine's size, and what its kubelet reserves."
	}
	return []Blocker{found}
}

// isNotReadyTaint reports whether the taint only repeats that the Node is not Ready.
func (f *Facts) isNotReadyTaint(t corev1.Taint) bool {
	return (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable) &&
		nodeutils.GetCondition(f.Node, corev1.NodeReady).Status != corev1.ConditionTrue
}

func (f *Facts) notReady(message string) Blocker {
	ready := nodeutils.GetCondition(f.Node, corev1.NodeReady)
	b := Blocker{
		Kind: "NotReady", Subject: ready.Reason, Message: message, Details: lo.Compact([]string{ready.Message}),
		Owner: "the kubelet", Since: cmp.Or(ready.LastTransitionTime, f.Node.CreationTimestamp), Action: "Read the kubelet's log on the machine.",
	}
	switch {
	case ready.Status != corev1.ConditionFalse:
		b.Action = "Check that the machine is on, that its kubelet runs, and that it can reach the API server."
	case strings.Contains(ready.Message, "NetworkReady=false"):
		b.Owner, b.Action, b.Command = "the CNI plugin", "Check that its pod runs on the node, and read its log:", f.listPods()
		b = pointAt(f.cniPod(), b)
	}
	for _, t := range f.Node.Spec.Taints {
		if f.isNotReadyTaint(t) {
			b.Details = append(b.Details, "taint "+t.ToString()+" goes once it is Ready")
		}
	}
	return b
}

// Faults says briefly what keeps pods off the Node or is wrong with it, apart from a cordon.
func (r *Reader) Faults(ctx context.Context, node *corev1.Node) []string {
	f := &Facts{Now: r.Now, Node: node, Gates: r.Gates(ctx)}
	return lo.Map(append(f.unfit(), f.health()...), func(b Blocker, _ int) string { return b.Message })
}
