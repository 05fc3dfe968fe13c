package instance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
)

// sharedList shares the provider's List among all NodeClaims. After a restart during a burst, any cloud would throttle
// one List for each NodeClaim.
type sharedList struct {
	clock    clock.Clock
	provider cloudprovider.CloudProvider
	// latest holds the last listing. It is empty while a List is running.
	latest chan listing
}

// A listing is the result of one List. Its instances are shared, and must not be changed.
type listing struct {
	begun, ended time.Time
	instances    []*v1.NodeClaim
	err          error
}

func (l listing) showsRunning(providerID string) bool {
	return slices.ContainsFunc(l.instances, func(instance *v1.NodeClaim) bool {
		return instance.Status.ProviderID == providerID && instance.DeletionTimestamp.IsZero()
	})
}

func newSharedList(clk clock.Clock, provider cloudprovider.CloudProvider) *sharedList {
	s := &sharedList{clock: clk, provider: provider, latest: make(chan listing, 1)}
	s.latest <- listing{}
	return s
}

// get returns a listing that ended at most maxAge ago, and calls List if there is none. A failure is shared like any
// other result. If ctx ends first, get returns and List continues for the other NodeClaims.
func (s *sharedList) get(ctx context.Context, maxAge time.Duration) (listing, error) {
	resume := poollimit.FromContext(ctx).Release()
	defer resume()
	result := make(chan listing, 1)
	select {
	case latest := <-s.latest:
		go func() {
			if age := s.clock.Since(latest.ended); age >= maxAge || age < 0 {
				latest = s.call(context.WithoutCancel(poollimit.WithSlot(ctx, nil)))
			}
			s.latest <- latest
			result <- latest
		}()
	case <-ctx.Done():
	}
	select {
	case latest := <-result:
		return latest, latest.err
	case <-ctx.Done():
		return listing{}, fmt.Errorf("listing instances: %w", context.Cause(ctx))
	}
}

func (s *sharedList) call(ctx context.Context) listing {
	result := listing{begun: s.clock.Now()}
	if result.instances, result.err = s.provider.List(ctx); result.err != nil {
		result.err = fmt.Errorf("listing instances: %w", result.err)
	}
	result.ended = s.clock.Now()
	return result
}
