// Package garbage compares the provider's instances with the NodeClaims at intervals. It finds second instances, orphans,
// which are instances that have no NodeClaim, and NodeClaims that have lost their instance.
package garbage

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/kube/clusterid"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/isolate"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
)

const (
	// DefaultOrphanGrace is how long an orphan must be idle before it is terminated.
	DefaultOrphanGrace = 10 * time.Minute

	// minInterval is the least time between two sweeps.
	minInterval = time.Second
	// wakeDelay lets NodeClaims that vanish together share one sweep, and the cache catch up with their Nodes.
	wakeDelay = 2 * time.Second
)

// Config says what a [Collector] works with.
type Config struct {
	Clock clock.Clock
	// Kube may read from a cache. Live must read from the API server.
	Kube      client.Client
	Live      client.Reader
	Instances *instance.Tracker
	Recorder  events.Recorder
	Metrics   *metrics.Metrics
	// Manages reports whether a NodeClaim is the provider's.
	Manages     func(*v1.NodeClaim) bool
	OrphanGrace time.Duration
	// DeletesLostClaims turns on the deletion of NodeClaims that have lost their instance.
	DeletesLostClaims bool
}

// Collector runs the sweeps.
type Collector struct {
	Config
	clusterID *clusterid.Source
	wake      chan struct{}

	orphans      map[orphanKey]orphan
	terminations *rate.Limiter
}

// NewCollector returns a Collector that knows of no orphan yet.
func NewCollector(config Config) *Collector {
	return &Collector{
		Config: config, clusterID: &clusterid.Source{Reader: config.Live}, wake: make(chan struct{}, 1),
		terminations: rate.NewLimiter(rate.Every(terminationInterval), terminationBurst),
	}
}

// Wake brings the next sweep forward.
func (c *Collector) Wake() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Start sweeps until ctx ends.
func (c *Collector) Start(ctx context.Context) error {
	for {
		// The timer starts first, so that a slow provider does not stretch the interval.
		next := c.Clock.After(max(min(instance.SweepInterval, c.OrphanGrace/2), minInterval))
		if err := isolate.Recover(ctx, func() error { return c.Sweep(ctx) }); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "comparing the provider's instances with the nodeclaims")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-next:
		case <-c.wake:
			select {
			case <-ctx.Done():
			case <-next:
			case <-c.Clock.After(wakeDelay):
			}
		}
	}
}

// Sweep calls the provider's List once, and acts on what it shows. Calls must not overlap.
func (c *Collector) Sweep(ctx context.Context) error {
	listed, err := c.Instances.List(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		c.Instances.TerminateAllDuplicates(ctx, c.Manages),
		c.deleteLostClaims(ctx),
		c.collectOrphans(ctx, listed),
	)
}
