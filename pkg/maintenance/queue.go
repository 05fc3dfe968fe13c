package maintenance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// admission is the result of checking a request for admission. An empty reason means that it is admitted.
type admission struct {
	reason, message string
	// final is true if the request can never be admitted, and must fail.
	final bool
	node  *corev1.Node
}

// byArrival orders requests by resourceVersion, because creation timestamps have a resolution of only one second.
func byArrival(a, b *v1alpha1.NodeMaintenance) int {
	order, _ := resourceversion.CompareResourceVersion(cmp.Or(a.Status.Arrival, a.ResourceVersion), cmp.Or(b.Status.Arrival, b.ResourceVersion))
	return cmp.Or(order, cmp.Compare(a.Name, b.Name))
}

// judge decides whether a waiting request can be admitted. Earlier requests get their share of the budget first, even
// if they have not been admitted yet. An earlier request that has to wait does not block later ones.
func judge(request *v1alpha1.NodeMaintenance, all []*v1alpha1.NodeMaintenance, nodes []*corev1.Node, budget Budget) admission {
	q := newQueue(lo.Reject(all, func(other *v1alpha1.NodeMaintenance, _ int) bool { return other.Name == request.Name }), nodes, budget)
	for _, other := range q.waiting {
		if request.Spec.DryRun || byArrival(other, request) < 0 {
			q.serve(other)
		}
	}
	return q.serve(request)
}

// outdated returns the waiting requests whose Admitted condition differs from their current admission.
func outdated(all []*v1alpha1.NodeMaintenance, nodes []*corev1.Node, budget Budget) []*v1alpha1.NodeMaintenance {
	q := newQueue(all, nodes, budget)
	return lo.Filter(q.waiting, func(request *v1alpha1.NodeMaintenance, _ int) bool {
		v, said := q.serve(request), meta.FindStatusCondition(request.Status.Conditions, v1alpha1.ConditionAdmitted)
		return said == nil || said.Reason != v.reason || said.Message != v.message
	})
}

func waits(request *v1alpha1.NodeMaintenance) bool {
	return !holds(request) && !over(request) && !request.Spec.DryRun
}

func nodeName(request *v1alpha1.NodeMaintenance) string {
	return request.Spec.NodeName
}

type queue struct {
	*census
	nodes map[string]*corev1.Node
	// owners maps a Node's name to the request that is admitted for it, or is next in line.
	owners map[string]*v1alpha1.NodeMaintenance
	// waiting is in the order of arrival.
	waiting []*v1alpha1.NodeMaintenance
}

func newQueue(all []*v1alpha1.NodeMaintenance, nodes []*corev1.Node, budget Budget) queue {
	owners := lo.KeyBy(lo.Filter(all, func(request *v1alpha1.NodeMaintenance, _ int) bool { return holds(request) }), nodeName)
	waiting := lo.Filter(all, func(request *v1alpha1.NodeMaintenance, _ int) bool { return waits(request) })
	slices.SortFunc(waiting, byArrival)
	return queue{
		census: newCensus(budget, nodes, lo.MapValues(owners, func(*v1alpha1.NodeMaintenance, string) bool { return true })),
		nodes:  lo.KeyBy(nodes, func(n *corev1.Node) string { return n.Name }), owners: owners, waiting: waiting,
	}
}

func (q queue) serve(request *v1alpha1.NodeMaintenance) admission {
	name := nodeName(request)
	node, owner := q.nodes[name], q.owners[name]
	switch {
	case node == nil:
		return admission{final: true, reason: v1alpha1.ReasonNodeNotFound, message: fmt.Sprintf("there is no node %s; see kubectl get nodes, and make a new request", name)}
	case !node.DeletionTimestamp.IsZero():
		return admission{final: true, reason: v1alpha1.ReasonNodeGone, message: fmt.Sprintf("node %s is being deleted", name)}
	case owner != nil && !over(owner):
		return admission{final: true, reason: v1alpha1.ReasonDuplicateRequest, message: fmt.Sprintf("nodemaintenance %s is for node %s already; delete this one", owner.Name, name)}
	}
	if q.owners[name] = request; owner != nil {
		return admission{reason: v1alpha1.ReasonPreviousRequest, message: fmt.Sprintf("nodemaintenance %s is still giving node %s back", owner.Name, name)}
	}
	if nodestate.Leaving(node) || nodestate.Rebooting(node) {
		return admission{reason: v1alpha1.ReasonNodeLeaving, message: fmt.Sprintf("an autoscaler is removing or rebooting node %s", name)}
	}
	if refusal := q.refuse(node); refusal.reason != "" {
		return refusal
	}
	q.take(node)
	return admission{node: node}
}
