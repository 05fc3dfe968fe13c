package karpenter

import (
	"context"
	"fmt"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/node/hydration"
	"sigs.k8s.io/karpenter/pkg/controllers/node/termination"
	"sigs.k8s.io/karpenter/pkg/controllers/node/termination/terminator"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
)

// RegisterTermination adds to the manager the Karpenter controllers that are needed to delete a NodeClaim: node
// termination, its eviction queue, and node hydration. Registration puts Karpenter's finalizer on each Node, and only
// node termination removes it, after draining the Node.
//
// It needs neither Karpenter's operator nor Karpenter's options in ctx. Do not call it if you run the result of
// [SwapLifecycle], which already includes these controllers.
func RegisterTermination(ctx context.Context, mgr manager.Manager, clk clock.Clock, provider cloudprovider.CloudProvider, recorder events.Recorder) error {
	ctx = karpenterctx.Ensure(ctx)
	err := index.Ensure(ctx, mgr.GetFieldIndexer(),
		index.NodeByProviderID(), index.ClaimByProviderID(), index.PodByNode(), index.VolumeAttachmentByNode())
	if err != nil {
		return err
	}

	kube := mgr.GetClient()
	evictions, err := newEvictionQueue(clk, kube, recorder)
	if err != nil {
		return err
	}
	for _, c := range []namedController{
		evictions,
		termination.NewController(clk, kube, provider, terminator.NewTerminator(clk, kube, evictions, recorder), recorder),
		// Termination ignores a Node without a NodeClass label. NodeClaims from Karpenter's scheduler pass that label
		// to their Node. For any other NodeClaim, hydration adds it.
		hydration.NewController(kube, provider),
	} {
		if err := c.Register(ctx, mgr); err != nil {
			return fmt.Errorf("registering Karpenter's %s controller: %w", c.Name(), err)
		}
	}
	return nil
}

// newEvictionQueue calls whichever constructor the linked Karpenter has. From v1.15 it takes a clock.
func newEvictionQueue(clk clock.Clock, kube client.Client, recorder events.Recorder) (*terminator.Queue, error) {
	switch newQueue := any(terminator.NewQueue).(type) {
	case func(client.Client, events.Recorder) *terminator.Queue:
		return newQueue(kube, recorder), nil
	case func(clock.Clock, client.Client, events.Recorder) *terminator.Queue:
		return newQueue(clk, kube, recorder), nil
	default:
		return nil, fmt.Errorf("this version of Karpenter is not supported: its terminator.NewQueue is a %T", newQueue)
	}
}
