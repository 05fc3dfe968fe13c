package lifecycle

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// A lone Launch is never told that a claim has gone, so it must forget by itself.
func TestALoneLaunchForgetsItsClaims(t *testing.T) {
	failure := errors.New("failed")
	for _, reply := range []error{cloudprovider.NewInsufficientCapacityError(failure), failure} {
		t.Run(fmt.Sprintf("%T", reply), func(t *testing.T) {
			clk := clocktesting.NewFakeClock(time.Now())
			kube, cloud := faultinject.NewMemoryCluster(clock.RealClock{}), &testenv.Cloud{BeforeCreate: func(*v1.NodeClaim) error { return reply }}
			launch := NewLaunch(clk, kube, cloud, &testenv.Recorder{})
			first, second := testenv.Claim(), testenv.Claim()
			for _, claim := range []*v1.NodeClaim{first, second} {
				expect.NoError(t, kube.Create(t.Context(), claim))
				_, _ = launch.Reconcile(t.Context(), claim)
				clk.Step(10 * time.Minute)
			}
			// Without its intent, only memory could say anything about the claim.
			first.Annotations = nil
			remembered, err := launch.instances.LastAttempt(t.Context(), first)
			expect.NoError(t, err)
			expect.Equal(t, "remembered outcome", remembered.Outcome, "")
		})
	}
}
