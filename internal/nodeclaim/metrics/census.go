package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// A census is a gauge in which each claim counts in at most one series.
type census struct {
	gauge *prometheus.GaugeVec

	mu      sync.Mutex
	counted map[string]prometheus.Gauge
}

// move puts the claim of that name in the series with these label values. With none, it takes it out.
func (c *census) move(name string, labelValues ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from, to := c.counted[name], prometheus.Gauge(nil)
	if len(labelValues) > 0 {
		to = c.gauge.WithLabelValues(labelValues...)
	}
	if from == to {
		return
	}
	if from != nil {
		from.Dec()
		delete(c.counted, name)
	}
	if to != nil {
		to.Inc()
		if c.counted == nil {
			c.counted = map[string]prometheus.Gauge{}
		}
		c.counted[name] = to
	}
}
