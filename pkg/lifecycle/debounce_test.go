package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// withBacklog returns a limiter with a queued NodeClaim named "waiting", and a context with an active slot of it.
func withBacklog(ctx context.Context) (*poollimit.Limiter, context.Context) {
	limiter := &poollimit.Limiter{}
	for i := 0; ; i++ {
		slot, granted := limiter.TryAcquire(fmt.Sprint(i), "a", true)
		if !granted {
			limiter.TryAcquire("waiting", "a", true)
			return limiter, ctx
		}
		ctx = poollimit.WithSlot(ctx, slot)
	}
}

func launchedReconciliation() (*reconciliation, *clocktesting.FakeClock) {
	claim, clk := testenv.Claim(), clocktesting.NewFakeClock(time.Now())
	claim.CreationTimestamp.Time = clk.Now()
	claim.StatusConditions().SetTrue(v1.ConditionTypeLaunched)
	return (&Controller{clock: clk, debouncer: newDebouncer(clk), conflicts: newConflicts()}).newReconciliation(claim), clk
}

func changeReason(run *reconciliation) {
	run.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, "Other", "another blocker")
}

func register(run *reconciliation) {
	run.claim.Status.NodeName = "node"
	run.conditions().SetTrue(v1.ConditionTypeRegistered)
}

func TestWhichWritesWaitForABacklog(t *testing.T) {
	nothing := func(*reconciliation) {}
	for _, tc := range []struct {
		name       string
		backlog    bool
		edit, also func(*reconciliation)
		waits      bool
	}{
		{"a new reason", true, changeReason, nothing, true},
		{"not without a backlog", false, changeReason, nothing, false},
		{"not with an error", true, changeReason, func(r *reconciliation) { r.err = errors.New("failed") }, false},
		{"not with a label", true, changeReason, func(r *reconciliation) { r.claim.Labels = map[string]string{"a": "b"} }, false},
		{"not with another field", true, changeReason, func(r *reconciliation) { r.claim.Status.ImageID = "image" }, false},
		{"not with another condition", true, changeReason, func(r *reconciliation) { r.setCondition(v1alpha1.ConditionNodeMissing, "Gone", "") }, false},
		{"not with custom steps", true, changeReason, func(r *reconciliation) { r.controller.config.chooseSteps = func(Steps) []Step { return nil } }, false},
		{"not before the launch, whose reason is evidence", true, nothing, func(r *reconciliation) {
			r.saved.StatusConditions().SetUnknown(v1.ConditionTypeLaunched)
			r.conditions().SetUnknownWithReason(v1.ConditionTypeLaunched, v1alpha1.ReasonLaunchPending, "")
		}, false},
		{"Registered", true, register, nothing, true},
		{"but not after hooks", true, register, func(r *reconciliation) { r.controller.config.hooks = make([]cloudprovider.NodeLifecycleHook, 1) }, false},
		{"Initialized never", true, register, func(r *reconciliation) { r.conditions().SetTrue(v1.ConditionTypeInitialized) }, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			run, _ := launchedReconciliation()
			ctx := t.Context()
			if tc.backlog {
				_, ctx = withBacklog(ctx)
			}
			tc.edit(run)
			tc.also(run)
			expect.Equal(t, "it waits", run.controller.debouncer.delaysSave(ctx, run), tc.waits)
		})
	}
}

func TestAWriteWaitsNoLongerHoweverOftenItIsReplaced(t *testing.T) {
	run, clk := launchedReconciliation()
	_, ctx := withBacklog(t.Context())
	waits := func() bool { return run.controller.debouncer.delaysSave(ctx, run) }
	changeReason(run)
	expect.Equal(t, "it waits", waits(), true)
	clk.Step(backlogDelay / 2)
	expect.Equal(t, "it still waits", waits(), true)
	expect.Equal(t, "time until the next reconcile", run.requeue, backlogDelay/2)
	clk.Step(run.requeue)
	expect.Equal(t, "it waits after that", waits(), false)
}

func TestWaitingForASlotDoesNotResetTheBackoff(t *testing.T) {
	limiter, _ := withBacklog(t.Context())
	retries, request := newBackoff(limiter), requestFor("waiting")
	retries.When(request)
	retries.Forget(request)
	expect.Equal(t, "second delay", retries.When(request), 2*time.Second)
}

func TestAClaimThatMayHaveAnInstanceIsNotQueuedAsNew(t *testing.T) {
	claim := testenv.Claim()
	expect.Equal(t, "a new claim is new", isNew(claim), true)
	claim.Annotations = map[string]string{v1alpha1.LaunchIntentAnnotation: "{}"}
	expect.Equal(t, "one with an intent is", isNew(claim), false)
}
