package lifecycle_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// deaf hangs in one method, whatever its context says, until done is closed. It counts the calls that have no deadline.
type deaf struct {
	*testenv.Cloud
	method          string
	done            chan struct{}
	withoutDeadline atomic.Int32
}

func (d *deaf) enter(ctx context.Context, method string) {
	if _, set := ctx.Deadline(); !set {
		d.withoutDeadline.Add(1)
	}
	if method == d.method {
		<-d.done
	}
}

func (d *deaf) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	d.enter(ctx, "Create")
	return d.Cloud.Create(ctx, claim)
}

func (d *deaf) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	d.enter(ctx, "Get")
	return d.Cloud.Get(ctx, providerID)
}

func (d *deaf) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	d.enter(ctx, "List")
	return nil, nil
}

func (d *deaf) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	d.enter(ctx, "Delete")
	return d.Cloud.Delete(ctx, claim)
}

func TestAProviderThatHangsDoesNotDelayTheRegistrationDeadline(t *testing.T) {
	for _, method := range []string{"Get", "List", "Delete"} {
		t.Run(method, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				provider := &deaf{Cloud: &testenv.Cloud{}, method: method, done: make(chan struct{})}
				defer close(provider.done)
				claim, start := testenv.Claim(), time.Now()
				kube := fake.NewClientBuilder().WithObjects(claim).Build()
				controller := lifecycle.NewController(clock.RealClock{}, kube, provider, &testenv.Recorder{}, lifecycle.WithTimeouts(lifecycle.Timeouts{Registration: 70 * time.Second}))
				for claim.DeletionTimestamp.IsZero() {
					result, err := controller.Reconcile(t.Context(), claim)
					expect.NoError(t, errors.Join(err, kube.Get(t.Context(), client.ObjectKeyFromObject(claim), claim)))
					if claim.DeletionTimestamp.IsZero() {
						<-time.After(result.RequeueAfter)
					}
				}
				expect.Equal(t, "time until the deletion", time.Since(start).Round(time.Second), 70*time.Second)

				_, err := controller.Reconcile(t.Context(), claim)
				expect.ErrorHas(t, err, lo.Ternary(method == "Delete", "deadline exceeded", ""))
				expect.Equal(t, "calls without a deadline", provider.withoutDeadline.Load(), 0)
			})
		})
	}
}
