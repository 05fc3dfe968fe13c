package lifecycle_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// reuse ends the instance of a NodeClaim that is in service, and has the next launch get its providerID.
func (r *rig) reuse(first *v1.NodeClaim) {
	r.cloud.Kill(first.Status.ProviderID)
	r.cloud.NextProviderID = first.Status.ProviderID
}

func TestAClaimWhoseProviderIDIsReusedLeavesTheNextInstanceAndNodeAlone(t *testing.T) {
	for name, listing := range map[string]testenv.Listing{"by name": testenv.ListsName, "by UID": testenv.ListsUID} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.cloud.Listing = listing
			first, oldNode := r.register(testenv.Claim())
			r.reuse(first)
			cluster.ForceDelete(t, oldNode)
			second := r.create(testenv.Claim())
			_, err := r.try(second)
			expect.ErrorHas(t, err, "belongs to nodeclaim "+first.Name)
			newNode := r.join(first)

			r.reconcile(first)
			expect.Equal(t, "owners of the new node", len(current(t, newNode).OwnerReferences), 0)
			r.delete(first)
			r.untilGone(first)
			expect.Equal(t, "instances, and owners of the new node", []int{len(r.cloud.Instances()), len(current(t, newNode).OwnerReferences)}, []int{1, 0})

			r.untilTrue(second, registered)
			expect.Equal(t, "node and launches", []string{current(t, second).Status.NodeName, r.runningInstances()[0]}, []string{newNode.Name, first.Status.ProviderID})
		})
	}
}

func TestASecondNodeGoesWithItsClaimUnlessTheProviderIDIsReused(t *testing.T) {
	for name, reused := range map[string]bool{"a duplicate": false, "the node of the next user": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.cloud.Listing = testenv.ListsName
			first, _ := r.register(testenv.Claim())
			if reused {
				r.reuse(first)
				lo.Must(r.cloud.Create(t.Context(), r.create(testenv.Claim())))
			}
			second := r.join(first)
			r.delete(first)
			r.reconcile(first)
			expect.Equal(t, "the second node exists", cluster.Gone(t, second) != nil, reused)
		})
	}
}

func TestAClaimWaitsUntilTheNodeOfTheLastUserOfItsProviderIDIsGone(t *testing.T) {
	r := newRig(t)
	first, oldNode := r.register(testenv.Claim())
	r.reuse(first)
	cluster.ForceDelete(t, first)
	second := r.launch(testenv.Claim())
	expect.Contains(t, r.expect(second, launched, "ProviderIDInUse"), oldNode.Name, first.Name)
	expect.Equal(t, "providerID", second.Status.ProviderID, "")

	cluster.ForceDelete(t, oldNode)
	r.reconcile(second)
	r.expect(second, registered, "NodeNotFound")
	expect.Equal(t, "launches", r.cloud.Launches(), 2)
}

func TestTheNodeOfAClaimThatWasLostIsNotTakenForANewOne(t *testing.T) {
	r := newRig(t)
	r.cloud.NextProviderID = "metal://1"
	node := testenv.Node(r.cloud.NextProviderID)
	node.Labels = map[string]string{v1.NodeRegisteredLabelKey: "true"}
	cluster.Create(t, node)
	testenv.Await(t, "a second has passed", true, func() bool { return time.Since(node.CreationTimestamp.Time) > time.Second })
	expect.Contains(t, r.expect(r.launch(testenv.Claim()), launched, "ProviderIDInUse"), node.Name, "was lost")
}

func TestANodeThatNeverRegisteredGoesWithItsClaimAlthoughItsProviderIDIsReused(t *testing.T) {
	r := newRig(t)
	first := r.launch(testenv.Claim())
	node, second := r.join(first), r.create(testenv.Claim())
	r.delete(first)
	r.cloud.BeforeDelete = func(*v1.NodeClaim) error {
		r.reuse(first)
		_, err := r.cloud.Create(t.Context(), second)
		return lo.Ternary(err == nil, errInjected, err)
	}
	r.fail(first)
	r.untilGone(first)
	expect.Equal(t, "owners of the node, and instances", []int{len(current(t, node).OwnerReferences), len(r.cloud.Instances())}, []int{1, 1})
}

// withoutGet fails every Get.
type withoutGet struct{ *testenv.Cloud }

func (withoutGet) Get(context.Context, string) (*v1.NodeClaim, error) { return nil, errInjected }

func TestADeleteIsNotRepeatedWhileGetCannotRuleOutReuse(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim())
	r.subject = lifecycle.NewController(r.clock, r.kube, withoutGet{r.cloud}, r.recorder)
	r.delete(claim)
	r.reconcile(claim)
	expect.Equal(t, "instances after the first Delete", len(r.cloud.Instances()), 0)

	r.reuse(claim)
	lo.Must(r.cloud.Create(t.Context(), testenv.Claim()))
	r.fail(claim)
	expect.Equal(t, "instances of the next user", len(r.cloud.Instances()), 1)
}

func TestManyInstancesThatSeemToEndBeforeTheirNodesJoinAreNotBelieved(t *testing.T) {
	r := newRig(t)
	claims := lo.Times(3, func(int) *v1.NodeClaim { return r.launch(testenv.Claim()) })
	for _, claim := range claims {
		r.cloud.Kill(claim.Status.ProviderID)
	}
	r.clock.Step(2 * time.Minute)
	r.reconcile(claims[0])
	expect.Equal(t, "one of three is deleted", r.deleting(claims[0]), false)

	cluster.ForceDelete(t, claims[2])
	r.reconcile(claims[0])
	expect.Equal(t, "one of two is deleted", r.deleting(claims[0]), true)
}

func TestAnIdempotentCreateIsRepeatedWhileItIsPending(t *testing.T) {
	r := newRig(t, lifecycle.WithIdempotentCreate())
	calls := 0
	r.cloud.Pending, r.cloud.Idempotent, r.cloud.BeforeCreate = true, true, func(*v1.NodeClaim) error { calls++; return nil }
	claim := r.launch(testenv.Claim())
	for range 12 {
		r.clock.Step(5 * time.Second)
		r.reconcile(claim)
	}
	r.expect(claim, launched, "LaunchPending")
	expect.Equal(t, "calls in a minute, and launches", []int{calls, r.cloud.Launches()}, []int{5, 1})
}

func TestAListedInstanceIsAdoptedIfAnIdempotentCreateKeepsFailing(t *testing.T) {
	for zone, want := range map[string]string{"zone-a": launched, "zone-b": "LaunchFailed"} {
		t.Run("for a claim that needs "+zone, func(t *testing.T) {
			r := newRig(t, lifecycle.WithIdempotentCreate())
			r.cloud.AfterCreate = always(errInjected)
			claim := testenv.Claim()
			claim.Spec.Requirements = []v1.NodeSelectorRequirementWithMinValues{{Key: corev1.LabelTopologyZone, Operator: "In", Values: []string{zone}}}
			r.fail(r.create(claim))
			r.cloud.BeforeCreate = always(errInjected)
			for range 3 {
				r.clock.Step(5 * time.Second)
				_, _ = r.try(claim)
			}
			r.expect(claim, launched, want)
		})
	}
}

// misattributing says in List that every instance is one NodeClaim's.
type misattributing struct {
	*testenv.Cloud
	owner *v1.NodeClaim
}

func (p misattributing) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	instances, err := p.Cloud.List(ctx)
	for _, instance := range instances {
		instance.UID = p.owner.UID
	}
	return instances, err
}

func TestAnInstanceIsNotTakenForASecondOneOnAListAlone(t *testing.T) {
	r := newRig(t)
	r.cloud.Listing = testenv.ListsUID
	claim := r.launchTwice(2 * time.Minute)
	another := lo.Must(r.cloud.Create(t.Context(), &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{UID: "of-another-cluster"}}))
	r.subject = lifecycle.NewController(r.clock, r.kube, misattributing{r.cloud, claim}, r.recorder)
	r.clock.Step(2 * time.Minute)
	r.reconcile(claim)
	expect.Equal(t, "instances", r.runningInstances(), []string{claim.Status.ProviderID, another.Status.ProviderID})
}

func TestTheInstanceOfAClaimThatVanishesIsReportedAtOnce(t *testing.T) {
	mgr, recorder, swept := testenv.NewManager(t, cluster.Config), &testenv.Recorder{}, make(chan struct{})
	first := sync.OnceFunc(func() { close(swept) })
	cloud := &testenv.Cloud{Listing: testenv.ListsUID, BeforeList: func() error { first(); return nil }}
	expect.NoError(t, lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), cloud, recorder).Register(t.Context(), mgr))
	testenv.StartManager(t, mgr)
	<-swept
	claim := testenv.Claim()
	cluster.Create(t, claim)
	testenv.AwaitReason(t, &cluster, claim, launched, launched)

	// Once the finalizer is gone, a deletion that is conditional on that version removes the NodeClaim at once.
	testenv.Eventually(t, func() error {
		stripped := current(t, claim)
		stripped.Finalizers = nil
		if err := cluster.Client.Update(t.Context(), stripped); err != nil {
			return err
		}
		return guarded.Delete(t.Context(), cluster.Client, stripped)
	})
	testenv.Await(t, "reports", 1, func() int { return len(recorder.Messages("OrphanedInstance")) })
}
