// Package meter registers Prometheus metrics that may already be registered.
package meter

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Shared registers the collector in controller-runtime's registry and returns it. If an identical collector is already
// registered, Shared returns the existing collector instead.
func Shared[T prometheus.Collector](ours T) (T, error) {
	err := metrics.Registry.Register(ours)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if theirs, ok := taken.ExistingCollector.(T); ok {
			return theirs, nil
		}
	}
	if err != nil {
		err = fmt.Errorf("registering a metric: %w", err)
	}
	return ours, err
}
