package readiness

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

var errAgentIsBack = errors.New("the agent's pod is no longer as the cache has it")

// applyPlan applies a plan to its Node. It writes the gate conditions before the taints. The agent removes taints
// based only on those conditions, so it cannot then undo the new taint. Both writes fail if the Node has changed since
// the plan was made.
func (s *sweeper) applyPlan(ctx context.Context, r nodePlan) error {
	node, err := s.amendReports(ctx, r)
	if err != nil {
		return err
	}
	due := lo.Filter(r.gateStates, func(f gateState, _ int) bool { return f.due != "" && r.withheldBy == "" })
	if len(due) > 0 {
		s.touched[node.Name] = true
	}
	err = taint.Editor{Writer: s.client, Ledger: &s.ledger}.EditOnce(ctx, node, func(n *corev1.Node) {
		if r.unreadable {
			delete(n.Annotations, v1alpha1.RestoredTaintsAnnotation)
		}
		for _, key := range r.forget {
			forget(n, key)
		}
		for _, f := range lo.UniqBy(due, func(f gateState) string { return f.gate.Spec.Taint.Key }) {
			restore(n, f.gate.Spec.Taint, s.Clock.Now())
		}
	})
	if err != nil {
		return err
	}
	if r.unreadable {
		s.recorder.Event(node, corev1.EventTypeWarning, "TaintRecordLost", "Removed the annotation "+v1alpha1.RestoredTaintsAnnotation+
			", which could not be read. The agent still lifts the taint of an open gate; remove by hand any taint whose gate is gone")
	}
	for _, f := range due {
		message := "Restored " + describe(f)
		if _, again := restoredOn(node)[f.gate.Spec.Taint.Key]; again {
			message += ". Something other than the agent had lifted it; turn that remover off"
		}
		s.recorder.Event(node, corev1.EventTypeWarning, "TaintRestored", message)
		s.meters.restored.WithLabelValues(f.gate.Name, f.due).Inc()
		log.FromContext(ctx).Info("restored a taint", "node", node.Name, "gate", f.gate.Name, "reason", f.due)
	}
	return nil
}

// amendReports expires or removes the Node's gate conditions as the plan says, and returns the updated Node.
func (s *sweeper) amendReports(ctx context.Context, r nodePlan) (*corev1.Node, error) {
	expires := r.expires() && !s.DryRun
	if !expires && !r.prune {
		return r.node, nil
	}
	edited := r.node.DeepCopy()
	if r.prune {
		gate.Prune(edited, lo.Map(r.gateStates, func(f gateState, _ int) *v1alpha1.ReadinessGate { return f.gate }))
	}
	if expires {
		if err := s.confirmGone(ctx, r.node, r.agent); err != nil {
			return nil, err
		}
		for _, f := range r.gateStates {
			if f.expires {
				gate.Write(edited, f.gate, f.report, s.Clock.Now())
			}
		}
	}
	if err := guarded.PatchStatus(ctx, s.client, r.node, edited); err != nil {
		return nil, fmt.Errorf("updating the conditions of node %s: %w", r.node.Name, err)
	}
	s.ledger.Wrote(edited)
	if expires && !r.agent.present {
		// If the condition is renewed now, the agent must run outside the selected pods, so do not expire it again.
		s.expiredPodless[r.node.UID] = true
	}
	return edited, nil
}

// confirmGone checks with the API server that the Node's agent pod is still missing or not Ready. The Node's
// resourceVersion does not protect against a stale pod in the cache.
func (s *sweeper) confirmGone(ctx context.Context, node *corev1.Node, judged agent) error {
	var pods corev1.PodList
	if err := s.live.List(ctx, &pods, client.InNamespace(s.AgentNamespace),
		client.MatchingLabelsSelector{Selector: s.AgentSelector}, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return fmt.Errorf("reading the agent's pod on node %s: %w", node.Name, err)
	}
	a := lo.Reduce(pods.Items, func(a agent, pod corev1.Pod, _ int) agent { return a.with(&pod) }, agent{})
	if a.ready || a.present != judged.present || !a.changed.Equal(judged.changed) {
		return errAgentIsBack
	}
	return nil
}

// announce records an event on each Node whose taint is withheld, once for as long as the cause stays the same.
func (s *sweeper) announce(nodePlans []nodePlan, limit int) {
	announced := map[string]string{}
	for _, r := range nodePlans {
		if r.withheldBy == "" {
			continue
		}
		if announced[r.node.Name] = r.withheldBy; s.announced[r.node.Name] == r.withheldBy {
			continue
		}
		f, _ := lo.Find(r.gateStates, func(f gateState) bool { return f.due != "" })
		if r.withheldBy == v1alpha1.WithheldByDryRun {
			s.recorder.Event(r.node, corev1.EventTypeNormal, "WouldRestoreTaint", "Would restore "+describe(f))
		} else {
			s.recorder.Eventf(r.node, corev1.EventTypeWarning, "TaintWithheld", "The fleet-wide limit of %d nodes holds back %s", limit, describe(f))
		}
	}
	s.announced = announced
}

func describe(f gateState) string {
	return fmt.Sprintf("taint %s for gate %s (%s): %s", f.gate.Spec.Taint.Key, f.gate.Name, f.due, explain(f.report))
}

func explain(report gate.Report) string {
	switch {
	case report.Status == "":
		return "the agent has not reported; see whether it runs on this node"
	case !report.ThisBoot:
		return "the node has rebooted, and the agent has not reported since"
	}
	return report.Message
}
