// Package lifecycle gives Slipway's controller the shape of Karpenter's package
// of that name, so that Karpenter's specs can run against it. It decides nothing.
// "make conformance" lays the specs over this folder at run time.
package lifecycle

import (
	"context"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// LaunchTimeout is changed by a spec after the controller is built. Zero is the default.
var LaunchTimeout time.Duration

// InstanceTerminationDurationSeconds is reset by the specs.
var InstanceTerminationDurationSeconds histogram

// histogram looks the collector up on use, since it may not be registered during initialization.
type histogram struct{}

func (histogram) Reset() {
	lo.Must(metrics.New()).InstanceTermination.Reset()
}

// Controller forwards to Slipway's.
type Controller struct {
	build         func() *lifecycle.Controller
	current       *lifecycle.Controller
	launchTimeout time.Duration
}

// NewController has Karpenter's signature.
func NewController(
	clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder,
	health *nodepoolhealth.State, hooks []cloudprovider.NodeLifecycleHook,
) *Controller {
	return &Controller{build: func() *lifecycle.Controller {
		return lifecycle.NewController(clk, kube, provider, recorder,
			lifecycle.WithNodePoolHealth(health),
			lifecycle.WithRegistrationHooks(hooks...),
			lifecycle.WithTimeouts(lifecycle.Timeouts{Launch: LaunchTimeout}))
	}}
}

// Reconcile builds the controller anew whenever LaunchTimeout has changed.
func (c *Controller) Reconcile(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
	if c.current == nil || c.launchTimeout != LaunchTimeout {
		c.current, c.launchTimeout = c.build(), LaunchTimeout
	}
	return c.current.Reconcile(ctx, claim)
}
