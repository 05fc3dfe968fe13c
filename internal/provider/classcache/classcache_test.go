package classcache_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/internal/provider/classcache"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

const ttl = time.Minute

// counting returns a Read that takes the time, and gives one more than the previous value.
func counting(takes time.Duration) classcache.Read[int] {
	return func(_ context.Context, previous int) (int, time.Duration, error) {
		<-time.After(takes)
		return previous + 1, ttl, nil
	}
}

func TestTheSchedulerWaitsOnlyBrieflyForASlowClass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, slow := classcache.New[string, int](clock.RealClock{}), counting(20*time.Second)
		ask := func(what string, wantValue int, wantErr string, wantWait time.Duration) {
			t.Helper()
			start := time.Now()
			value, err := cache.GetQuickly(t.Context(), "slow", slow)
			expect.ErrorHas(t, err, wantErr)
			expect.Equal(t, what, value, wantValue)
			expect.Equal(t, "the wait for "+what, time.Since(start), wantWait)
		}
		ask("the first answer", 0, "still being read", 3*time.Second)
		ask("the next, during the same read", 0, "still being read", 0)
		other, err := cache.GetQuickly(t.Context(), "quick", counting(time.Millisecond))
		expect.NoError(t, err)
		expect.Equal(t, "another class", other, 1)

		<-time.After(ttl + 20*time.Second)
		ask("the expired answer", 1, "", 0)
		fresh, err := cache.Get(t.Context(), "slow", slow)
		expect.NoError(t, err)
		expect.Equal(t, "the answer that a launch waits for", fresh, 2)
	})
}

func TestAFailedReadKeepsThePreviousValueForTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := classcache.New[string, int](clock.RealClock{})
		failing := func(context.Context, int) (int, time.Duration, error) { return 0, ttl, errors.New("down") }
		var values []int
		for _, read := range []classcache.Read[int]{counting(0), failing, counting(0)} {
			value, _ := cache.Get(t.Context(), "class", read)
			values = append(values, value)
			<-time.After(ttl)
		}
		expect.Equal(t, "values", values, []int{1, 1, 2})
	})
}
