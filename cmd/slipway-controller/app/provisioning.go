package app

import (
	"context"
	"errors"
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
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/objectmetrics"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
)

// A slipwayProvider is one of the providers under pkg/provider. Each has controllers of its own, an idempotent Create, and
// a Delete that needs no providerID.
type slipwayProvider interface {
	cloudprovider.CloudProvider
	Register(context.Context, manager.Manager) error
}

// provisioningSetup is what every provider is set up with.
type provisioningSetup struct {
	mgr     manager.Manager
	options []lifecycle.Option
	rivals  *rivalWatch
}

func registerSlipwayProvider[C remote.Config | clusterapi.Config, P slipwayProvider](
	ctx context.Context, setup provisioningSetup, newProvider func(client.Client, C) (P, error), config C,
) error {
	provider, err := newProvider(setup.mgr.GetClient(), config)
	if err != nil {
		return err
	}
	if err := provider.Register(ctx, setup.mgr); err != nil {
		return err
	}
	setup.options = append(setup.options, lifecycle.WithIdempotentCreate(), lifecycle.WithDeleteWithoutProviderID())
	return setup.register(ctx, provider)
}

func (s provisioningSetup) registerKwok(ctx context.Context) error {
	instanceTypes, err := kwok.ConstructInstanceTypes(kwokoptions.ToContext(ctx, &kwokoptions.Options{}))
	if err != nil {
		return err
	}
	return s.register(ctx, kwok.NewCloudProvider(ctx, s.mgr.GetClient(), instanceTypes))
}

// register adds all of Karpenter, with Slipway's lifecycle in place of its own.
func (s provisioningSetup) register(ctx context.Context, provider cloudprovider.CloudProvider) error {
	mgr := s.mgr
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

	cluster := state.NewCluster(clk, kube, overlaid)
	stock := controllers.NewControllers(ctx, mgr, clk, karpenter.WrapClient(pausedClient{sharedPodsClient{kube}, s.rivals}), recorder, overlaid, measured, cluster, overlays)
	all, err := karpenter.SwapLifecycle(stock, clk, kube, overlaid, recorder, s.options...)
	if err != nil {
		return err
	}
	for _, c := range objectmetrics.Swap(all, cluster, overlaid) {
		switch stock := c.(type) {
		case *provisioning.Provisioner:
			c = pausedLoop{stock, s.rivals}
		case *disruption.Controller:
			c = pausedLoop{stock, s.rivals}
		}
		if err := c.Register(ctx, mgr); err != nil {
			return fmt.Errorf("registering %T: %w", c, err)
		}
	}
	return errors.Join(mgr.Add(s.rivals), mgr.Add(pauseReporter{kube, provider, s.rivals}))
}
