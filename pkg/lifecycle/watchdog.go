package lifecycle

import (
	"context"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
)

// Watchdog handles stuck nodes for NodeClaims that another Karpenter manages. Like [Liveness], it enforces the
// initialization timeout, subject to each NodePool's circuit breaker, and records Warning events for stuck nodes. It
// needs no provider.
//
// It never modifies a NodeClaim or a Node. It only deletes NodeClaims, and writes the circuit breaker's annotation and
// condition on NodePools. Do not run it together with a [Controller], which already does this work.
type Watchdog struct{ *env }

// NewWatchdog returns a Watchdog for all NodeClaims in the cluster. The only option that it uses is
// Timeouts.Initialization. Without that option, it deletes a NodeClaim only if an annotation sets the timeout.
func NewWatchdog(clk clock.Clock, kube client.Client, recorder events.Recorder, opts ...Option) *Watchdog {
	e := newEnv(clk, kube, nil, recorder, opts)
	e.name, e.guest = "nodeclaim.watchdog", true
	return &Watchdog{e}
}

// Register adds the Watchdog to the manager. It has the same requirements as [Controller.Register].
func (w *Watchdog) Register(ctx context.Context, mgr manager.Manager) error {
	return w.register(ctx, mgr, nil, w.advance)
}

// Reconcile checks one NodeClaim. It warns if the NodeClaim is stuck, and deletes it if it is past its initialization
// timeout and may be replaced.
func (w *Watchdog) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(w.run(ctx, nodeClaim, nil, w.advance))
}

func (w *Watchdog) advance(ctx context.Context, p *pass) error {
	p.reportWait()
	limits, err := p.limits(ctx)
	if err != nil {
		return err
	}
	if err := p.reviewBreaker(ctx); err != nil || !p.conditions().IsTrue(v1.ConditionTypeRegistered) {
		return err
	}
	return p.enforceInitialization(ctx, limits)
}
