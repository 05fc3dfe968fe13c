package remote

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/singleflight"
	"k8s.io/utils/clock"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

const (
	// catalogTTL is how long a list of instance types is cached. Karpenter asks for the list on every scheduling round
	// and for every NodeClaim.
	catalogTTL = 30 * time.Second
	// failureTTL is how long an error is cached, so that those calls do not overload a service that is down.
	failureTTL = 2 * time.Second
	// soldOutTTL is how long the scheduler avoids offerings that had no capacity.
	soldOutTTL = time.Minute
)

// catalog caches the instance types of each NodeClass.
type catalog struct {
	service service
	clock   clock.PassiveClock
	fetches singleflight.Group

	mu       sync.Mutex
	listings map[string]*listing
	soldOut  map[classPlacement]time.Time
}

type classPlacement struct {
	class string
	remoteapi.Placement
}

type listing struct {
	reply   []remoteapi.InstanceType
	err     error
	expires time.Time
	// converted is built on demand, and dropped when an offering sells out.
	converted []*cloudprovider.InstanceType
}

func newCatalog(s service, clk clock.PassiveClock) *catalog {
	return &catalog{service: s, clock: clk, listings: map[string]*listing{}, soldOut: map[classPlacement]time.Time{}}
}

// instanceTypes returns the instance types of a class. It returns a new slice, because Karpenter sorts it in place.
func (c *catalog) instanceTypes(ctx context.Context, class string) ([]*cloudprovider.InstanceType, error) {
	current := c.fresh(class)
	if current == nil {
		// Several callers share the fetch, so it must not be cancelled with the context of the first.
		done := c.fetches.DoChan(class, func() (any, error) { return c.fetch(context.WithoutCancel(ctx), class), nil })
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-done:
			current, _ = result.Val.(*listing)
		}
	}
	if current.err != nil {
		return nil, current.err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if current.converted == nil {
		soldOut := func(p remoteapi.Placement) bool { return c.clock.Now().Before(c.soldOut[classPlacement{class, p}]) }
		current.converted = lo.Map(current.reply, func(t remoteapi.InstanceType, _ int) *cloudprovider.InstanceType {
			return toInstanceType(t, soldOut)
		})
	}
	return slices.Clone(current.converted), nil
}

// markSoldOut makes the offerings unavailable for soldOutTTL. Otherwise the scheduler would immediately create the
// same NodeClaim again.
func (c *catalog) markSoldOut(class string, placements []remoteapi.Placement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range placements {
		c.soldOut[classPlacement{class, p}] = c.clock.Now().Add(soldOutTTL)
	}
	if current := c.listings[class]; current != nil {
		current.converted = nil
	}
}

func (c *catalog) fresh(class string) *listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current := c.listings[class]; current != nil && c.clock.Now().Before(current.expires) {
		return current
	}
	return nil
}

func (c *catalog) fetch(ctx context.Context, class string) *listing {
	if current := c.fresh(class); current != nil {
		return current
	}
	reply, err := c.service.instanceTypes(ctx, class)
	now := c.clock.Now()
	fetched := &listing{reply: reply, err: err, expires: now.Add(lo.Ternary(err == nil, catalogTTL, failureTTL))}

	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.listings, func(_ string, l *listing) bool { return now.After(l.expires) })
	maps.DeleteFunc(c.soldOut, func(_ classPlacement, until time.Time) bool { return now.After(until) })
	c.listings[class] = fetched
	return fetched
}
