package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	maxListedNodes  = 10
	maxMessageBytes = 256
	// Every agent receives every status update, so updates are less frequent in a larger cluster: every 30 seconds for
	// 10,000 Nodes.
	statusIntervalPerNode = 3 * time.Millisecond
	minStatusInterval     = time.Second
)

// summarize returns each gate's status, by its name.
func summarize(gates []*v1alpha1.ReadinessGate, nodePlans []nodePlan) map[string]*v1alpha1.ReadinessGateStatus {
	statuses := map[string]*v1alpha1.ReadinessGateStatus{}
	for _, g := range gates {
		statuses[g.Name] = &v1alpha1.ReadinessGateStatus{ObservedGeneration: g.Generation}
		if g.Spec.HoldPods != nil {
			statuses[g.Name].HoldPods = &v1alpha1.HoldPodsStatus{}
		}
	}
	for _, r := range nodePlans {
		for _, f := range r.gateStates {
			count(statuses[f.gate.Name], r, f)
		}
	}
	for _, g := range gates {
		warnOfSelector(statuses[g.Name], g, nodePlans)
	}
	// A warning about the selector comes first.
	for _, r := range nodePlans {
		for _, f := range r.gateStates {
			if f.gate.Spec.HoldPods != nil {
				countHold(statuses[f.gate.Name], r.node, f.gate)
			}
		}
	}
	return statuses
}

// warnOfSelector shows the signs of a mistake in the gate's nodeSelector.
func warnOfSelector(status *v1alpha1.ReadinessGateStatus, g *v1alpha1.ReadinessGate, nodePlans []nodePlan) {
	key := g.Spec.Taint.Key
	for _, r := range nodePlans {
		if taint.Has(r.node, taint.WithKey(key)) && !slices.ContainsFunc(r.gateStates, func(f gateState) bool { return f.gate.Spec.Taint.Key == key }) {
			status.Stranded++
			status.Warning = cmp.Or(status.Warning, fmt.Sprintf("node %s has the taint %s, and spec.nodeSelector does not select it, so the gate will not remove it", r.node.Name, key))
		}
	}
	if status.Open+status.Shut == 0 && len(nodePlans) > 0 {
		status.Warning = cmp.Or(status.Warning, "spec.nodeSelector selects none of the cluster's nodes")
	}
}

func count(status *v1alpha1.ReadinessGateStatus, r nodePlan, f gateState) {
	if f.report.Open() {
		status.Open++
		return
	}
	shut := v1alpha1.ShutNode{
		Name: r.node.Name, Reason: cmp.Or(f.report.Due(f.gate.Spec.Mode), f.report.Reason, v1alpha1.ReasonNoReport),
		Message: text.Truncate(explain(f.report), maxMessageBytes),
	}
	at := len(status.ShutNodes)
	if status.Shut++; f.due != "" && r.withheldBy != "" {
		shut.WithheldBy, at = r.withheldBy, int(status.Withheld)
		status.Withheld++
	}
	if at < maxListedNodes {
		status.ShutNodes = slices.Insert(status.ShutNodes, at, shut)
		status.ShutNodes = status.ShutNodes[:min(len(status.ShutNodes), maxListedNodes)]
	}
}

// saveStatuses writes the changed statuses of the gates. If the rate limit delays them, it returns the time at which
// to try again.
func (s *sweeper) saveStatuses(ctx context.Context, gates []*v1alpha1.ReadinessGate, statuses map[string]*v1alpha1.ReadinessGateStatus, nodes int) (time.Time, error) {
	var errs []error
	now, allowed := s.Clock.Now(), s.statusWritten.Add(max(minStatusInterval, time.Duration(nodes)*statusIntervalPerNode))
	for _, g := range gates {
		if equality.Semantic.DeepEqual(g.Status, *statuses[g.Name]) || s.ledger.Stale(g) {
			continue
		}
		if now.Before(allowed) {
			return allowed, nil
		}
		// Use Update, because a patch would omit counts that are zero. A conflict needs no retry: the conflicting
		// write triggers another reconcile.
		g.Status, s.statusWritten = *statuses[g.Name], now
		if err := s.client.Status().Update(ctx, g); err == nil {
			s.ledger.Wrote(g)
		} else if !apierrors.IsConflict(err) && client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("updating the status of gate %s: %w", g.Name, err))
		}
	}
	return time.Time{}, errors.Join(errs...)
}
