package property

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var startupTaint = corev1.Taint{Key: "example.com/starting", Effect: corev1.TaintEffectNoSchedule}

// A world is the cluster, the cloud and the controller of one schedule.
type world struct {
	t     *rapid.T
	ctx   context.Context
	clock *clocktesting.FakeClock
	cloud *testenv.Cloud
	// store is the API server. claimLog and nodeLog have all that it ever held.
	store    client.WithWatch
	claimLog *history[*v1.NodeClaim]
	nodeLog  *history[*corev1.Node]

	composition composition
	moods       [places]mood
	timeouts    lifecycle.Timeouts
	claims      []*life
	process     *process
	// hookPending holds every registration back.
	hookPending bool
	// calm is set once the faults have stopped.
	calm bool
}

// A life is what the test knows of a claim. Its Node has the same name.
type life struct {
	created *v1.NodeClaim
	joined  bool
	// doomed means that it may end without being Initialized.
	doomed bool
	// tainted counts the times that the controller put the startup taint on its Node.
	tainted int
	// passed says which of the custom steps have ever passed.
	passed [places]bool
}

func (l *life) name() string { return l.created.Name }

func newWorld(t *rapid.T) *world {
	w := &world{t: t, ctx: t.Context(), clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	w.cloud = &testenv.Cloud{
		Clock:      w.clock,
		Listing:    drawEvenly(t, "what List carries", testenv.ListsName, testenv.ListsAnnotations, testenv.ListsUID, testenv.ListsNameAndUID),
		Lag:        drawEvenly(t, "lag of the cloud", 0, 10*time.Second, 30*time.Second, 30*time.Second),
		Unlabelled: drawEvenly(t, "no instance-type label", false, false, true),
		Pending:    drawEvenly(t, "launches are pending", false, false, false, true),
		Idempotent: drawEvenly(t, "Create is idempotent", false, false, false, true),
	}
	w.composition = drawEvenly(t, "composition", builtinSteps, builtinSteps, underBacklog, customSteps, customSteps, builtApart, builtApart)
	for place := range w.moods {
		w.drawMood(place)
	}
	w.store = faultinject.NewMemoryCluster(w.clock)
	w.claimLog, w.nodeLog = follow[*v1.NodeClaim](w.ctx, w.store, &v1.NodeClaimList{}), follow[*corev1.Node](w.ctx, w.store, &corev1.NodeList{})

	hurried := drawEvenly(t, "deadlines are short", false, false, true)
	w.timeouts = lifecycle.Timeouts{Launch: 48 * time.Hour, Registration: 48 * time.Hour}
	if hurried {
		w.timeouts = lifecycle.Timeouts{Launch: 3 * time.Minute, Registration: time.Minute}
	}
	for i := range drawEvenly(t, "claims", 1, 2, 3) {
		claim := testenv.Claim(startupTaint)
		claim.Name = fmt.Sprint("claim-", i)
		// A cache here can lag without bound, which would look like a Node that is gone.
		claim.Annotations = map[string]string{v1alpha1.RejoinTimeoutAnnotation: v1alpha1.Never}
		if drawEvenly(t, "it is created with the finalizer", false, false, false, true) {
			claim.Finalizers = []string{v1.TerminationFinalizer}
		}
		w.claims = append(w.claims, &life{created: claim, doomed: hurried})
		w.must(w.store.Create(w.ctx, claim))
	}
	w.restart()
	return w
}

func (w *world) close() {
	w.claimLog.source.Stop()
	w.nodeLog.source.Stop()
}

// must ends a write by anyone but the controller.
func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("the test's own write failed: %v", err)
	}
	w.observe(false)
}

// step takes one step of the part of a schedule that has faults.
func (w *world) step() {
	c := drawEvenly(w.t, "claim", lo.Range(len(w.claims))...)
	switch draw(w.t, "step", []option[string]{
		{"catch up and reconcile", 26}, {"reconcile", 24}, {"deliver claims", 4}, {"deliver nodes", 4},
		{"tick", 14}, {"others act", 24}, {"restart", 4},
	}...) {
	case "catch up and reconcile":
		w.process.catchUp()
		w.reconcile(w.claims[c].name())
	case "reconcile":
		w.reconcile(w.claims[c].name())
	case "deliver claims":
		w.process.deliverClaims(drawEvenly(w.t, "events", 1, 2, everything))
	case "deliver nodes":
		w.process.deliverNodes(drawEvenly(w.t, "events", 1, 2, everything))
	case "tick":
		w.clock.Step(drawEvenly(w.t, "time", time.Second, 5*time.Second, 20*time.Second, 31*time.Second, 70*time.Second))
	case "others act":
		w.interfere(w.claims[c])
	case "restart":
		w.restart()
	}
}

// settle lets everyone work without faults until nothing is left to do. The
// controller runs only when an event or its own request wakes it.
func (w *world) settle() {
	w.hookPending, w.moods = false, [places]mood{}
	for start, rounds := w.clock.Now(), 0; w.clock.Since(start) < 10*time.Minute; rounds++ {
		if rounds > 1000 {
			w.t.Fatalf("broken: every claim converges: the controller does not come to rest")
		}
		w.cloud.Resolve()
		for _, c := range w.claims {
			w.join(c, v1.UnregisteredNoExecuteTaint)
			w.removeStartupTaint(c)
			w.drainNode(c)
			w.terminateNode(c)
		}
		w.process.catchUp()
		name, due := w.process.next()
		if name == "" {
			return
		}
		w.clock.Step(max(0, due.Sub(w.clock.Now())))
		if w.clock.Since(start) < 10*time.Minute {
			w.reconcile(name)
		}
	}
}
