package lifecycletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

const (
	// patience is how long, by the clock, one life may take.
	patience = time.Hour
	// round is the time between two reconciles that get nowhere.
	round = 5 * time.Second
	// afterlife is how long after a life its instances are counted, so that one that
	// was missed shows. A real clock makes do with less.
	afterlife, realAfterlife = 10 * time.Minute, time.Minute
)

var errStopped = errors.New("the controller is stopped")

// A trial is one life with one stop.
type trial struct {
	life    life
	stop    stop
	clock   clock.Clock
	config  Config
	cluster simulator
	audit   *audit

	controller lifecycle.Step
	// stopped makes every call of the current controller fail, which to the world is its death.
	stopped bool
	calls   []call
	counts  map[string]int
	// deleted is whether the test has deleted the claim.
	deleted bool
	// failure is the last error of a call, other than that an instance is gone.
	failure error
}

// play returns the calls that the controllers made, and what went wrong.
func play(provider cloudprovider.CloudProvider, config Config, l life, at stop) ([]call, error) {
	ctx := log.IntoContext(karpenterctx.Ensure(config.Context), logr.Discard())
	clk := cmp.Or[clock.Clock](config.Clock, fastClock{clocktesting.NewFakeClock(time.Now())})
	audit, err := startAudit(ctx, provider)
	if err != nil {
		return nil, err
	}
	t := &trial{
		life: l, stop: at, clock: clk, config: config, audit: audit, counts: map[string]int{},
		cluster: simulator{
			WithWatch: faultinject.NewMemoryCluster(clk), clock: clk, claim: newClaim(provider, config.Claim), removesStartupTaints: true,
			newNode: func(claim *v1.NodeClaim) *corev1.Node {
				node := joiningNode(&corev1.Node{}, claim)
				if config.Node != nil {
					config.Node(node)
				}
				return node
			},
		},
	}
	if err := t.cluster.Create(ctx, t.cluster.claim); err != nil {
		return nil, err
	}
	err = t.live(ctx)
	clk.Sleep(lo.Ternary(clk == clock.RealClock{}, realAfterlife, afterlife)) //nolint:forbidigo // Time has to pass at the provider.
	return t.calls, errors.Join(err, audit.finish(ctx, t.cluster.claim, err == nil))
}

// live runs controllers until the claim is gone.
func (t *trial) live(ctx context.Context) error {
	t.restart()
	for start := t.clock.Now(); t.clock.Since(start) < patience && ctx.Err() == nil; {
		claim := &v1.NodeClaim{}
		if err := t.cluster.Get(ctx, client.ObjectKeyFromObject(t.cluster.claim), claim); err != nil {
			return client.IgnoreNotFound(err)
		}
		if !claim.DeletionTimestamp.IsZero() && !t.deleted {
			return fmt.Errorf("the controller gave the claim up; %s", describeState(claim, t.failure))
		}
		moved, err := t.advance(ctx, claim)
		if err != nil {
			return err
		}
		if !moved {
			t.clock.Sleep(round) //nolint:forbidigo // The test has no queue to requeue on.
		}
	}
	return errors.Join(ctx.Err(), fmt.Errorf("the claim is stuck; %s", describeState(t.cluster.claim, t.failure)))
}

// advance gives the controller a turn, and then everyone else. It reports whether they did anything.
func (t *trial) advance(ctx context.Context, claim *v1.NodeClaim) (moved bool, err error) {
	// After any other error, the next round is the retry.
	if _, err := t.controller.Reconcile(ctx, claim); errors.Is(err, reconcile.TerminalError(nil)) {
		return false, err
	}
	due := t.stopped && t.stop.deleted
	if t.stopped {
		t.restart()
	}
	if err := t.cluster.refresh(ctx); err != nil {
		return true, client.IgnoreNotFound(err)
	}
	t.audit.compareDetails(t.cluster.claim)
	if claim = t.cluster.claim; claim.DeletionTimestamp.IsZero() && (due || claim.StatusConditions().IsTrue(t.life.deletedAt)) {
		t.deleted = true
		return true, t.cluster.Delete(ctx, claim)
	}
	return t.cluster.act(ctx)
}

func (t *trial) restart() {
	t.stopped = false
	through := faultinject.Interceptor(t.intercept)
	recorder := events.NewRecorder(&record.FakeRecorder{})
	kube, provider := through.Client(t.cluster.WithWatch), through.Provider(t.audit)
	if t.config.NewReconciler != nil {
		t.controller = t.config.NewReconciler(t.clock, kube, provider, recorder, t.config.Options...)
		return
	}
	t.controller = lifecycle.NewController(t.clock, kube, provider, recorder, t.config.Options...)
}

func (t *trial) intercept(c faultinject.Call) (err error) {
	if t.stopped {
		return errStopped
	}
	t.counts[c.Name]++
	this := call{c.Name, t.counts[c.Name]}
	t.calls = append(t.calls, this)
	t.stopped = this == t.stop.call
	switch {
	case t.stopped && !t.stop.after:
	case this == call{faultinject.Create, 1} && t.life.firstCreate != nil:
		err = t.life.firstCreate(c.Do)
	default:
		err = c.Do()
	}
	if t.stopped {
		return errStopped
	}
	if cloudprovider.IgnoreNodeClaimNotFoundError(err) != nil && !errors.Is(err, errInjected) {
		t.failure = fmt.Errorf("%s: %w", c.Name, err)
	}
	return err
}

func describeState(claim *v1.NodeClaim, lastErr error) string {
	state := "its conditions are"
	for _, c := range claim.Status.Conditions {
		state += fmt.Sprintf("\n\t%s=%s (%s) %s", c.Type, c.Status, c.Reason, c.Message)
	}
	if lastErr != nil {
		state += "\nthe last error was from " + lastErr.Error()
	}
	return state
}

// fastClock really waits a little, so that a mock's goroutines get to run.
type fastClock struct{ *clocktesting.FakeClock }

func (c fastClock) Sleep(d time.Duration) {
	<-time.After(min(d/10000, 5*time.Millisecond))
	c.Step(d)
}
