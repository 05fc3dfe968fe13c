package repair

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// judgeStorm returns the policy's condition Storm. The stored condition carries a storm over a restart, which begins its cooldown again.
func (p *pass) judgeStorm(w *policyState) metav1.Condition {
	storm := metav1.Condition{Type: v1alpha1.ConditionStorm, Status: metav1.ConditionTrue, ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(p.now)}
	excess := w.excess()
	calmFor := p.waitedFor(w.UID, lo.Ternary(excess == "", "calm", "storm"))
	if excess != "" {
		p.storms[w.UID] = true
	}
	switch wasStorm := p.storms[w.UID] || meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionStorm); {
	case excess != "":
		storm.Reason, storm.Message = v1alpha1.ReasonTooManyUnhealthy, excess+", so no repair starts. So many at once more likely have one cause, outside the nodes"
	case wasStorm && calmFor < w.Spec.StormCooldown.Duration:
		storm.Reason, storm.Message = v1alpha1.ReasonCoolingDown, fmt.Sprintf("a storm has ended, and repairs wait until %s after that", w.Spec.StormCooldown.Duration)
	default:
		delete(p.storms, w.UID)
		storm.Status, storm.Reason, storm.Message = metav1.ConditionFalse, v1alpha1.ReasonCalm, "repairs may start"
	}
	return storm
}

// excess says where more Nodes are unhealthy than the policy allows, or is "". It gives no count, which would cause a write for each Node.
func (w *policyState) excess() string {
	if len(w.unhealthy) <= 1 {
		return ""
	}
	exceeds := func(nodes []*corev1.Node) bool {
		allowed, _ := nodestate.Limit(w.Spec.MaxUnhealthy, len(nodes))
		return lo.CountBy(nodes, func(node *corev1.Node) bool { return w.unhealthy[node.Name] != nil && !isInitializing(node) }) > allowed
	}
	if exceeds(w.selected) {
		return "more than " + w.Spec.MaxUnhealthy.String() + " of the selected nodes are unhealthy"
	}
	zones := lo.GroupBy(w.selected, func(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] })
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		if zone != "" && exceeds(zones[zone]) {
			return "more than " + w.Spec.MaxUnhealthy.String() + " of the selected nodes in zone " + zone + " are unhealthy"
		}
	}
	return ""
}

func (w *policyState) inStorm() bool {
	return w.storm.Status == metav1.ConditionTrue
}
