package instance

import (
	"context"
	"errors"
	"time"

	"github.com/samber/lo"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/internal/nodeclaim/isolate"
	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
)

// The timeouts of provider calls. Delete's is long because some providers wait in it until the machine is gone.
const (
	readTimeout   = 30 * time.Second
	listTimeout   = 2 * time.Minute
	deleteTimeout = 5 * time.Minute
)

// WithDeadlines returns a provider whose Get, List, Delete and GetInstanceTypes return within a time limit, even if the
// inner provider ignores its context. They return a panic as an error.
func WithDeadlines(provider cloudprovider.CloudProvider) cloudprovider.CloudProvider {
	return boundedProvider{provider}
}

type boundedProvider struct{ cloudprovider.CloudProvider }

// call makes a call with a time limit, unless the process may no longer be the leader.
func call[T *v1.NodeClaim | []*v1.NodeClaim | []*cloudprovider.InstanceType | struct{}](ctx context.Context, timeout time.Duration, fn func(context.Context) (T, error)) (T, error) {
	return isolate.CallWithDeadline(ctx, timeout, func(ctx context.Context) (T, error) {
		if err := fence.Check(ctx); err != nil {
			return *new(T), err
		}
		return fn(ctx)
	})
}

func (p boundedProvider) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	instance, err := call(ctx, readTimeout, func(ctx context.Context) (*v1.NodeClaim, error) {
		return p.CloudProvider.Get(ctx, providerID)
	})
	if instance == nil && err == nil {
		return nil, errNoAnswer
	}
	return instance, err
}

func (p boundedProvider) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	instances, err := call(ctx, listTimeout, p.CloudProvider.List)
	return lo.Compact(instances), err
}

func (p boundedProvider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	claim = claim.DeepCopy()
	_, err := call(ctx, deleteTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, p.CloudProvider.Delete(ctx, claim)
	})
	return err
}

func (p boundedProvider) GetInstanceTypes(ctx context.Context, pool *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	pool = pool.DeepCopy()
	return call(ctx, readTimeout, func(ctx context.Context) ([]*cloudprovider.InstanceType, error) {
		return p.CloudProvider.GetInstanceTypes(ctx, pool)
	})
}

var errNoAnswer = errors.New("the provider gave neither an instance nor an error")

// create calls the provider's Create, and cancels its context after timeout. Unlike the other calls, it waits for a
// provider that ignores this: while Create is running, nothing can prove that the NodeClaim has no instance.
//
// Once Create has returned, its context stays valid for linger. A provider may use it to bring the Node up, as kwok does.
func create(ctx context.Context, provider cloudprovider.CloudProvider, claim *v1.NodeClaim, timeout, linger time.Duration) (instance *v1.NodeClaim, err error) {
	resume := poollimit.FromContext(ctx).Release()
	defer resume()

	lingering, stop := context.WithTimeout(context.WithoutCancel(poollimit.WithSlot(ctx, nil)), timeout+linger)
	callCtx, cancel := context.WithCancelCause(lingering)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	cutoff := time.AfterFunc(timeout, func() {
		cancel(context.DeadlineExceeded)
		stop()
	})
	defer cutoff.Reset(linger)

	err = isolate.Recover(ctx, func() (err error) {
		if err := fence.Check(ctx); err != nil {
			return err
		}
		instance, err = provider.Create(callCtx, claim.DeepCopy())
		return err
	})
	if instance == nil && err == nil {
		return nil, errNoAnswer
	}
	return instance.DeepCopy(), err
}
