package readiness

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/kube/meter"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

type meters struct {
	gateNodes, holdNodes, guardNodes *prometheus.GaugeVec
	restored                         *prometheus.CounterVec
	// gates names the ReadinessGates that currently have metric series.
	gates []string
}

func newMeters() (*meters, error) {
	var m meters
	var errs [4]error
	m.gateNodes, errs[0] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_gate_nodes", Help: "Nodes on which a readiness gate is open, and shut, and nodes with its taint that it does not select.",
	}, []string{"gate", "state"}))
	m.guardNodes, errs[1] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_guard_nodes", Help: "Nodes that have a restored taint, that the fleet-wide limit keeps from one, and that a dry run does.",
	}, []string{"state"}))
	m.restored, errs[2] = meter.Shared(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "slipway_guard_restored_total", Help: "Times that a readiness gate's taint was put back on a node.",
	}, []string{"gate", "reason"}))
	m.holdNodes, errs[3] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_gate_hold_nodes", Help: "Nodes whose bound pods a readiness gate holds, has let go in this boot before it opened, and cannot hold.",
	}, []string{"gate", "state"}))
	return &m, errors.Join(errs[:]...)
}

func (m *meters) set(statuses map[string]*v1alpha1.ReadinessGateStatus, nodePlans []nodePlan) {
	for _, name := range m.gates {
		if statuses[name] == nil {
			m.gateNodes.DeletePartialMatch(prometheus.Labels{"gate": name})
			m.restored.DeletePartialMatch(prometheus.Labels{"gate": name})
		}
		if lo.FromPtr(statuses[name]).HoldPods == nil {
			m.holdNodes.DeletePartialMatch(prometheus.Labels{"gate": name})
		}
	}
	m.gates = lo.Keys(statuses)
	for name, status := range statuses {
		m.gateNodes.WithLabelValues(name, "open").Set(float64(status.Open))
		m.gateNodes.WithLabelValues(name, "shut").Set(float64(status.Shut))
		m.gateNodes.WithLabelValues(name, "stranded").Set(float64(status.Stranded))
		if holds := status.HoldPods; holds != nil {
			m.holdNodes.WithLabelValues(name, "holding").Set(float64(holds.Holding))
			m.holdNodes.WithLabelValues(name, "released").Set(float64(holds.Released))
			m.holdNodes.WithLabelValues(name, "not_held").Set(float64(holds.NotHeld))
		}
	}
	for state, counts := range map[string]func(nodePlan) bool{
		"tainted": func(r nodePlan) bool { return r.tainted },
		"limited": func(r nodePlan) bool { return r.withheldBy == v1alpha1.WithheldByFleetLimit },
		"dry_run": func(r nodePlan) bool { return r.withheldBy == v1alpha1.WithheldByDryRun },
	} {
		m.guardNodes.WithLabelValues(state).Set(float64(lo.CountBy(nodePlans, counts)))
	}
}
