package testenv

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	dto "github.com/prometheus/client_model/go"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Equal fails the test unless the values are equal. Nil and empty count as equal.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test unless text has every part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in: %s", part, text)
		}
	}
}

// ErrorHas fails the test unless err has the text, or is nil if the text is empty.
func ErrorHas(t *testing.T, err error, text string) {
	t.Helper()
	switch {
	case text == "":
		Must(t, err)
	case err == nil:
		t.Fatalf("no error, want one with %q", text)
	default:
		Contains(t, err.Error(), text)
	}
}

// TaintKeys returns the keys of the Node's taints, in their order.
func TaintKeys(node *corev1.Node) []string {
	return lo.Map(node.Spec.Taints, func(t corev1.Taint, _ int) string { return t.Key })
}

// Metric returns, over the series that have all these label values, the sum of a
// counter or gauge, or the number of a histogram's samples.
func Metric(t *testing.T, name string, labelValues ...string) float64 {
	t.Helper()
	return lo.SumBy(series(t, name, labelValues), func(s *dto.Metric) float64 {
		return s.GetCounter().GetValue() + s.GetGauge().GetValue() + float64(s.GetHistogram().GetSampleCount())
	})
}

// HistogramSum is Metric for the sum of a histogram's samples.
func HistogramSum(t *testing.T, name string, labelValues ...string) float64 {
	t.Helper()
	return lo.SumBy(series(t, name, labelValues), func(s *dto.Metric) float64 { return s.GetHistogram().GetSampleSum() })
}

func series(t *testing.T, name string, labelValues []string) []*dto.Metric {
	t.Helper()
	families, err := crmetrics.Registry.Gather()
	Must(t, err)
	family, _ := lo.Find(families, func(f *dto.MetricFamily) bool { return f.GetName() == name })
	return lo.Filter(family.GetMetric(), func(s *dto.Metric, _ int) bool {
		return lo.Every(lo.Map(s.GetLabel(), func(l *dto.LabelPair, _ int) string { return l.GetValue() }), labelValues)
	})
}
