package lifecycle

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// launchedPass is one that a manager runs on a launched claim.
func launchedPass(crowded bool) *pass {
	l, working, _ := fullLane()
	if crowded {
		comes(l, "waiting", "a", true)
	}
	claim := testenv.Claim()
	claim.StatusConditions().SetTrue(v1.ConditionTypeLaunched)
	return newPass(&env{clock: clock.RealClock{}}, working[0], claim)
}

func notes(p *pass) {
	p.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, "Other", "another blocker")
}

func registers(p *pass) {
	p.claim.Status.NodeName = "node"
	p.conditions().SetTrue(v1.ConditionTypeRegistered)
}

func TestWhichWritesMayWait(t *testing.T) {
	nothing := func(*pass) {}
	for _, tc := range []struct {
		name       string
		crowded    bool
		edit, also func(*pass)
		waits      bool
	}{
		{"a new reason", false, notes, nothing, true},
		{"not for a caller of Reconcile", false, notes, func(p *pass) { p.turn.name = "" }, false},
		{"not with an error", false, notes, func(p *pass) { p.err = errors.New("failed") }, false},
		{"not with a label", false, notes, func(p *pass) { p.claim.Labels = map[string]string{"a": "b"} }, false},
		{"not with another field", false, notes, func(p *pass) { p.claim.Status.ImageID = "image" }, false},
		{"not with another condition", true, notes, func(p *pass) { p.flag(v1alpha1.ConditionNodeMissing, "Gone", "") }, false},
		{"not before the launch, whose reason is evidence", true, nothing, func(p *pass) {
			p.saved.StatusConditions().SetUnknown(v1.ConditionTypeLaunched)
			p.conditions().SetUnknownWithReason(v1.ConditionTypeLaunched, v1alpha1.ReasonLaunchPending, "")
		}, false},
		{"Registered in a crowd", true, registers, nothing, true},
		{"but not alone", false, registers, nothing, false},
		{"nor after hooks", true, registers, func(p *pass) { p.hooks = make([]cloudprovider.NodeLifecycleHook, 1) }, false},
		{"Initialized never", true, registers, func(p *pass) { p.conditions().SetTrue(v1.ConditionTypeInitialized) }, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := launchedPass(tc.crowded)
			tc.edit(p)
			tc.also(p)
			expect.Equal(t, "it waits", p.postpone(), tc.waits)
		})
	}
}

func TestAWriteWaitsNoLongerHoweverOftenItIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := launchedPass(false)
		notes(p)
		expect.Equal(t, "it waits", p.postpone(), true)
		<-time.After(holdOff / 2)
		expect.Equal(t, "it still waits", p.postpone(), true)
		expect.Equal(t, "time until the next pass", p.requeue, holdOff/2)
		<-time.After(p.requeue)
		expect.Equal(t, "it waits after that", p.postpone(), false)
	})
}
