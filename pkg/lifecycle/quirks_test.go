package lifecycle_test

import (
	"context"
	"slices"
	"testing"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestARefusalSaysNothingOfAnEarlierLaunch(t *testing.T) {
	r := newRig(t, lifecycle.WithIdempotentCreate())
	r.cloud.Idempotent, r.cloud.AfterCreate = true, always(errInjected)
	claim := r.create(testenv.Claim())
	r.fail(claim)
	// The provider checks its class before it looks at its idempotency token.
	r.cloud.BeforeCreate = always(cloudprovider.NewNodeClassNotReadyError(errInjected))
	r.untilGone(claim)
	expect.Equal(t, "launches and instances", []int{r.cloud.Launches(), len(r.cloud.Instances())}, []int{1, 0})
}

func TestDeleteMayLearnOfAnInstanceLaterThanListAndGet(t *testing.T) {
	for name, start := range map[string]func(*rig) *v1.NodeClaim{
		"the reply to Create was lost": func(r *rig) *v1.NodeClaim {
			r.cloud.AfterCreate = always(errInjected)
			claim := r.create(testenv.Claim())
			r.fail(claim)
			return claim
		},
		"it has registered": func(r *rig) *v1.NodeClaim {
			claim, node := r.register(testenv.Claim())
			cluster.ForceDelete(r.t, node)
			return claim
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			claim, known := start(r), r.clock.Now().Add(20*time.Second)
			r.cloud.BeforeDelete = func(*v1.NodeClaim) error {
				if r.clock.Now().Before(known) {
					return cloudprovider.NewNodeClaimNotFoundError(errInjected)
				}
				return nil
			}
			r.delete(claim)
			r.untilGone(claim)
			expect.Equal(t, "instances", len(r.cloud.Instances()), 0)
		})
	}
}

// lingering keeps the context of its last Create, as kwok's provider does to create the Node later.
type lingering struct {
	*testenv.Cloud
	kept context.Context
}

func (l *lingering) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	l.kept = ctx
	return l.Cloud.Create(ctx, claim)
}

func TestAProviderMayUseItsContextAfterCreateHasReturned(t *testing.T) {
	r := newRig(t)
	provider := &lingering{Cloud: r.cloud}
	r.subject = lifecycle.NewController(r.clock, r.kube, provider, r.recorder)
	r.untilTrue(r.create(testenv.Claim()), launched)
	expect.NoError(t, provider.kept.Err())
}

// overlappingPages lists each instance twice.
type overlappingPages struct{ *testenv.Cloud }

func (p overlappingPages) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	instances, err := p.Cloud.List(ctx)
	return slices.Repeat(instances, 2), err
}

func TestAnInstanceThatIsListedTwiceIsNotItsOwnSurplus(t *testing.T) {
	r := newRig(t)
	r.subject = lifecycle.NewController(r.clock, r.kube, overlappingPages{r.cloud}, r.recorder)
	r.cloud.AfterCreate = always(errInjected)
	r.untilTrue(r.create(testenv.Claim()), launched)
	expect.Equal(t, "instances", len(r.cloud.Instances()), 1)
}

func TestAMatcherCannotTakeAnInstanceThatCarriesAnotherClaimsIntent(t *testing.T) {
	r := newRig(t, lifecycle.WithInstanceMatcher(func(_, _ *v1.NodeClaim) bool { return true }))
	r.cloud.Listing, r.cloud.AfterCreate = testenv.ListsAnnotations, always(errInjected)
	first, second := r.create(testenv.Claim()), r.create(testenv.Claim())
	r.fail(first)
	r.fail(second)
	r.untilTrue(second, launched)
	expect.Equal(t, "instances", len(r.cloud.Instances()), 2)
	expect.Equal(t, "providerID", current(t, second).Status.ProviderID, r.cloud.InstancesOf(second.UID)[0].Status.ProviderID)
}
