package readiness

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// retaintInterval bounds a contest with another remover of the same taint, such as the vendor's own.
const retaintInterval = time.Minute

// agent is the state of a node's agent pods.
type agent struct {
	present, ready bool
	// unreadySince is the latest among them. With no pod it is when that was noticed, until the reports have expired.
	unreadySince time.Time
}

// with counts one more pod. A pod on its way out lifts nothing, and may have no successor.
func (a agent) with(pod *corev1.Pod) agent {
	if !pod.DeletionTimestamp.IsZero() {
		return a
	}
	ready, since := kube.PodReady(pod)
	return agent{present: true, ready: a.ready || ready, unreadySince: later(a.unreadySince, since)}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// finding is one gate on one node.
type finding struct {
	gate   *v1alpha1.ReadinessGate
	report gate.Report
	// expires means that report is what the Node is yet to be told.
	expires bool
	// due is the ground for adding the taint now, if there is one.
	due string
}

// ruling is all that the guard would do to one node.
type ruling struct {
	node     *corev1.Node
	agent    agent
	findings []finding
	// forget has the recorded keys that no longer apply.
	forget []string
	// prune means that the Node has conditions of gates that are gone, and no agent to drop them.
	prune bool
	// held means that a restored taint is what keeps pods off the Node, which so counts towards the limit.
	held bool
	// withheldBy is set for a node with a taint due that it does not get.
	withheldBy string
	// review is when the ruling changes with no event.
	review time.Time
}

// judge decides on a node as if there were no limit.
func judge(node *corev1.Node, all []*v1alpha1.ReadinessGate, a agent, grace time.Duration, now time.Time) ruling {
	gates, ours := gate.On(node, all), restoredOn(node)
	r := ruling{node: node, agent: a, held: taint.Has(node, ours.owns) && !unreachable(node)}
	mayTaint := a.present && node.DeletionTimestamp.IsZero() && !unreachable(node)
	r.prune = !a.ready && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return gate.Orphaned(c, gates) })
	var contested []string
	for _, g := range gates {
		f, key := finding{gate: g, report: gate.Read(node, g)}, g.Spec.Taint.Key
		// A report shows that the agent was alive then. Its pod turns Ready some seconds later.
		if f.report.Open() && !a.ready && !a.unreadySince.IsZero() && r.reached(later(a.unreadySince, f.report.Written).Add(grace), now) {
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
		r.findings = append(r.findings, f)
	}
	for key := range ours {
		stands := taint.Has(node, func(t corev1.Taint) bool { return t.Key == key && ours.owns(t) })
		if !gate.HasKey(gates, key) || !stands && !slices.Contains(contested, key) {
			r.forget = append(r.forget, key)
		}
	}
	return r
}

// unreachable holds for a node whose kubelet is silent. Kubernetes keeps pods off it, and it may stay so for days.
func unreachable(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}

// reached reports whether the time has come, and otherwise asks for a review then.
func (r *ruling) reached(at, now time.Time) bool {
	if now.Before(at) && (r.review.IsZero() || at.Before(r.review)) {
		r.review = at
	}
	return !now.Before(at)
}

func (r *ruling) due() bool {
	return slices.ContainsFunc(r.findings, func(f finding) bool { return f.due != "" })
}

func (r *ruling) expires() bool {
	return slices.ContainsFunc(r.findings, func(f finding) bool { return f.expires })
}

// ration marks the nodes that may not have their taint. One that has another already takes no more of the limit.
func ration(rulings []ruling, limit int, dryRun bool) {
	for _, r := range rulings {
		if r.held {
			limit--
		}
	}
	for i := range rulings {
		switch r := &rulings[i]; {
		case !r.due():
		case !r.held && limit <= 0:
			r.withheldBy = v1alpha1.WithheldByFleetLimit
		default:
			if !r.held {
				limit--
			}
			if dryRun {
				r.withheldBy = v1alpha1.WithheldByDryRun
			}
		}
	}
}
