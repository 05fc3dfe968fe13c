package remote_test

import (
	"testing"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/lifecycle/lifecycletest"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestSimulatedCrashesDuplicateAndLeakNothing(t *testing.T) {
	for name, options := range map[string][]lifecycle.Option{
		"with default options": nil,
		"declared idempotent":  {lifecycle.WithIdempotentCreate()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machines, service := newFleet(t, fleet.Options{})
			r := newRig(t, service)
			lifecycletest.Run(t, r.Provider, lifecycletest.Config{Claim: r.claim(), Options: options})
			expect.Equal(t, "instances", machines.Instances(), nil)
		})
	}
}
