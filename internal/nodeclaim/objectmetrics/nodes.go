package objectmetrics

import (
	"context"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodemetrics "sigs.k8s.io/karpenter/pkg/controllers/metrics/node"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/metrics"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// nodeMetrics serves the resources and the age of each Node in Karpenter's cluster state, and the cluster's utilization.
type nodeMetrics struct {
	cluster *state.Cluster
}

// nodeUsage is what a scrape needs of one Node of the cluster state.
type nodeUsage struct {
	node                                           *corev1.Node
	managed                                        bool
	requests, limits, daemonRequests, daemonLimits corev1.ResourceList
	// allocatable includes what the NodeClaim promises, until the Node is initialized.
	allocatable corev1.ResourceList
}

func (m nodeMetrics) Register(_ context.Context, mgr manager.Manager) error {
	return serveOnLeader(mgr, m.collect)
}

// usageByNode is a separate step, so that the cluster state is not locked while series are sent.
func (m nodeMetrics) usageByNode() map[string]nodeUsage {
	usage := map[string]nodeUsage{}
	for n := range m.cluster.Nodes() {
		if n.Node != nil {
			usage[n.Node.Name] = nodeUsage{n.Node, n.Managed(), n.PodRequests(), n.PodLimits(), n.DaemonSetRequests(), n.DaemonSetLimits(), n.Allocatable()}
		}
	}
	return usage
}

func (m nodeMetrics) collect(s *scrape) {
	var (
		lifetime, allocatable, overhead = describe(nodemetrics.Lifetime), describe(nodemetrics.Allocatable), describe(nodemetrics.SystemOverhead)
		requests, limits                = describe(nodemetrics.TotalPodRequests), describe(nodemetrics.TotalPodLimits)
		daemonRequests, daemonLimits    = describe(nodemetrics.TotalDaemonRequests), describe(nodemetrics.TotalDaemonLimits)
		keysByLabel                     = wellKnownLabels()
		allRequests, allAllocatable     corev1.ResourceList
	)
	for name, u := range m.usageByNode() {
		labels := s.labelSet(nil, append(labelsFrom(u.node, keysByLabel),
			label{"node_name", name}, label{"phase", string(u.node.Status.Phase)}, label{"managed", strconv.FormatBool(u.managed)})...)
		s.send(lifetime, labels, s.now.Sub(u.node.CreationTimestamp.Time).Seconds())
		s.sendResources(allocatable, labels, amounts(u.node.Status.Allocatable))
		s.sendResources(overhead, labels, amounts(resources.Subtract(u.node.Status.Capacity, u.node.Status.Allocatable)))
		s.sendResources(requests, labels, amounts(u.requests))
		s.sendResources(limits, labels, amounts(u.limits))
		s.sendResources(daemonRequests, labels, amounts(u.daemonRequests))
		s.sendResources(daemonLimits, labels, amounts(u.daemonLimits))
		allRequests, allAllocatable = resources.MergeInto(allRequests, u.requests), resources.MergeInto(allAllocatable, u.allocatable)
	}
	requested, offered := amounts(allRequests), lo.OmitByValues(amounts(allAllocatable), []float64{0})
	s.sendResources(describe(nodemetrics.ClusterUtilization), nil, lo.MapValues(offered, func(total float64, name string) float64 { return 100 * (requested[name] / total) }))
}

func (s *scrape) sendResources(gauge *prometheus.Desc, labels labelSet, byResource map[string]float64) {
	for name, value := range byResource {
		s.send(gauge, s.labelSet(labels, label{metrics.ResourceTypeLabel, name}), value)
	}
}

// amounts is keyed by the value of the label resource_type. Only CPU has fractions.
func amounts(list corev1.ResourceList) map[string]float64 {
	return lo.MapEntries(list, func(name corev1.ResourceName, amount resource.Quantity) (string, float64) {
		return snakeCase(string(name)), lo.Ternary(name == corev1.ResourceCPU, float64(amount.MilliValue())/1000, float64(amount.Value()))
	})
}

// wellKnownLabels maps a metric's label to the key of the Node's label that gives its value.
func wellKnownLabels() map[string]string {
	return lo.FilterSliceToMap(v1.WellKnownLabels.UnsortedList(), func(key string) (string, string, bool) {
		_, name, hasPrefix := strings.Cut(key, "/")
		return snakeCase(name), key, hasPrefix
	})
}

func snakeCase(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "-", "_"))
}
