package objectmetrics

import (
	"slices"
	"strings"
	"time"

	opmetrics "github.com/awslabs/operatorpkg/metrics"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A scrape sends the series of one collector. They share their label pairs, which would otherwise be most of a scrape's memory.
type scrape struct {
	out   chan<- prometheus.Metric
	now   time.Time
	pairs map[label]*dto.LabelPair
}

type label struct{ name, value string }

// A labelSet is sorted by name, as the registry requires. It is never changed.
type labelSet []*dto.LabelPair

func newScrape(out chan<- prometheus.Metric) *scrape {
	return &scrape{out: out, now: time.Now(), pairs: map[label]*dto.LabelPair{}}
}

// labelSet returns a new set with the labels of base, and the added ones.
func (s *scrape) labelSet(base labelSet, added ...label) labelSet {
	set := append(make(labelSet, 0, len(base)+len(added)), base...)
	for _, l := range added {
		if s.pairs[l] == nil {
			// One invalid value would fail the whole scrape.
			s.pairs[l] = &dto.LabelPair{Name: new(l.name), Value: new(strings.ToValidUTF8(l.value, "\uFFFD"))}
		}
		set = append(set, s.pairs[l])
	}
	slices.SortFunc(set, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
	return set
}

// labelsFrom copies labels of an object. keysByLabel maps a metric's label to the key of the object's.
func labelsFrom(object metav1.Object, keysByLabel map[string]string) []label {
	return lo.MapToSlice(keysByLabel, func(name, key string) label { return label{name, object.GetLabels()[key]} })
}

func (s *scrape) send(gauge *prometheus.Desc, labels labelSet, value float64) {
	s.out <- &series{gauge, labels, value}
}

type series struct {
	gauge  *prometheus.Desc
	labels labelSet
	value  float64
}

func (s *series) Desc() *prometheus.Desc { return s.gauge }

func (s *series) Write(out *dto.Metric) error {
	out.Label, out.Gauge = s.labels, &dto.Gauge{Value: new(s.value)}
	return nil
}

// collectorOf returns the Prometheus collector behind one of Karpenter's gauges.
func collectorOf(gauge opmetrics.GaugeMetric) prometheus.Collector {
	return gauge.(prometheus.Collector) //nolint:forcetypeassert // Each embeds a GaugeVec. The comparison with Karpenter would panic otherwise.
}

// describe returns the name and the help text of one of Karpenter's gauges.
func describe(gauge opmetrics.GaugeMetric) *prometheus.Desc {
	described := make(chan *prometheus.Desc, 1)
	collectorOf(gauge).Describe(described)
	return <-described
}
