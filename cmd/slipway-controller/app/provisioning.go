package app

import (
	"context"
	"fmt"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	kwokoptions "sigs.k8s.io/karpenter/kwok/options"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	providermetrics "sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
)

// A slipwayProvider is one of the providers under pkg/provider. Each has controllers of its own, and an idempotent Create.
type slipwayProvider interface {
	cloudprovider.CloudProvider
	Register(context.Context, manager.Manager) error
}

func registerSlipwayProvider[C remote.Config | clusterapi.Config, P slipwayProvider](
	ctx context.Context, mgr manager.Manager, newProvider func(client.Client, C) (P, error), config C, opts []lifecycle.Option,
) error {
	provider, err := newProvider(mgr.GetClient(), config)
	if err != nil {
		return err
	}
	if err := provider.Register(ctx, mgr); err != nil {
		return err
	}
	return registerProvisioning(ctx, mgr, provider, append(opts, lifecycle.WithIdempotentCreate()))
}

func registerKwok(ctx context.Context, mgr manager.Manager, opts []lifecycle.Option) error {
	instanceTypes, err := kwok.ConstructInstanceTypes(kwokoptions.ToContext(ctx, &kwokoptions.Options{}))
	if err != nil {
		return err
	}
	return registerProvisioning(ctx, mgr, kwok.NewCloudProvider(ctx, mgr.GetClient(), instanceTypes), opts)
}

// registerProvisioning adds all of Karpenter, with Slipway's lifecycle in place of its own.
func registerProvisioning(ctx context.Context, mgr manager.Manager, provider cloudprovider.CloudProvider, opts []lifecycle.Option) error {
	indexes := append(index.ByNodeClass(),
		index.NodeByProviderID(), index.ClaimByProviderID(), index.PodByNode(), index.VolumeAttachmentByNode())
	if err := index.Ensure(ctx, mgr.GetFieldIndexer(), indexes...); err != nil {
		return err
	}

	clk, kube := clock.RealClock{}, mgr.GetClient()
	recorder := events.NewRecorder(mgr.GetEventRecorderFor("karpenter"))
	overlays := nodeoverlay.NewInstanceTypeStore()
	measured := providermetrics.Decorate(provider)
	overlaid := overlay.Decorate(measured, kube, overlays)

	cluster := state.NewCluster(clk, stateClient{kube}, overlaid)
	stock := controllers.NewControllers(ctx, mgr, clk, controllersClient{kube}, recorder, overlaid, measured, cluster, overlays)
	all, err := karpenter.SwapLifecycle(stock, clk, kube, overlaid, recorder, opts...)
	if err != nil {
		return err
	}
	for _, c := range all {
		if err := c.Register(ctx, mgr); err != nil {
			return fmt.Errorf("registering %T: %w", c, err)
		}
	}
	return nil
}
