package breaker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	fleetBurst    = 5
	fleetInterval = time.Minute
)

// FleetLimit is the cluster-wide rate limit on deleting NodeClaims that have registered. One bad daemon image, or one
// careless command, can make every node due for replacement at once.
type FleetLimit struct {
	Reader client.Reader

	mu     sync.Mutex
	bucket *rate.Limiter
}

// Delay returns how long a replacement would have to wait. It takes no token.
func (f *FleetLimit) Delay(ctx context.Context, now time.Time) (time.Duration, error) {
	bucket, err := f.tokens(ctx, now)
	if err != nil {
		return 0, err
	}
	return time.Duration(max(0, 1-bucket.TokensAt(now)) * float64(fleetInterval)), nil
}

// Take takes a token for one replacement, and returns a function that gives it back. If there is no token, Take returns
// how long to wait instead.
func (f *FleetLimit) Take(ctx context.Context, now time.Time) (giveBack func(), delay time.Duration, err error) {
	bucket, err := f.tokens(ctx, now)
	if err != nil {
		return nil, 0, err
	}
	reservation := bucket.ReserveN(now, 1)
	if delay := reservation.DelayFrom(now); delay > 0 {
		reservation.CancelAt(now)
		return nil, delay, nil
	}
	return func() { reservation.CancelAt(now) }, 0, nil
}

func (f *FleetLimit) tokens(ctx context.Context, now time.Time) (*rate.Limiter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bucket == nil {
		// Replacements that are still under way count. Otherwise each restart would allow a new burst.
		var claims v1.NodeClaimList
		if err := f.Reader.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("counting replacements under way: %w", err)
		}
		f.bucket = rate.NewLimiter(rate.Every(fleetInterval), fleetBurst)
		f.bucket.AllowN(now, min(fleetBurst, lo.CountBy(claims.Items, isBeingReplaced)))
	}
	return f.bucket, nil
}

func isBeingReplaced(claim v1.NodeClaim) bool {
	conditions := claim.StatusConditions(status.WithObservedOnly())
	return !claim.DeletionTimestamp.IsZero() && conditions.IsTrue(v1.ConditionTypeRegistered) &&
		(!conditions.IsTrue(v1.ConditionTypeInitialized) || conditions.IsTrue(v1alpha1.ConditionNodeMissing))
}
