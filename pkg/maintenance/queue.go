package maintenance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// admission is the result of checking a request for admission. An empty reason means that it is admitted.
type admission struct {
	reason, message string
	// final is true if the request can never be admitted, and must fail.
	final bool
	node  *corev1.Node
	// hold is set if a policy keeps the request waiting.
	hold policy.Hold
	// queuedFor is the reason that a request far back in the queue would give, if it gave the details.
	queuedFor string
}

// The first alwaysExplained requests that wait say what they wait for. So does the first with each other cause, up to
// maxExplained in all. Any change then rewrites nine requests at most.
const alwaysExplained, maxExplained = 3, 6

// rules are all that admission goes by, besides the requests and the fleet.
type rules struct {
	budget   Budget
	policies []*policy.Policy
	now      time.Time
	// newerNodes has Nodes that were read later than the fleet's, by name. A nil Node has been deleted.
	newerNodes map[string]*corev1.Node
}

// byArrival orders requests by resourceVersion, because creation timestamps have a resolution of only one second.
func byArrival(a, b *v1alpha1.NodeMaintenance) int {
	order, _ := resourceversion.CompareResourceVersion(cmp.Or(a.Status.Arrival, a.ResourceVersion), cmp.Or(b.Status.Arrival, b.ResourceVersion))
	return cmp.Or(order, cmp.Compare(a.Name, b.Name))
}

func urgentFirst(a, b *v1alpha1.NodeMaintenance) int {
	return cmp.Or(cmp.Compare(lo.Ternary(a.Spec.Urgent, 0, 1), lo.Ternary(b.Spec.Urgent, 0, 1)), byArrival(a, b))
}

// judge decides whether a waiting request can be admitted. Those ahead of it get their share of the budget first, even
// if they have not been admitted yet. One that has to wait does not block those behind it.
func judge(request *v1alpha1.NodeMaintenance, all []*v1alpha1.NodeMaintenance, fleet *census.Fleet, r rules) admission {
	q := newQueue(append(lo.Reject(all, func(other *v1alpha1.NodeMaintenance, _ int) bool { return other.Name == request.Name }), request), fleet, r)
	for _, other := range q.waiting {
		if urgentFirst(other, request) < 0 || request.Spec.DryRun && !request.Spec.Urgent {
			q.serve(other)
		}
	}
	return q.serve(request)
}

// A checkedRequest is a waiting request, and its admission.
type checkedRequest struct {
	request *v1alpha1.NodeMaintenance
	admission
}

// judgeAll checks all waiting requests in one pass over the queue.
func judgeAll(all []*v1alpha1.NodeMaintenance, fleet *census.Fleet, r rules) []checkedRequest {
	q := newQueue(all, fleet, r)
	return lo.Map(q.waiting, func(request *v1alpha1.NodeMaintenance, _ int) checkedRequest {
		return checkedRequest{request, q.serve(request)}
	})
}

// isOutdated reports whether the request's Admitted condition differs from its admission.
func (c checkedRequest) isOutdated() bool {
	said := meta.FindStatusCondition(c.request.Status.Conditions, v1alpha1.ConditionAdmitted)
	return said == nil || said.Reason != c.reason || said.Message != c.message
}

func waits(request *v1alpha1.NodeMaintenance) bool {
	return !progress.Holds(request) && !progress.IsOver(request) && !request.Spec.DryRun
}

func nodeName(request *v1alpha1.NodeMaintenance) string {
	return request.Spec.NodeName
}

type queue struct {
	census *census.Census
	rules  rules
	// holders maps a Node's name to the request that is admitted for it, and firsts to the first that has been waiting for it.
	holders, firsts map[string]*v1alpha1.NodeMaintenance
	// waiting is in the order in which the requests are served.
	waiting []*v1alpha1.NodeMaintenance
	// startingUnder has the policies of the Nodes that have been served and admitted.
	startingUnder map[*policy.Policy]bool
	// causes has what the requests that have been served say that they wait for. explained is how many say it.
	causes    map[cause]bool
	explained int
}

// A cause is a reason to wait, and the policy or the group of Nodes that it comes from.
type cause struct{ reason, source string }

func newQueue(all []*v1alpha1.NodeMaintenance, fleet *census.Fleet, r rules) *queue {
	holders := lo.KeyBy(lo.Filter(all, func(request *v1alpha1.NodeMaintenance, _ int) bool { return progress.Holds(request) }), nodeName)
	waiting := lo.Filter(all, func(request *v1alpha1.NodeMaintenance, _ int) bool { return waits(request) })
	slices.SortFunc(waiting, byArrival)
	// A repair that has not begun gives way to any other request for its Node.
	repairs, others := lo.FilterReject(waiting, func(request *v1alpha1.NodeMaintenance, _ int) bool { return request.Spec.Repair != nil })
	firsts := lo.KeyBy(lo.UniqBy(append(others, repairs...), nodeName), nodeName)
	slices.SortFunc(waiting, urgentFirst)
	return &queue{
		census: fleet.Census(census.Limits(r.budget), r.policies, all, r.newerNodes), rules: r, causes: map[cause]bool{},
		holders: holders, firsts: firsts, waiting: waiting, startingUnder: map[*policy.Policy]bool{},
	}
}

func (q *queue) serve(request *v1alpha1.NodeMaintenance) admission {
	name := nodeName(request)
	node, holder, owner := q.census.Node(name), q.holders[name], q.firsts[name]
	if holder != nil && !progress.IsOver(holder) {
		owner = holder
	}
	switch {
	case node == nil:
		return admission{final: true, reason: v1alpha1.ReasonNodeNotFound, message: fmt.Sprintf("there is no node %s; see kubectl get nodes, and make a new request", name)}
	case !node.DeletionTimestamp.IsZero():
		return admission{final: true, reason: v1alpha1.ReasonNodeGone, message: fmt.Sprintf("node %s is being deleted", name)}
	case owner != nil && owner != request:
		return admission{final: true, reason: v1alpha1.ReasonDuplicateRequest, message: fmt.Sprintf("nodemaintenance %s is for node %s already; delete this one", owner.Name, name)}
	case holder != nil:
		return admission{reason: v1alpha1.ReasonPreviousRequest, message: fmt.Sprintf("nodemaintenance %s is still giving node %s back", holder.Name, name)}
	case nodestate.Leaving(node) || nodestate.Rebooting(node):
		return admission{reason: v1alpha1.ReasonNodeLeaving, message: fmt.Sprintf("an autoscaler is removing or rebooting node %s", name)}
	}
	if waiting, unmet := unmetPrecondition(request); unmet {
		return waiting
	}
	// A request that has only lost its finalizer has started already.
	policies := lo.Ternary(request.UID != "" && changesOn(node).UID == request.UID, nil, policy.On(node, q.rules.policies))
	hasInterval := slices.ContainsFunc(policies, (*policy.Policy).HasInterval)
	if wait, source := q.waitOf(request, node, policies); wait.reason != "" {
		// The time at which a window or a freeze lets a Node start depends on other Nodes only through an interval.
		independent := slices.Contains([]string{v1alpha1.ReasonPolicyInvalid, v1alpha1.ReasonPolicyPaused}, wait.reason) ||
			!hasInterval && slices.Contains([]string{v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonFreeze}, wait.reason)
		if independent || request.Spec.DryRun || q.explain(cause{wait.reason, source}) {
			return wait
		}
		return queuedBehindOthers(wait.reason, !hasInterval && q.census.HasOnlyFleetLimit(node))
	}
	for _, p := range policies {
		q.startingUnder[p] = true
	}
	q.census.Take(node)
	return admission{node: node}
}

// waitOf returns the policy's rule or the limit that keeps the request waiting, if any does.
func (q *queue) waitOf(request *v1alpha1.NodeMaintenance, node *corev1.Node, policies []*policy.Policy) (_ admission, source string) {
	if hold := policy.HoldOn(request, policies, q.rules.now); hold.Reason != "" {
		return heldBy(hold), hold.Policy
	}
	if refusal := q.census.Refuse(node); refusal.Reason != "" {
		return admission{reason: refusal.Reason, message: refusal.Message, hold: policy.Hold{Policy: refusal.Policy}}, refusal.Group
	}
	if p, found := lo.Find(policies, func(p *policy.Policy) bool { return p.HasInterval() && q.startingUnder[p] }); found && !request.Spec.Urgent {
		return heldBy(policy.Hold{Policy: p.Name, Reason: v1alpha1.ReasonMinInterval, Message: "maintenancepolicy " + p.Name + " starts one node at a time, and another is next"}), p.Name
	}
	return admission{}, ""
}

// explain reports whether the next request states this cause, and counts it if so.
func (q *queue) explain(c cause) bool {
	if q.explained >= lo.Ternary(q.causes[c], alwaysExplained, maxExplained) {
		return false
	}
	q.causes[c] = true
	q.explained++
	return true
}

// queuedBehindOthers says nothing that changes with another Node, since each such change would rewrite every waiting request.
// Which limit is full is such a fact, unless only one applies.
func queuedBehindOthers(reason string, hasOnlyFleetLimit bool) admission {
	const wayOut = "; the oldest pending requests in kubectl get nodemaintenances give the details"
	if hasOnlyFleetLimit {
		return admission{queuedFor: reason, reason: v1alpha1.ReasonFleetLimit, message: "the fleet is at its limit of unavailable nodes" + wayOut}
	}
	return admission{queuedFor: reason, reason: v1alpha1.ReasonQueued, message: "the node waits for a limit or a maintenancepolicy, behind earlier requests" + wayOut}
}

func heldBy(hold policy.Hold) admission {
	return admission{reason: hold.Reason, message: hold.Message, hold: hold}
}
