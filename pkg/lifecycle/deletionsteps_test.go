package lifecycle_test

import (
	"context"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func (r *rig) markDrained(claim *v1.NodeClaim) {
	testenv.EditStatus(r.t, &cluster, claim, func(c *v1.NodeClaim) {
		c.StatusConditions().SetTrue(v1.ConditionTypeDrained)
		c.StatusConditions().SetTrue(v1.ConditionTypeVolumesDetached)
	})
}

func (r *rig) reason(claim *v1.NodeClaim, conditionType string) string {
	r.t.Helper()
	return testenv.Condition(current(r.t, claim), conditionType).Reason
}

func TestADeletionStepRunsBetweenTheDrainAndTheTermination(t *testing.T) {
	for reason, notPassed := range map[string]lifecycle.StepFunc{
		"BackupRunning": returning(new(lifecycle.Wait("BackupRunning", ""))),
		"StepFailed":    editing(func(*v1.NodeClaim) { panic("oh no") }),
		"StepPending": func(ctx context.Context, _ *v1.NodeClaim) (reconcile.Result, error) {
			return reconcile.Result{RequeueAfter: time.Minute}, ctx.Err()
		},
	} {
		t.Run(reason, func(t *testing.T) {
			calls, done := 0, false
			r := newRig(t, lifecycle.WithDeletionSteps(lifecycle.StepFunc(func(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
				if calls++; done {
					return reconcile.Result{}, nil
				}
				return notPassed(ctx, claim)
			})))
			claim, node := r.register(testenv.Claim())
			expect.Equal(t, "node termination is told before any deletion", r.reason(claim, v1alpha1.ConditionDeletionSteps), "Pending")
			r.delete(claim)
			r.reconcile(claim)
			expect.Equal(t, "calls before the drain has ended", calls, 0)

			r.markDrained(claim)
			_, _ = r.try(claim)
			expect.Equal(t, "what the deletion waits for", r.reason(claim, v1alpha1.ConditionDeletionWaiting), reason)
			expect.Equal(t, "instances while the step has not passed", len(r.cloud.Instances()), 1)

			done = true
			r.reconcile(claim)
			expect.Equal(t, "instances afterwards", len(r.cloud.Instances()), 0)
			cluster.ForceDelete(t, node)
			r.restart()
			r.untilGone(claim)
			expect.Equal(t, "calls, of which none came after the termination", calls, 2)
		})
	}
}

func TestADeletionStepLearnsTheProviderIDOfAnInstanceThatWasNeverRecorded(t *testing.T) {
	var seen []string
	r := newRig(t, lifecycle.WithDeletionSteps(editing(func(c *v1.NodeClaim) { seen = append(seen, c.Status.ProviderID) })))
	r.cloud.Lag = 20 * time.Second
	claim := r.create(testenv.Claim())
	r.crashAt(1, claim)
	id := r.cloud.Instances()[0].Status.ProviderID
	r.delete(claim)
	r.untilGone(claim)
	expect.Equal(t, "providerIDs that the step saw", seen, []string{id})
	expect.Equal(t, "instances", len(r.cloud.Instances()), 0)
}

func TestADeletionStepGetsToUndoWhatAStepDidBeforeTheLaunch(t *testing.T) {
	released := false
	r := newRig(t, lifecycle.WithDeletionSteps(editing(func(*v1.NodeClaim) { released = true })),
		inserting(beforeLaunch, stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
			// The claim is deleted while the step reserves something for it.
			return cluster.Client.Delete(ctx, claim)
		})))
	r.untilGone(r.create(testenv.Claim()))
	expect.Equal(t, "the deletion step ran", released, true)
	expect.Equal(t, "launches", r.cloud.Launches(), 0)
}

func TestNodeTerminationIsNotHeldOnceSomeoneHasRemovedTheFinalizer(t *testing.T) {
	r := newRig(t, lifecycle.WithDeletionSteps(returning(new(lifecycle.Wait("Never", "")))))
	claim, _ := r.register(testenv.Claim())
	testenv.Edit(t, &cluster, claim, func(c *v1.NodeClaim) { c.Finalizers = []string{"example.com/other"} })
	r.delete(claim)
	r.reconcile(claim)
	expect.Equal(t, "reason of DeletionSteps", r.reason(claim, v1alpha1.ConditionDeletionSteps), "")
}

func TestAWaitForDeletionStepsCanBeEnded(t *testing.T) {
	for name, end := range map[string]func(*rig, *v1.NodeClaim){
		"by the annotation": func(r *rig, claim *v1.NodeClaim) {
			testenv.Edit(r.t, &cluster, claim, func(c *v1.NodeClaim) {
				metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.SkipDeletionStepsAnnotation, "true")
			})
		},
		"by a controller without them": func(r *rig, _ *v1.NodeClaim) { r.options = nil; r.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, lifecycle.WithDeletionSteps(returning(new(lifecycle.Wait("Never", "")))))
			claim := r.launch(testenv.Claim())
			r.delete(claim)
			r.reconcile(claim)
			expect.Equal(t, "instances", len(r.cloud.Instances()), 1)
			end(r, claim)
			r.reconcile(claim)
			expect.Equal(t, "node termination is still held", r.reason(claim, v1alpha1.ConditionDeletionSteps) == "Pending", false)
			r.untilGone(claim)
			expect.Equal(t, "instances", len(r.cloud.Instances()), 0)
		})
	}
}
