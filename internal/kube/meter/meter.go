// Package meter registers metrics that may be there already.
package meter

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Shared registers the collector with controller-runtime, or returns its twin if that came first.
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
