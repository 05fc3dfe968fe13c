package lifecycle

import (
	"context"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
)

// controllerName is Karpenter's, so that a manager refuses to run both.
const controllerName = "nodeclaim.lifecycle"

// Controller runs every lifecycle step for the NodeClaims of one provider.
type Controller struct {
	*env
	live    []step
	deleted step
}

// NewController returns a Controller. Call Register to run it on a manager.
func NewController(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Controller {
	e := newEnv(clk, kube, provider, recorder, opts)
	e.initializes = true
	return &Controller{
		env: e,
		live: []step{
			(&Launch{e}).advance,
			(&Registration{e}).advance,
			(&Initialization{e}).advance,
			(&Liveness{e}).advance,
		},
		deleted: (&Finalization{e}).advance,
	}
}

// Name returns "nodeclaim.lifecycle", the controller's name in logs and metrics.
func (c *Controller) Name() string {
	return c.name
}

// Register adds the controller to the manager, along with any cache indexes that it needs and that do not exist yet.
// If ctx carries Karpenter's options with dynamic resource allocation (DRA) enabled, it also watches ResourceSlices.
//
// The manager's scheme must include Karpenter's kinds, as the default scheme does. With more than one replica, the
// manager must use leader election.
func (c *Controller) Register(ctx context.Context, mgr manager.Manager) error {
	return c.register(ctx, mgr, c.deleted, c.live...)
}

// Reconcile runs every step that the NodeClaim is ready for, saves the changes, and updates nodeClaim to the saved
// state. It ignores a NodeClaim whose NodeClass the provider does not support.
//
// Calls for the same NodeClaim must not overlap, which a manager ensures. The controller treats its first call as the
// time at which this process became the leader.
func (c *Controller) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(c.run(ctx, nodeClaim, c.deleted, c.live...))
}
