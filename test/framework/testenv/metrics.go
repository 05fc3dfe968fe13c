package testenv

import (
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/samber/lo"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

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
	expect.NoError(t, err)
	family, _ := lo.Find(families, func(f *dto.MetricFamily) bool { return f.GetName() == name })
	return lo.Filter(family.GetMetric(), func(s *dto.Metric, _ int) bool {
		return lo.Every(lo.Map(s.GetLabel(), func(l *dto.LabelPair, _ int) string { return l.GetValue() }), labelValues)
	})
}
