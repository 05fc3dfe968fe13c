package lifecycle_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const healthy = v1.ConditionTypeNodeRegistrationHealthy

func TestPoolHealthFollowsRecentOutcomes(t *testing.T) {
	joins := func(r *rig) { r.register(testenv.Claim()) }
	timesOut := func(stuck func(*rig) *v1.NodeClaim) func(*rig) {
		return func(r *rig) {
			claim := stuck(r)
			r.clock.Step(20 * time.Minute)
			_, _ = r.try(claim)
			r.clock.SetTime(time.Now())
		}
	}
	neverJoins, neverLaunches := timesOut((*rig).stuckRegistering), timesOut((*rig).stuckLaunching)
	for _, tc := range []struct {
		name     string
		outcomes []func(*rig)
		reason   string
	}{
		{"one success is healthy", []func(*rig){joins}, healthy},
		{"one failure says nothing", []func(*rig){neverJoins}, ""},
		{"a launch long past both deadlines counts once", []func(*rig){neverLaunches}, ""},
		{"two that never join are unhealthy", []func(*rig){joins, neverJoins, neverJoins}, "RegistrationFailed"},
		{"two that never launch give the launch's reason", []func(*rig){neverLaunches, neverLaunches}, "LaunchFailed"},
		{"the first cause is kept", []func(*rig){neverJoins, neverJoins, neverLaunches}, "RegistrationFailed"},
		{"one success does not clear two failures", []func(*rig){neverJoins, neverJoins, joins}, "RegistrationFailed"},
		{"three do", []func(*rig){neverJoins, neverJoins, joins, joins, joins}, healthy},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			for _, outcome := range tc.outcomes {
				outcome(r)
			}
			condition := testenv.Condition(current(t, r.pool), healthy)
			expect.Equal(t, "reason", condition.Reason, tc.reason)
			expect.Equal(t, "healthy", condition.Status == metav1.ConditionTrue, tc.reason == healthy)
		})
	}
}

func TestAFailedPoolWriteDelaysNoClaimAndIsRetried(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim())
	r.join(claim)
	r.beforeWrite = r.failing("patch NodePool/status")
	r.fail(claim)
	r.expect(claim, initialized, initialized)

	r.beforeWrite = r.once("patch NodePool/status", func() {
		testenv.EditStatus(t, &cluster, r.pool, func(p *v1.NodePool) { p.StatusConditions().SetTrue(v1.ConditionTypeNodeClassReady) })
	})
	expect.Equal(t, "a conflict requeues", r.reconcile(claim).RequeueAfter > 0, true)
	r.reconcile(claim)
	expect.Equal(t, "both writers' conditions", current(t, r.pool).StatusConditions().IsTrue(healthy, v1.ConditionTypeNodeClassReady), true)
}
