package app

import (
	"context"
	"fmt"

	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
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

// register adds the controllers that the settings ask for.
func register(ctx context.Context, mgr manager.Manager, s *settings) error {
	if s.provider != providerNone {
		leases, err := coordinationclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
		if err == nil {
			err = mgr.Add(rivalCheck{leases, clock.RealClock{}, s.rivalNamespaces})
		}
		if err != nil {
			return err
		}
	}
	switch {
	case s.provider == providerRemote:
		return registerOwn(ctx, mgr, s, remote.New, s.remote)
	case s.provider == providerClusterAPI:
		return registerOwn(ctx, mgr, s, clusterapi.New, s.clusterAPI)
	case s.provider == providerKwok:
		return registerKwok(ctx, mgr, s)
	case s.watchdog:
		recorder := events.NewRecorder(mgr.GetEventRecorderFor("slipway"))
		return lifecycle.NewWatchdog(clock.RealClock{}, mgr.GetClient(), recorder, s.lifecycleOptions()...).Register(ctx, mgr)
	default:
		return nil
	}
}

// An ownProvider has controllers of its own, and a Create that is idempotent.
type ownProvider interface {
	cloudprovider.CloudProvider
	Register(context.Context, manager.Manager) error
}

func registerOwn[C remote.Config | clusterapi.Config, P ownProvider](
	ctx context.Context, mgr manager.Manager, s *settings, newProvider func(client.Client, C) (P, error), config C,
) error {
	provider, err := newProvider(mgr.GetClient(), config)
	if err != nil {
		return err
	}
	if err := provider.Register(ctx, mgr); err != nil {
		return err
	}
	return registerProvisioning(ctx, mgr, provider, append(s.lifecycleOptions(), lifecycle.WithIdempotentCreate()))
}

func registerKwok(ctx context.Context, mgr manager.Manager, s *settings) error {
	instanceTypes, err := kwok.ConstructInstanceTypes(kwokoptions.ToContext(ctx, &kwokoptions.Options{}))
	if err != nil {
		return err
	}
	return registerProvisioning(ctx, mgr, kwok.NewCloudProvider(ctx, mgr.GetClient(), instanceTypes), s.lifecycleOptions())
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
