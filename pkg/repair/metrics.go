package repair

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/kube/meter"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// meters holds the Prometheus metrics. It is nil if the reconciler has no manager, and then records nothing.
type meters struct {
	nodes, storm *prometheus.GaugeVec
	steps        *prometheus.CounterVec
	// policies names the RepairPolicies that have series.
	policies []string
}

func newMeters() (*meters, error) {
	var m meters
	var errs [3]error
	m.nodes, errs[0] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_repair_nodes", Help: "The nodes of a RepairPolicy that are unhealthy or under repair, by their state.",
	}, []string{"policy", "state"}))
	m.storm, errs[1] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_repair_storm", Help: "1 while too many of a RepairPolicy's nodes are unhealthy for any repair to start.",
	}, []string{"policy"}))
	m.steps, errs[2] = meter.Shared(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "slipway_repair_steps_total", Help: "Steps of repairs that have ended.",
	}, []string{"policy", "action", "outcome"}))
	return &m, errors.Join(errs[:]...)
}

func (m *meters) set(policies []*policyState) {
	if m == nil {
		return
	}
	names := lo.Map(policies, func(w *policyState, _ int) string { return w.Name })
	for _, deleted := range lo.Without(m.policies, names...) {
		for _, vector := range []*prometheus.MetricVec{m.nodes.MetricVec, m.storm.MetricVec, m.steps.MetricVec} {
			vector.DeletePartialMatch(prometheus.Labels{"policy": deleted})
		}
	}
	m.policies = names
	for _, w := range policies {
		counts := lo.CountValuesBy(lo.Values(w.nodeStatuses), func(node v1alpha1.RepairNode) string { return node.State })
		for _, state := range states() {
			m.nodes.WithLabelValues(w.Name, state).Set(float64(counts[state]))
		}
		m.storm.WithLabelValues(w.Name).Set(lo.Ternary(w.storm.Reason == v1alpha1.ReasonTooManyUnhealthy, 1.0, 0))
	}
}

func (m *meters) countEnded(attempt progress.Attempt, outcome progress.Outcome) {
	if m != nil && lo.Contains(m.policies, attempt.Policy) {
		m.steps.WithLabelValues(attempt.Policy, string(attempt.Action), string(outcome)).Inc()
	}
}
