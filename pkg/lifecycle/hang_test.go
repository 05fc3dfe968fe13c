package lifecycle_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// hanging never answers a Create.
type hanging struct{ *testenv.Cloud }

func (hanging) Create(ctx context.Context, _ *v1.NodeClaim) (*v1.NodeClaim, error) {
	<-ctx.Done()
	return nil, context.Cause(ctx)
}

// The cutoff runs on the real clock, so this test has a bubble's, and no server.
func TestACreateThatHangsIsCutOffAtTheLaunchDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claim, start := testenv.Claim(), time.Now()
		claim.CreationTimestamp.Time = start
		kube := fake.NewClientBuilder().WithObjects(claim).WithStatusSubresource(claim).Build()
		_, err := lifecycle.NewLaunch(clock.RealClock{}, kube, hanging{&testenv.Cloud{}}, &testenv.Recorder{}).Reconcile(t.Context(), claim)
		expect.ErrorHas(t, err, "deadline exceeded")
		expect.Equal(t, "time taken", time.Since(start), 5*time.Minute)
	})
}
