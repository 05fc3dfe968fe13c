package observed_test

import (
	"testing"
	"time"

	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestAValueIsTimedFromWhenItWasFirstSeen(t *testing.T) {
	var times observed.Times[string, int]
	start := time.Now()
	for _, step := range []struct {
		what       string
		key        string
		value      int
		hour, want time.Duration
	}{
		{"a new key", "a", 1, 0, 0},
		{"the same value", "a", 1, 1, 0},
		{"another key", "b", 1, 2, 2},
		{"a new value", "a", 2, 3, 3},
		{"an earlier value", "a", 1, 4, 4},
		{"a key that stays in use", "a", 1, 27, 4},
		{"a key that nobody asked about for a day", "b", 1, 28, 28},
	} {
		expect.Equal(t, step.what, times.Since(step.key, step.value, start.Add(step.hour*time.Hour)).Sub(start), step.want*time.Hour)
	}
}
