package readiness

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// delayRecorder is a queue that only notes the last delay.
type delayRecorder struct {
	queue
	delay time.Duration
}

func (d *delayRecorder) AddAfter(_ reconcile.Request, delay time.Duration) { d.delay = delay }

func TestOnlyANodeThatNeedsItsTaintHurriesTheGuardOfALargeCluster(t *testing.T) {
	cordoned := func(n *corev1.Node) { n.Spec.Unschedulable = true }
	for _, tc := range []struct {
		name   string
		change []edit
		want   time.Duration
	}{
		{"a reboot is dealt with at once", []edit{rebooted}, batchDelay},
		{"that of a cordoned node can wait", []edit{rebooted, cordoned}, 2 * time.Second},
		{"so can a cordon", []edit{cordoned}, 2 * time.Second},
		{"a heartbeat causes no reconcile", nil, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := &sweeper{Guard: Guard{Grace: grace, Clock: clocktesting.NewFakePassiveClock(now)}, client: fake.NewClientBuilder().WithObjects(cni.DeepCopy()).Build()}
			s.pace.Observe(5000)
			was, q := nodeThat(open), &delayRecorder{}
			changed := was.DeepCopy()
			for _, change := range tc.change {
				change(changed)
			}
			s.onNode(t.Context(), q, was, changed)
			expect.Equal(t, "the delay", q.delay, tc.want)
		})
	}
}
