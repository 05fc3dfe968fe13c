package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// The plain fake client sets no UID and no creationTimestamp, and has no status subresource unless it is asked to.
func TestAClaimLivesTwiceUnderOneNameOnThePlainFakeClient(t *testing.T) {
	for _, subresource := range []bool{false, true} {
		for _, finalized := range []bool{false, true} {
			t.Run(fmt.Sprintf("status subresource %t, finalized by the controller %t", subresource, finalized), func(t *testing.T) {
				builder := fake.NewClientBuilder()
				if subresource {
					builder.WithStatusSubresource(&v1.NodeClaim{})
				}
				ctx, kube, clk := t.Context(), builder.Build(), clocktesting.NewFakeClock(time.Now())
				cloud := &testenv.Cloud{Listing: testenv.ListsTagOnly}
				controller, template := lifecycle.NewController(clk, kube, cloud, &testenv.Recorder{}), testenv.Claim(cni)
				stored := func(object client.Object) error { return kube.Get(ctx, client.ObjectKey{Name: template.Name}, object) }
				claim := &v1.NodeClaim{}
				reconcile := func() error {
					expect.NoError(t, stored(claim))
					_, err := controller.Reconcile(ctx, claim)
					return err
				}
				removeByForce := func(object client.Object) {
					expect.NoError(t, stored(object))
					object.SetFinalizers(nil)
					expect.NoError(t, kube.Update(ctx, object))
					expect.NoError(t, client.IgnoreNotFound(kube.Delete(ctx, object)))
				}

				for life := range 2 {
					expect.NoError(t, kube.Create(ctx, template.DeepCopy()))
					cloud.BeforeCreate = always(errInjected)
					expect.ErrorHas(t, reconcile(), errInjected.Error())
					cloud.BeforeCreate = nil
					clk.Step(time.Minute)
					expect.NoError(t, reconcile())

					node := testenv.Node(claim.Status.ProviderID, unregistered)
					node.Name = claim.Name
					expect.NoError(t, kube.Create(ctx, node))
					expect.NoError(t, reconcile())
					expect.NoError(t, stored(claim))
					expect.Equal(t, "reason of Initialized", testenv.Condition(claim, initialized).Reason, "StartupTaintsExist")
					expect.Equal(t, "launches and running instances of this life", []int{cloud.Launches(), len(cloud.Instances())}, []int{life + 1, 1})

					removeByForce(&corev1.Node{})
					if !finalized {
						removeByForce(claim)
						cloud.Kill(claim.Status.ProviderID)
						continue
					}
					expect.NoError(t, kube.Delete(ctx, claim))
					for round := 0; stored(claim) == nil && round < 5; round++ {
						expect.NoError(t, reconcile())
					}
					expect.Equal(t, "instances", len(cloud.Instances()), 0)
				}
			})
		}
	}
}
