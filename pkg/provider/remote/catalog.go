package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/provider/classcache"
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
	service  service
	kube     client.Reader
	clock    clock.PassiveClock
	listings *classcache.Cache[string, *listing]

	mu      sync.Mutex
	soldOut map[classPlacement]time.Time
	// soldOutVersion counts the changes to soldOut.
	soldOutVersion int
}

type classPlacement struct {
	class string
	remoteapi.Placement
}

type listing struct {
	offered
	// empty says that the service listed no instance type.
	empty bool
	// converted is built on demand, and again when an offering has sold out. The catalog's mutex guards it.
	converted      []*cloudprovider.InstanceType
	soldOutVersion int
}

func newCatalog(s service, kube client.Reader, clk clock.PassiveClock) *catalog {
	return &catalog{service: s, kube: kube, clock: clk, listings: classcache.New[string, *listing](clk), soldOut: map[classPlacement]time.Time{}}
}

// current returns a listing of the class that has not expired.
func (c *catalog) current(ctx context.Context, class string) (*listing, error) {
	return c.listings.Get(ctx, class, c.reader(class))
}

// latest returns the newest listing of the class that can be had without a long wait.
func (c *catalog) latest(ctx context.Context, class string) (*listing, error) {
	return c.listings.GetQuickly(ctx, class, c.reader(class))
}

func (c *catalog) reader(class string) classcache.Read[*listing] {
	return func(ctx context.Context, previous *listing) (*listing, time.Duration, error) {
		reply, err := c.service.instanceTypes(ctx, class)
		if err != nil {
			// Reading up to a limit is expensive, so it is not repeated soon.
			return nil, lo.Ternary(errors.Is(err, errListTooLong), catalogTTL, failureTTL), err
		}
		var earlier offered
		if previous != nil {
			earlier = previous.offered
		} else if earlier, err = offeringsInUse(ctx, c.kube, class); err != nil {
			return nil, failureTTL, err
		}
		return &listing{offered: earlier.updatedTo(reply, c.clock.Now()), empty: len(reply) == 0}, catalogTTL, nil
	}
}

// instanceTypes converts a listing of the class. It returns a new slice, because Karpenter sorts it in place.
func (c *catalog) instanceTypes(class string, from *listing) []*cloudprovider.InstanceType {
	c.mu.Lock()
	defer c.mu.Unlock()
	if from.converted == nil || from.soldOutVersion != c.soldOutVersion {
		soldOut := func(p remoteapi.Placement) bool { return c.clock.Now().Before(c.soldOut[classPlacement{class, p}]) }
		from.converted = lo.Map(from.types, func(t remoteapi.InstanceType, _ int) *cloudprovider.InstanceType {
			return toInstanceType(t, soldOut)
		})
		from.soldOutVersion = c.soldOutVersion
	}
	return slices.Clone(from.converted)
}

// markSoldOut makes the offerings unavailable for soldOutTTL. Otherwise the scheduler would immediately create the
// same NodeClaim again.
func (c *catalog) markSoldOut(class string, placements []remoteapi.Placement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	maps.DeleteFunc(c.soldOut, func(_ classPlacement, until time.Time) bool { return now.After(until) })
	for _, p := range placements {
		c.soldOut[classPlacement{class, p}] = now.Add(soldOutTTL)
	}
	c.soldOutVersion++
}
