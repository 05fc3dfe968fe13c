package lifecycletest_test

import (
	"testing"

	"sigs.k8s.io/karpenter/pkg/cloudprovider/fake"

	"github.com/slipway-sh/slipway/pkg/lifecycle/lifecycletest"
)

// Run needs a *testing.T, so this example only shows the call.
func ExampleRun() {
	// This is the body of a test function in the provider's repository.
	_ = func(t *testing.T) {
		lifecycletest.Run(t, fake.NewCloudProvider(), lifecycletest.Config{})
	}
}

func TestSimulatedCrashesOnKarpentersFakeProvider(t *testing.T) {
	lifecycletest.Run(t, fake.NewCloudProvider(), lifecycletest.Config{})
}
