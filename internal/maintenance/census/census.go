// Package census counts unavailable Nodes against the limits of maintenance. Admission goes by it, and rollouts ask it which Node
// would be admitted.
package census

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Limits has the fields of maintenance.Budget.
type Limits struct {
	Limit    *intstr.IntOrString
	PerLabel map[string]intstr.IntOrString
}

// Fleet returns the limit for all Nodes, with its default.
func (l Limits) Fleet() intstr.IntOrString {
	return lo.FromPtrOr(l.Limit, intstr.FromString("10%"))
}

// A Refusal says which limit keeps a Node out of maintenance.
type Refusal struct {
	Reason, Message string
	// Policy is the name of the MaintenancePolicy that has the limit, if one does.
	Policy string
	// Group names the Nodes that the limit applies to.
	Group string
}

// scale converts a limit to a number of Nodes, which is at least 1. An invalid limit gives 1.
func scale(limit intstr.IntOrString, nodes int) int {
	n, _ := nodestate.Limit(limit, nodes)
	return max(n, 1)
}

type tally struct {
	nodes, unavailable, taken int
	// strays names the Nodes that are unavailable for a reason other than maintenance. It is sorted.
	strays []string
}

// A Census counts the unavailable Nodes in each group. Take updates the counts as requests are admitted.
type Census struct {
	Limits
	grouping
	tallies map[group]*tally
	// taken holds the names of the Nodes whose request is admitted, or is about to be.
	taken        map[string]bool
	controlPlane []*corev1.Node
	// requested has the Nodes that have a request, by name.
	requested map[string]*corev1.Node
}

// Node returns the Node of one of the requests, as it was counted. It is nil if there is no such Node.
func (c *Census) Node(name string) *corev1.Node {
	return c.requested[name]
}

// count adds a Node that may be unavailable, or in the control plane. The Nodes must come in the order of their names.
func (c *Census) count(node *corev1.Node) {
	if nodestate.ControlPlane(node) {
		c.controlPlane = append(c.controlPlane, node)
	}
	if !c.unavailable(node) {
		return
	}
	for _, g := range c.groups(node) {
		t := c.tally(g)
		if t.unavailable++; c.taken[node.Name] {
			t.taken++
		} else {
			t.strays = append(t.strays, node.Name)
		}
	}
}

func (c *Census) tally(g group) *tally {
	if c.tallies[g] == nil {
		c.tallies[g] = &tally{}
	}
	return c.tallies[g]
}

// HasOnlyFleetLimit reports whether no other limit could ever refuse the Node.
func (c *Census) HasOnlyFleetLimit(node *corev1.Node) bool {
	return len(c.groups(node)) == 1 && !nodestate.ControlPlane(node)
}

func (c *Census) unavailable(node *corev1.Node) bool {
	return c.taken[node.Name] || nodestate.Unavailable(node)
}

// Refuse returns why the Node cannot enter maintenance now, or the zero Refusal if it can. The message leaves out the
// current counts. Otherwise each admission would cause a status write for every waiting request.
func (c *Census) Refuse(node *corev1.Node) Refusal {
	for _, other := range lo.Ternary(nodestate.ControlPlane(node), c.controlPlane, nil) {
		// A control-plane Node that is not Ready may be repaired even if others are down, unless one is under
		// maintenance.
		if other.Name != node.Name && (c.taken[other.Name] || nodestate.Unavailable(other) && nodestate.Ready(node)) {
			return Refusal{Reason: v1alpha1.ReasonControlPlane, Message: fmt.Sprintf("control-plane node %s is unavailable, and only one may be at a time", other.Name)}
		}
	}
	for _, g := range c.groups(node) {
		t := c.tally(g)
		allowed, v := c.limitOf(g, t.nodes)
		// A Node that is already down takes no more capacity away, so only admitted requests count against it. They
		// must stay within the limit, because the Node may recover.
		used, strays := t.unavailable, t.strays
		if nodestate.Unavailable(node) {
			used, strays = t.taken, nil
		}
		if used >= allowed {
			v.Message = fmt.Sprintf("%s is at its limit of unavailable nodes, which is %d%s", v.Group, allowed, lo.Ternary(allowed == 0, "; raise it", describeStrays(strays)))
			return v
		}
	}
	return Refusal{}
}

// limitOf returns how many of the group's Nodes may be unavailable, and a refusal that names the group.
func (c *Census) limitOf(g group, nodes int) (int, Refusal) {
	switch {
	case g.byPolicy:
		p := c.limiting[g.policyIndex]
		allowed, _ := nodestate.Limit(*p.Spec.MaxUnavailable, nodes)
		return allowed, Refusal{Reason: v1alpha1.ReasonPolicyLimit, Group: "maintenancepolicy " + p.Name, Policy: p.Name}
	case g.key != "":
		return scale(c.PerLabel[g.key], nodes), Refusal{Reason: v1alpha1.ReasonLabelLimit, Group: g.key + "=" + g.value}
	}
	return scale(c.Fleet(), nodes), Refusal{Reason: v1alpha1.ReasonFleetLimit, Group: "the fleet"}
}

func describeStrays(strays []string) string {
	const shown = 5
	if len(strays) == 0 {
		return "; end another request to make room"
	}
	return "; down for other reasons than maintenance: " + strings.Join(lo.Slice(strays, 0, shown), ", ") + lo.Ternary(len(strays) > shown, " and more", "")
}

// Take counts the Node as admitted.
func (c *Census) Take(node *corev1.Node) {
	for _, g := range c.groups(node) {
		t := c.tally(g)
		if t.taken++; nodestate.Unavailable(node) {
			t.strays = lo.Without(t.strays, node.Name)
		} else {
			t.unavailable++
		}
	}
	c.taken[node.Name] = true
}
