package readiness

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// retaintInterval is the minimum time before the same taint is restored again. It limits a fight with another
// controller that removes the taint, such as the vendor's own.
const retaintInterval = time.Minute

// agent is the state of a node's agent pods.
type agent struct {
	present, ready bool
	// changed is the latest time, by the kubelet's clock, at which one of the pods became or stopped being Ready.
	changed time.Time
	// unreadySince is when the guard last saw a sign of life from an agent that is not Ready: a change of its pod, or a write
	// of a gate's condition. It is zero if there is no pod, and the gate conditions have already expired once.
	unreadySince time.Time
}

// with returns the state with one more pod included. It ignores a terminating pod, which removes no taints and may not
// be replaced.
func (a agent) with(pod *corev1.Pod) agent {
	if !pod.DeletionTimestamp.IsZero() {
		return a
	}
	ready, since := kube.PodReady(pod)
	return agent{present: true, ready: a.ready || ready, changed: lo.Latest(a.changed, since)}
}

// gateState is the state of one gate on one Node.
type gateState struct {
	gate   *v1alpha1.ReadinessGate
	report gate.Report
	// expires is true if report is an expired condition that has not been written to the Node yet.
	expires bool
	// due is the reason to restore the taint now, or "" if there is none.
	due string
}

// nodePlan holds all the changes that the guard has decided to make to one Node.
type nodePlan struct {
	node       *corev1.Node
	agent      agent
	gateStates []gateState
	// forget lists the keys to remove from the restored-taints annotation, because they no longer apply.
	forget []string
	// prune is true if the Node has conditions of gates that no longer apply, and no Ready agent to remove them.
	prune bool
	// tainted is true if the Node has a restored taint, and its kubelet is reporting.
	tainted bool
	// unreadable is true if the restored-taints annotation cannot be read. It is then removed.
	unreadable bool
	// withheldBy says why a taint that is due is not restored: the fleet-wide limit or a dry run.
	withheldBy string
	// review is when the Node must be evaluated again, even if no event arrives.
	review time.Time
}

// judge returns the plan for one Node, without applying the fleet-wide limit.
func judge(node *corev1.Node, all []*v1alpha1.ReadinessGate, a agent, grace time.Duration, now time.Time) nodePlan {
	gates, ours := gate.On(node, all), restoredOn(node)
	r := nodePlan{node: node, agent: a, tainted: taint.Has(node, ours.owns) && !nodestate.Unreachable(node)}
	r.unreadable = len(ours) == 0 && metav1.HasAnnotation(node.ObjectMeta, v1alpha1.RestoredTaintsAnnotation)
	// Kubernetes already keeps pods off an unreachable Node, and it may stay unreachable for days.
	mayTaint := a.present && node.DeletionTimestamp.IsZero() && !nodestate.Unreachable(node)
	r.prune = !a.ready && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return gate.Orphaned(c, gates) })
	var contested []string
	for _, g := range gates {
		f, key := gateState{gate: g, report: gate.Read(node, g)}, g.Spec.Taint.Key
		if f.report.Open() && !a.ready && !a.unreadySince.IsZero() && r.reached(a.unreadySince.Add(grace), now) {
			f.expires, f.report = true, gate.Report{
				Status: corev1.ConditionUnknown, Reason: v1alpha1.ReasonAgentGone, ThisBoot: true,
				Message: "the gate was open, and the agent's pod on this node is gone or no longer Ready",
			}
		}
		if due := f.report.Due(g.Spec.Mode); due != "" && mayTaint && !taint.Has(node, taint.WithKey(key)) {
			if added, again := ours[key]; !again || r.reached(added.Add(retaintInterval), now) {
				f.due = due
			}
			contested = append(contested, key)
		}
		r.gateStates = append(r.gateStates, f)
	}
	for key := range ours {
		stands := taint.Has(node, func(t corev1.Taint) bool { return t.Key == key && ours.owns(t) })
		if !gate.HasKey(gates, key) || !stands && !slices.Contains(contested, key) {
			r.forget = append(r.forget, key)
		}
	}
	return r
}

// reached reports whether the time at has come. If not, it schedules a review for that time.
func (r *nodePlan) reached(at, now time.Time) bool {
	if now.Before(at) && (r.review.IsZero() || at.Before(r.review)) {
		r.review = at
	}
	return !now.Before(at)
}

func (r *nodePlan) due() bool {
	return slices.ContainsFunc(r.gateStates, func(f gateState) bool { return f.due != "" })
}

// isExposed reports whether the Node takes pods although a gate's taint is to be restored.
func isExposed(r nodePlan) bool {
	return r.due() && r.withheldBy == "" && !nodestate.Withdrawn(r.node)
}

func (r *nodePlan) expires() bool {
	return slices.ContainsFunc(r.gateStates, func(f gateState) bool { return f.expires })
}

// applyLimit applies the fleet-wide limit and the dry run, by setting withheldBy. A Node that already has a restored taint
// is not counted against the limit again. A Node that is out of service anyway, such as a cordoned one, is not counted at all.
func applyLimit(nodePlans []nodePlan, limit int, dryRun bool) {
	limit -= lo.CountBy(nodePlans, func(r nodePlan) bool { return r.tainted && !nodestate.Withdrawn(r.node) })
	for i := range nodePlans {
		r := &nodePlans[i]
		switch takesCapacity := !r.tainted && !nodestate.Withdrawn(r.node); {
		case !r.due():
		case takesCapacity && limit <= 0:
			r.withheldBy = v1alpha1.WithheldByFleetLimit
		default:
			if takesCapacity {
				limit--
			}
			if dryRun {
				r.withheldBy = v1alpha1.WithheldByDryRun
			}
		}
	}
}
