package repair

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

type unhealthyPeriodKey struct{ policy, node types.UID }

// An unhealthyPeriod is one stretch of time for which a Node is unhealthy, timed by this process's clock. A condition's
// own time is by the node's clock, and starts again when one fault gives way to another.
type unhealthyPeriod struct {
	// since is when the time that a fault must last began. Unlike began, it starts again after a repair or an exemption.
	began, since, lastSeen time.Time
	// fault is the match that needs the least time, as TYPE=STATUS, and lasts is that time. Both stay during a gap.
	fault string
	lasts time.Duration
	// present says that the Node has a fault now.
	present bool
}

// A policyState is what one reconcile knows of a policy's Nodes.
type policyState struct {
	*v1alpha1.RepairPolicy
	selected []*corev1.Node
	// unhealthy has the unhealthy periods by the names of their Nodes.
	unhealthy map[string]*unhealthyPeriod
	storm     metav1.Condition
	// nodeStatuses is what the status will say of each Node, by its name.
	nodeStatuses map[string]v1alpha1.RepairNode
}

func selects(policy *v1alpha1.RepairPolicy, node *corev1.Node) bool {
	return kube.SelectorMatches(policy.Spec.NodeSelector, node.Labels) && (policy.Spec.ControlPlane || !nodestate.ControlPlane(node))
}

// faultOf returns the Node's fault that needs the least time, and whether it has any.
func faultOf(policy *v1alpha1.RepairPolicy, node *corev1.Node) (v1alpha1.Fault, bool) {
	found := lo.Filter(policy.Spec.Unhealthy, func(f v1alpha1.Fault, _ int) bool { return nodestate.HasFault(node, f.ConditionMatch) })
	return lo.MinBy(found, func(a, b v1alpha1.Fault) bool { return a.For.Duration < b.For.Duration }), len(found) > 0
}

// observePolicy adds the policy's unhealthy periods to next, which leaves out those that have ended.
func (p *pass) observePolicy(policy *v1alpha1.RepairPolicy, next map[unhealthyPeriodKey]*unhealthyPeriod) *policyState {
	w := &policyState{RepairPolicy: policy, unhealthy: map[string]*unhealthyPeriod{}, nodeStatuses: map[string]v1alpha1.RepairNode{}}
	for _, node := range p.nodes {
		if !selects(policy, node) {
			continue
		}
		key := unhealthyPeriodKey{policy.UID, node.UID}
		fault, present := faultOf(policy, node)
		period := p.unhealthyPeriods[key]
		switch {
		// The gap begins when it is first seen.
		case period != nil && period.present:
			period.lastSeen = p.now
		case period != nil && p.now.Sub(period.lastSeen) >= policy.Spec.HealthyFor.Duration:
			period = nil
		}
		if present {
			period = cmp.Or(period, &unhealthyPeriod{began: p.now, since: p.now})
			period.lastSeen, period.fault, period.lasts = p.now, fault.Type+"="+string(fault.Status), fault.For.Duration
		}
		if w.selected = append(w.selected, node); period != nil {
			period.present, next[key], w.unhealthy[node.Name] = present, period, period
		}
	}
	slices.SortFunc(w.selected, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	w.storm = p.judgeStorm(w)
	return w
}
