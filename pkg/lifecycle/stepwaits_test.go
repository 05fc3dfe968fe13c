package lifecycle_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestWaitHoldsBackTheStagesAfterIt(t *testing.T) {
	for _, tc := range []struct {
		name     string
		place    int
		held     string
		launches int
		taints   []string
		labels   []string
	}{
		{name: "before Launch", place: beforeLaunch, held: launched},
		{name: "before Registration, the node stays closed", place: beforeRegistration, held: registered, launches: 1, taints: []string{unregistered.Key}},
		{name: "before Initialization, the node gets no label early", place: beforeInitialization, held: initialized, launches: 1, labels: []string{v1.NodeRegisteredLabelKey}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			wait, laterCalls := fmt.Errorf("wrapped: %w", lifecycle.Wait("RackUnknown", "no rack yet")), 0
			r := newRig(t, inserting(tc.place, returning(&wait), stepOf(func(context.Context, *v1.NodeClaim) error { laterCalls++; return nil })))
			claim := r.launch(testenv.Claim())
			if tc.launches > 0 {
				node := r.join(claim)
				r.reconcile(claim)
				node = current(t, node)
				expect.Equal(t, "taints", testenv.TaintKeys(node), tc.taints)
				expect.Equal(t, "labels", lo.Keys(lo.PickByKeys(node.Labels, []string{v1.NodeRegisteredLabelKey, v1.NodeInitializedLabelKey})), tc.labels)
				expect.Equal(t, "annotations of the node", node.Annotations, nil)
			}
			r.writes, laterCalls = nil, 0
			expect.Equal(t, "requeue", r.reconcile(claim).RequeueAfter, 5*time.Second)
			expect.Equal(t, "message", r.expect(claim, tc.held, "RackUnknown"), "no rack yet")
			expect.Equal(t, "launches, calls of a later custom step, and writes while it waits", []int{r.cloud.Launches(), laterCalls, len(r.writes)}, []int{tc.launches, 1, 0})

			wait = nil
			r.restart()
			r.reconcile(claim)
			r.expect(claim, tc.held, tc.held)
			expect.Equal(t, "annotations", current(t, claim).Annotations, nil)
		})
	}
}

func TestAWaitThatIsOverLeavesNoReasonBehind(t *testing.T) {
	wait := lifecycle.Wait("BurnIn", "")
	r := newRig(t, inserting(beforeInitialization, namedStep{returning(&wait), "burn-in"}))
	claim := r.launch(testenv.Claim())
	expect.Equal(t, "message", r.expect(claim, initialized, "BurnIn"), "step burn-in is waiting")
	wait = nil
	r.reconcile(claim)
	r.expect(claim, initialized, "AwaitingReconciliation")
}

func TestAWaitBeforeLaunchIsNotTakenForALaunch(t *testing.T) {
	for _, reason := range []string{"QuotaPending", v1alpha1.ReasonLaunchPending, "not a reason"} {
		t.Run(reason, func(t *testing.T) {
			wait := lifecycle.Wait(reason, "no quota")
			r := newRig(t, inserting(beforeLaunch, returning(&wait)), lifecycle.WithDeletionSteps(returning(new(error))))
			claim := r.launch(testenv.Claim())
			r.expect(claim, launched, lo.Ternary(reason == "QuotaPending", reason, "StepPending"))
			r.delete(claim)
			r.reconcile(claim)
			expect.NoError(t, cluster.Gone(t, claim))
			expect.Equal(t, "lists", r.cloud.Lists(), 0)
		})
	}
}

func TestNothingThatAStepCausesBeforeTheLaunchDelaysIt(t *testing.T) {
	var wait error
	for name, before := range map[string]func(*rig, *v1.NodeClaim){
		"the early finalizer, on a claim that has the instance-type label": func(r *rig, claim *v1.NodeClaim) {
			claim.Labels = map[string]string{corev1.LabelInstanceTypeStable: "small"}
			r.create(claim)
		},
		"a reason that was not replaced because the status write failed": func(r *rig, claim *v1.NodeClaim) {
			wait = lifecycle.Wait("First", "")
			r.launch(claim)
			wait, r.beforeWrite = lifecycle.Wait("Second", ""), r.failing("patch NodeClaim/status")
			r.fail(claim)
			wait, r.beforeWrite = nil, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, claim := newRig(t, inserting(beforeLaunch, returning(&wait)), lifecycle.WithDeletionSteps(returning(new(error)))), testenv.Claim()
			before(r, claim)
			r.reconcile(claim)
			r.expect(claim, launched, launched)
			expect.Equal(t, "annotations", current(t, claim).Annotations, nil)
			expect.Equal(t, "lists", r.cloud.Lists(), 0)
		})
	}
}

func TestANodeThatJoinsAgainAndIsHeldBackIsReportedAndReplaced(t *testing.T) {
	var failure error
	r := newRig(t, inserting(beforeRegistration, returning(&failure)))
	claim, node := r.register(testenv.Claim())
	cluster.ForceDelete(t, node)
	r.join(claim)
	failure = errInjected
	r.fail(claim)
	r.clock.Step(14 * time.Minute)
	r.fail(claim)
	expect.Equal(t, "reason", r.reason(claim, v1alpha1.ConditionNodeMissing), "RegistrationPending")
	expect.Contains(t, current(t, claim).Annotations[v1alpha1.WaitingForAnnotation], `"holds":"Registered"`, errInjected.Error())
	expect.Equal(t, "it is deleted before the registration timeout", r.deleting(claim), false)
	r.clock.Step(time.Minute)
	r.fail(claim)
	expect.Equal(t, "it is deleted after it", r.deleting(claim), true)
}

func TestALaunchThatHasBegunIsRecordedButNotRepeatedWhileAStepWaits(t *testing.T) {
	for _, started := range []bool{true, false} {
		t.Run(fmt.Sprint("the first Create started an instance: ", started), func(t *testing.T) {
			var wait error
			r := newRig(t, inserting(beforeLaunch, returning(&wait)))
			*lo.Ternary(started, &r.cloud.AfterCreate, &r.cloud.BeforeCreate) = always(errInjected)
			claim := r.create(testenv.Claim())
			r.fail(claim)
			wait, r.cloud.BeforeCreate = lifecycle.Wait("Frozen", "a freeze has begun"), nil
			for range 2 {
				r.clock.Step(time.Minute)
				r.reconcile(claim)
			}
			r.expect(claim, lo.Ternary(started, registered, launched), "Frozen")
			expect.Equal(t, "launches", r.cloud.Launches(), lo.Ternary(started, 1, 0))
		})
	}
}
