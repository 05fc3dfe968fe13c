package lifecycle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func (r *rig) runningInstances() []string {
	return lo.Map(r.cloud.Instances(), func(i *v1.NodeClaim, _ int) string { return i.Status.ProviderID })
}

// launchTwice loses the reply to a Create whose instance shows only after lag, and lets the second Create succeed.
func (r *rig) launchTwice(lag time.Duration) *v1.NodeClaim {
	r.t.Helper()
	r.cloud.Lag, r.cloud.AfterCreate = lag, always(errInjected)
	claim := r.create(testenv.Claim())
	r.fail(claim)
	r.cloud.Lag, r.cloud.AfterCreate = 0, nil
	r.untilTrue(claim, launched)
	expect.Equal(r.t, "launches", r.cloud.Launches(), 2)
	return current(r.t, claim)
}

func TestASecondInstanceIsTerminatedHoweverLateItIsListed(t *testing.T) {
	for name, listing := range map[string]testenv.Listing{
		"by name": testenv.ListsName, "by annotation": testenv.ListsAnnotations, "by UID": testenv.ListsUID, "by label": testenv.ListsClaimLabel,
	} {
		for _, lag := range []time.Duration{2 * time.Minute, 30 * time.Hour} {
			t.Run(fmt.Sprint(name, ", after ", lag), func(t *testing.T) {
				r := newRig(t)
				r.cloud.Listing = listing
				claim := r.launchTwice(lag)
				node := r.join(claim)
				r.reconcile(claim)
				r.restart()
				r.clock.Step(lag - time.Minute)
				requeue := r.reconcile(claim).RequeueAfter
				expect.Equal(t, fmt.Sprint("a claim in service keeps looking, after ", requeue), requeue > 0 && requeue <= 2*time.Minute, true)
				r.clock.Step(2 * time.Minute)
				r.reconcile(claim)
				expect.Equal(t, "instances", r.runningInstances(), []string{claim.Status.ProviderID})
				expect.Equal(t, "events", len(r.recorder.Messages("DuplicateInstance")), 1)
				expect.Equal(t, "annotations of the node", current(t, node).Annotations, nil)
			})
		}
	}
}

func TestASecondInstanceIsTerminatedWithItsClaim(t *testing.T) {
	r := newRig(t)
	claim := r.launchTwice(2 * time.Minute)
	r.delete(claim)
	r.clock.Step(2 * time.Minute)
	r.restart()
	r.untilGone(claim)
	expect.Equal(t, "instances", r.runningInstances(), nil)
}

func TestAnInstanceThatIsListedOnlyAfterItsClaimIsGoneIsTerminated(t *testing.T) {
	cloud := &testenv.Cloud{Lag: 4 * time.Second, AfterCreate: always(errInjected)}
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), cloud, lifecycle.WithSettlingTime(time.Second))
	claim := testenv.Claim()
	cloud.BeforeCreate = func(c *v1.NodeClaim) error { return cluster.Client.Delete(t.Context(), c) }
	cluster.Create(t, claim)
	testenv.Await(t, "launches", 1, cloud.Launches)
	testenv.Await(t, "instances", 0, func() int { return len(cloud.Instances()) })
}

func TestTheSearchForAGoneClaimsInstanceSparesItsNamesake(t *testing.T) {
	r := newRig(t)
	r.cloud.BeforeCreate = always(errInjected)
	earlier, later := r.create(testenv.Claim()), testenv.Claim()
	r.fail(earlier)
	r.delete(earlier)
	r.untilGone(earlier)

	later.Name, r.cloud.BeforeCreate, r.cloud.AfterCreate = earlier.Name, nil, always(errInjected)
	r.create(later)
	r.clock.Step(time.Minute)
	r.fail(later)
	r.clock.Step(time.Minute)
	r.reconcile(later)
	expect.Equal(t, "instances", r.runningInstances(), []string{current(t, later).Status.ProviderID})
}

func TestASecondInstanceFromElsewhereIsTerminatedUnlessItMayBeNeeded(t *testing.T) {
	mgr, clk, cloud := testenv.NewManager(t, cluster.Config), clocktesting.NewFakeClock(time.Now()), &testenv.Cloud{}
	claim, launching := testenv.Claim(), testenv.Claim()
	claimName, launchingName := claim.Name, launching.Name
	// The matcher takes the instances of one claim for those of another.
	generous := lifecycle.WithInstanceMatcher(func(c, instance *v1.NodeClaim) bool { return c.Name == claimName && instance.Name == launchingName })
	expect.NoError(t, lifecycle.NewController(clk, mgr.GetClient(), cloud, &testenv.Recorder{}, generous).Register(t.Context(), mgr))
	cloud.AfterCreate = func(c *v1.NodeClaim) error {
		if c.Name == launchingName {
			<-t.Context().Done()
		}
		return nil
	}
	testenv.StartManager(t, mgr)
	cluster.Create(t, claim, launching)
	claim = testenv.AwaitReason(t, &cluster, claim, launched, launched)
	testenv.Await(t, "launches", 2, cloud.Launches)

	inService, duplicate := lo.Must(cloud.Create(t.Context(), claim)), lo.Must(cloud.Create(t.Context(), claim))
	node := testenv.Node(inService.Status.ProviderID)
	node.Labels = map[string]string{v1.NodeRegisteredLabelKey: "true"}
	cluster.Create(t, node)
	testenv.Eventually(t, func() error { return mgr.GetCache().Get(t.Context(), client.ObjectKeyFromObject(node), &corev1.Node{}) })

	clk.Step(2 * time.Minute)
	testenv.Await(t, "the second instance is gone", true, func() bool {
		_, err := cloud.Get(t.Context(), duplicate.Status.ProviderID)
		return err != nil
	})
	expect.Equal(t, "instances of the claim, and of the one that is launching", []int{len(cloud.InstancesOf(claim.UID)), len(cloud.InstancesOf(launching.UID))}, []int{2, 1})
}

// shouting spells providerIDs in upper case in List, and accepts either spelling in Delete.
type shouting struct{ *testenv.Cloud }

func (p shouting) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	instances, err := p.Cloud.List(ctx)
	for _, instance := range instances {
		instance.Status.ProviderID = strings.ToUpper(instance.Status.ProviderID)
	}
	return instances, err
}

func (p shouting) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	claim.Status.ProviderID = strings.ToLower(claim.Status.ProviderID)
	return p.Cloud.Delete(ctx, claim)
}

func TestTheOnlyInstanceIsNotTakenForASecondOne(t *testing.T) {
	r := newRig(t)
	r.subject = lifecycle.NewController(r.clock, r.kube, shouting{r.cloud}, r.recorder)
	r.cloud.BeforeCreate = always(errInjected)
	claim := r.create(testenv.Claim())
	r.fail(claim)
	r.cloud.BeforeCreate = nil
	r.untilTrue(claim, launched)
	r.clock.Step(time.Minute)
	r.reconcile(claim)
	expect.Equal(t, "instances", len(r.cloud.Instances()), 1)
}
