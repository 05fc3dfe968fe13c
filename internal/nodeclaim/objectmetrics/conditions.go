package objectmetrics

import (
	"context"
	"errors"
	"slices"
	"strings"

	opmetrics "github.com/awslabs/operatorpkg/metrics"
	"github.com/awslabs/operatorpkg/object"
	"github.com/awslabs/operatorpkg/status"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

const (
	nodeClaimKind = "NodeClaim"
	// statusWorkers is the number that Karpenter gives its status controllers.
	statusWorkers = 10
)

// conditionMetrics serves the two gauges for each condition of one kind. Karpenter's status controller for the kind still counts
// transitions, times terminations and records events.
type conditionMetrics[T client.Object] struct {
	kind         T
	stock        reconcile.Reconciler
	conditionsOf func(T) []status.Condition
	gauges       conditionGauges
	// keysByLabel has the labels that the gauges copy from the object.
	keysByLabel map[string]string
	// deprecated are the gauges that have the kind in a label instead of in their name. Only NodeClaims have them.
	deprecated *conditionGauges
}

type conditionGauges struct{ count, age *prometheus.Desc }

func nodeClaimConditionMetrics(stock *status.Controller[*v1.NodeClaim], provider cloudprovider.CloudProvider) conditionMetrics[*v1.NodeClaim] {
	deprecated := conditionGauges{describe(status.ConditionCount), describe(status.ConditionCurrentStatusSeconds)}
	status.ConditionCount, status.ConditionCurrentStatusSeconds = exceptNodeClaims{status.ConditionCount}, exceptNodeClaims{status.ConditionCurrentStatusSeconds}
	return conditionMetrics[*v1.NodeClaim]{
		kind: &v1.NodeClaim{}, stock: stock, gauges: takeGauges(stock), deprecated: &deprecated, keysByLabel: copiedLabels(provider),
		conditionsOf: func(claim *v1.NodeClaim) []status.Condition {
			// StatusConditions adds the stages that are not set yet, so it must not get the cache's NodeClaim.
			return (&v1.NodeClaim{ObjectMeta: claim.ObjectMeta, Status: v1.NodeClaimStatus{Conditions: slices.Clone(claim.Status.Conditions)}}).StatusConditions().List()
		},
	}
}

func nodeConditionMetrics(stock *status.GenericObjectController[*corev1.Node], provider cloudprovider.CloudProvider) conditionMetrics[*corev1.Node] {
	return conditionMetrics[*corev1.Node]{
		kind: &corev1.Node{}, stock: stock, gauges: takeGauges(stock.Controller), keysByLabel: copiedLabels(provider, v1.NodeInitializedLabelKey),
		conditionsOf: func(node *corev1.Node) []status.Condition {
			return lo.Map(node.Status.Conditions, func(c corev1.NodeCondition, _ int) status.Condition {
				return status.Condition{Type: string(c.Type), Status: metav1.ConditionStatus(c.Status), Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
			})
		},
	}
}

// takeGauges leaves the controller with gauges that discard what it sets.
func takeGauges[T status.Object](stock *status.Controller[T]) conditionGauges {
	taken := conditionGauges{describe(stock.ConditionCount), describe(stock.ConditionCurrentStatusSeconds)}
	stock.ConditionCount, stock.ConditionCurrentStatusSeconds = opmetrics.NewMultiGauge(), opmetrics.NewMultiGauge()
	return taken
}

// exceptNodeClaims is a gauge that several kinds share. It discards the series of NodeClaims.
type exceptNodeClaims struct{ opmetrics.GaugeMetric }

func (g exceptNodeClaims) Set(value float64, labels map[string]string) {
	if labels[opmetrics.LabelKind] != nodeClaimKind {
		g.GaugeMetric.Set(value, labels)
	}
}

// copiedLabels returns the labels for the NodePool, the NodeClass and the other keys.
func copiedLabels(provider cloudprovider.CloudProvider, keys ...string) map[string]string {
	for _, class := range provider.GetSupportedNodeClasses() {
		keys = append(keys, v1.NodeClassLabelKey(object.GVK(class).GroupKind()))
	}
	return lo.KeyBy(append(keys, v1.NodePoolLabelKey), strings.NewReplacer(".", "_", "/", "_", "-", "_").Replace)
}

func (m conditionMetrics[T]) Register(ctx context.Context, mgr manager.Manager) error {
	objects, err := storeOf(ctx, mgr, m.kind)
	if err != nil {
		return err
	}
	// Karpenter's controller requeues every object to refresh its gauges. Only that of a terminating object is left.
	withoutRefresh := reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		result, err := m.stock.Reconcile(ctx, req)
		current, exists := objects.get(req.NamespacedName)
		return lo.Ternary(exists && !current.GetDeletionTimestamp().IsZero(), result, reconcile.Result{}), err
	})
	return errors.Join(
		builder.ControllerManagedBy(mgr).Named("operatorpkg."+strings.ToLower(object.GVK(m.kind).Kind)+".status").For(m.kind).
			WithOptions(controller.Options{MaxConcurrentReconciles: statusWorkers}).Complete(withoutRefresh),
		serveOnLeader(mgr, func(s *scrape) { m.collect(s, objects.list()) }),
	)
}

func (m conditionMetrics[T]) collect(s *scrape, objects []T) {
	for _, o := range objects {
		copied := labelsFrom(o, m.keysByLabel)
		// The API server lets a type repeat, and a repeated series would fail the whole scrape.
		for _, c := range lo.UniqBy(m.conditionsOf(o), func(c status.Condition) string { return c.Type }) {
			labels := s.labelSet(nil, label{status.MetricLabelNamespace, ""}, label{status.MetricLabelName, o.GetName()},
				label{opmetrics.LabelType, c.Type}, label{status.MetricLabelConditionStatus, string(c.Status)}, label{opmetrics.LabelReason, c.Reason})
			m.gauges.send(s, s.labelSet(labels, copied...), c)
			if m.deprecated != nil {
				m.deprecated.send(s, s.labelSet(labels, label{opmetrics.LabelGroup, apis.Group}, label{opmetrics.LabelKind, nodeClaimKind}), c)
			}
		}
	}
}

func (g conditionGauges) send(s *scrape, labels labelSet, c status.Condition) {
	s.send(g.count, labels, 1)
	s.send(g.age, labels, max(s.now.Sub(c.LastTransitionTime.Time).Seconds(), 0))
}
