package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestALaunchBacksOffUnderAManagerThatReconcilesOnEveryChange(t *testing.T) {
	for name, reply := range map[string]func(int32) error{
		"Create fails":      func(call int32) error { return fmt.Errorf("request %d failed", call) },
		"Create is pending": func(int32) error { return cloudprovider.NewCreateError(errInjected, v1alpha1.ReasonLaunchPending, "") },
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			mgr, cloud := testenv.NewManager(t, cluster.Config), &testenv.Cloud{BeforeCreate: func(*v1.NodeClaim) error { return reply(calls.Add(1)) }}
			launch := lifecycle.NewLaunch(clock.RealClock{}, mgr.GetClient(), cloud, &testenv.Recorder{}, lifecycle.WithIdempotentCreate())
			expect.NoError(t, builder.ControllerManagedBy(mgr).For(&v1.NodeClaim{}).Complete(reconcile.AsReconciler(mgr.GetClient(), launch)))
			testenv.StartManager(t, mgr)
			cluster.Create(t, testenv.Claim())
			expectBackoff(t, &calls)
		})
	}
}

func TestAnErrorWhoseTextVariesIsNotWrittenOnEveryCall(t *testing.T) {
	r, calls := newRig(t), 0
	claim := r.launch(testenv.Claim())
	r.delete(claim)
	r.subject, r.writes = lifecycle.NewFinalization(r.clock, r.kube, r.cloud, r.recorder), nil
	r.cloud.BeforeDelete = func(*v1.NodeClaim) error { calls++; return fmt.Errorf("request %d: %w", calls, errInjected) }
	for range 10 {
		r.fail(claim)
	}
	expect.Equal(t, "writes", len(r.writes), 2)
	r.clock.Step(5 * time.Second)
	r.fail(claim)
	expect.Contains(t, testenv.Condition(current(t, claim), v1alpha1.ConditionDeletionWaiting).Message, "request 11")
}

// apart builds a Launch and a Finalization that share nothing. The rig reconciles as Karpenter's controller would: a deleted
// claim reaches only Finalization.
func (r *rig) apart() (finalization lifecycle.Step) {
	launch, finalization := lifecycle.NewLaunch(r.clock, r.kube, r.cloud, r.recorder), lifecycle.NewFinalization(r.clock, r.kube, r.cloud, r.recorder)
	r.subject = lifecycle.StepFunc(func(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
		if claim.DeletionTimestamp.IsZero() {
			return launch.Reconcile(ctx, claim)
		}
		return finalization.Reconcile(ctx, claim)
	})
	return finalization
}

func TestStepsBuiltApartLeaveNoInstanceOfAClaimDeletedDuringASlowCreate(t *testing.T) {
	for _, tc := range []struct {
		name    string
		listing testenv.Listing
		reply   error
	}{
		{name: "Create succeeds"},
		{name: "Create succeeds, and List does not name the claim", listing: testenv.ListsTagOnly},
		{name: "the reply is lost", reply: errInjected},
	} {
		for _, concurrent := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, in two controllers: %t", tc.name, concurrent), func(t *testing.T) {
				r := newRig(t)
				finalization := r.apart()
				r.cloud.Listing, r.cloud.Lag, r.cloud.AfterCreate = tc.listing, time.Second, always(tc.reply)
				// Finalization has long been the leader.
				_, err := finalization.Reconcile(t.Context(), r.create(testenv.Claim()))
				expect.NoError(t, err)
				r.cloud.BeforeCreate = func(claim *v1.NodeClaim) (err error) {
					r.delete(claim)
					for range 8 {
						if r.clock.Step(5 * time.Second); concurrent {
							_, failure := finalization.Reconcile(t.Context(), current(t, claim))
							err = errors.Join(err, failure)
						}
					}
					return err
				}
				r.untilGone(r.create(testenv.Claim()))
				expect.Equal(t, "launches and instances", []int{r.cloud.Launches(), len(r.cloud.Instances())}, []int{1, 0})
			})
		}
	}
}

func TestStepsBuiltApartReleaseARefusedClaimAtOnce(t *testing.T) {
	r := newRig(t)
	r.apart()
	r.cloud.BeforeCreate = always(cloudprovider.NewInsufficientCapacityError(errInjected))
	claim := r.launch(testenv.Claim())
	r.reconcile(claim)
	expect.NoError(t, cluster.Gone(t, claim))
	expect.Equal(t, "lists", r.cloud.Lists(), 0)
}

func TestAnIntentCopiedFromAnotherClaimGivesNoRightToItsInstance(t *testing.T) {
	r := newRig(t)
	r.apart()
	owner, copied := r.launch(testenv.Claim()), testenv.Claim()
	copied.Finalizers = []string{v1.TerminationFinalizer}
	copied.Annotations = map[string]string{v1alpha1.LaunchIntentAnnotation: fmt.Sprintf(
		`{"uid":%q,"attempt":1,"result":{"outcome":"Launched","providerID":%q}}`, owner.UID, owner.Status.ProviderID)}
	r.delete(r.create(copied))
	r.untilGone(copied)
	expect.Equal(t, "instances", len(r.cloud.Instances()), 1)
}
