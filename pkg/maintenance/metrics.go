package maintenance

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/kube/meter"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// meters holds the Prometheus metrics. It is nil if the reconciler has no manager, and then records nothing.
type meters struct {
	requests, blocked, volumes, pending, stalled *prometheus.GaugeVec
	pods, completed                              *prometheus.CounterVec
	drains                                       prometheus.Histogram
	// shown maps each request's name to the node and phase labels of its current series.
	shown sync.Map
}

func newMeters() (*meters, error) {
	var m meters
	var errs [8]error
	m.requests, errs[0] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_maintenance_requests", Help: "1 for each NodeMaintenance that is no dry run, in its phase.",
	}, []string{"request", "node", "phase"}))
	m.blocked, errs[1] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_maintenance_blocking_pods", Help: "Pods that hold up the drain of a running NodeMaintenance.",
	}, []string{"request", "node"}))
	m.pods, errs[2] = meter.Shared(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "slipway_maintenance_pods_removed_total", Help: "Pods that maintenance has evicted, or forced after a deadline.",
	}, []string{"how"}))
	m.drains, errs[3] = meter.Shared(prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "slipway_maintenance_drain_duration_seconds", Help: "The time from the cordon until the node was drained.", Buckets: prometheus.ExponentialBuckets(1, 3, 11),
	}))
	m.volumes, errs[4] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_maintenance_blocking_volumes", Help: "Volumes that are not detached in time, and hold up the drain of a running NodeMaintenance.",
	}, []string{"request", "node"}))
	m.pending, errs[5] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_maintenance_blocked_requests", Help: "1 for a NodeMaintenance whose drain or reboot cannot start, unless it waits for a policy's window, freeze, interval or pause.",
	}, []string{"request", "node"}))
	m.stalled, errs[6] = meter.Shared(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "slipway_maintenance_stalled_requests", Help: "1 for a running NodeMaintenance whose task, reboot or replacement needs a person.",
	}, []string{"request", "node"}))
	m.completed, errs[7] = meter.Shared(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "slipway_maintenance_completed_total", Help: "Nodes that have been rebooted, or replaced.",
	}, []string{"action"}))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	// Both series exist from the start, so that a rate sees the first reboot.
	m.completed.WithLabelValues(string(v1alpha1.ActionReboot))
	m.completed.WithLabelValues(string(v1alpha1.ActionReplace))
	return &m, nil
}

// set updates the request's gauges. queuedFor, if it is not empty, replaces the reason in the request's status.
func (m *meters) set(request *v1alpha1.NodeMaintenance, queuedFor string) {
	if m == nil || request.Spec.DryRun || request.Status.Phase == "" {
		return
	}
	// Delete the series only if its labels change. A scrape that missed it would restart an alert's "for" duration.
	now := [2]string{nodeName(request), string(request.Status.Phase)}
	if was, _ := m.shown.Load(request.Name); was != now {
		m.forget(request.Name)
		m.shown.Store(request.Name, now)
	}
	m.requests.WithLabelValues(request.Name, now[0], now[1]).Set(1)
	if request.Status.Phase == v1alpha1.MaintenancePending {
		scheduled := slices.Contains([]string{
			v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonFreeze, v1alpha1.ReasonMinInterval, v1alpha1.ReasonPolicyPaused,
		}, cmp.Or(queuedFor, drainedCondition(request).Reason))
		m.pending.WithLabelValues(request.Name, now[0]).Set(lo.Ternary(scheduled, 0.0, 1))
	}
	if !request.Status.DrainStartTime.IsZero() && !progress.HasEnded(request) {
		m.stalled.WithLabelValues(request.Name, now[0]).Set(lo.Ternary(progress.IsStalled(request), 1.0, 0))
	}
	if request.Status.Phase == v1alpha1.MaintenanceRunning {
		if request.Spec.Action == v1alpha1.ActionReboot {
			held := slices.Contains([]string{v1alpha1.ReasonControlPlane, v1alpha1.ReasonPolicyInvalid}, drainedCondition(request).Reason)
			m.pending.WithLabelValues(request.Name, now[0]).Set(lo.Ternary(held, 1.0, 0))
		}
		pods := lo.CountBy(request.Status.BlockingPods, func(b v1alpha1.BlockingPod) bool { return !b.OnPurpose })
		m.blocked.WithLabelValues(request.Name, now[0]).Set(float64(pods))
		// A drain that is blocked because it cannot read something must raise an alert too.
		blocked := pods == 0 && drainedCondition(request).Reason == v1alpha1.ReasonDrainBlocked
		m.volumes.WithLabelValues(request.Name, now[0]).Set(float64(lo.Ternary(blocked, max(1, len(request.Status.AttachedVolumes)), 0)))
	}
}

func (m *meters) forget(request string) {
	if m == nil {
		return
	}
	stored, _ := m.shown.LoadAndDelete(request)
	was, _ := stored.([2]string)
	m.requests.DeleteLabelValues(request, was[0], was[1])
	for _, gauge := range []*prometheus.GaugeVec{m.blocked, m.volumes, m.pending, m.stalled} {
		gauge.DeleteLabelValues(request, was[0])
	}
}

func (m *meters) countRemoved(forced bool) {
	if m != nil {
		// Both series exist from the first pod on, so that a rate sees the first that is forced.
		m.pods.WithLabelValues("evicted").Add(lo.Ternary(forced, 0.0, 1))
		m.pods.WithLabelValues("forced").Add(lo.Ternary(forced, 1.0, 0))
	}
}

func (m *meters) countCompleted(action v1alpha1.MaintenanceAction) {
	if m != nil {
		m.completed.WithLabelValues(string(action)).Inc()
	}
}

func (m *meters) drained(took time.Duration) {
	if m != nil {
		m.drains.Observe(took.Seconds())
	}
}
