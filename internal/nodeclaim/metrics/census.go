package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// A census is a gauge that counts NodeClaims. Each NodeClaim is counted in at most one series.
type census struct {
	gauge *prometheus.GaugeVec

	mu      sync.Mutex
	counted map[string]prometheus.Gauge
}

// move counts the named NodeClaim in the series with these label values, instead of its previous series. With no label
// values, it stops counting the NodeClaim.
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
