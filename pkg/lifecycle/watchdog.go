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
type Watchdog struct {
	host  stepHost
	stuck *stuckNodes
}

// NewWatchdog returns a Watchdog for all NodeClaims in the cluster. The only option that it uses is
// Timeouts.Initialization. Without that option, it deletes a NodeClaim only if an annotation sets the timeout.
func NewWatchdog(clk clock.Clock, kube client.Client, recorder events.Recorder, opts ...Option) *Watchdog {
	host := newStandaloneHost(clk, kube, nil, recorder, opts)
	c := host.controller
	c.name, c.watchdogMode = "nodeclaim.watchdog", true
	w := &Watchdog{host: host, stuck: newStuckNodes(c)}
	c.steps = []Step{w}
	return w
}

// Register adds the Watchdog to the manager. It has the same requirements as [Controller.Register].
func (w *Watchdog) Register(ctx context.Context, mgr manager.Manager) error {
	return w.host.controller.Register(ctx, mgr)
}

// Reconcile checks one NodeClaim. It warns if the NodeClaim is stuck, and deletes it if it is past its initialization
// timeout and may be replaced.
func (w *Watchdog) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return w.host.reconcile(ctx, nodeClaim, w)
}

func (*Watchdog) describe() (name, stage string) { return "Watchdog", "" }

func (w *Watchdog) reconcile(ctx context.Context, run *reconciliation) error {
	w.stuck.report(run)
	timeouts, err := run.timeouts(ctx)
	if err != nil {
		return err
	}
	if err := w.stuck.reviewBreaker(ctx, run); err != nil || !run.conditions().IsTrue(v1.ConditionTypeRegistered) {
		return err
	}
	return w.stuck.enforceInitializationDeadline(ctx, run, timeouts.Initialization)
}
