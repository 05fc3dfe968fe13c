package karpenter

import (
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/nodepool/registrationhealth"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

type namedController interface {
	controller.Controller
	Name() string
}

// SwapLifecycle takes the result of Karpenter's controllers.NewControllers, and returns a copy with Slipway's
// lifecycle controller in place of Karpenter's. Pass the same clock, client, provider and recorder that you passed to
// NewControllers.
//
// Karpenter keeps registration hooks inside the controller that is replaced, so pass them again with
// lifecycle.WithRegistrationHooks.
//
// SwapLifecycle also replaces Karpenter's registrationhealth controller, because the two controllers must share their
// record of recent registrations. So lifecycle.WithNodePoolHealth has no effect here. It returns an error unless the
// list has exactly one lifecycle controller and one registrationhealth controller.
func SwapLifecycle(
	controllers []controller.Controller,
	clk clock.Clock,
	kube client.Client,
	provider cloudprovider.CloudProvider,
	recorder events.Recorder,
	opts ...lifecycle.Option,
) ([]controller.Controller, error) {
	health := nodepoolhealth.NewState()
	opts = append(slices.Clone(opts), lifecycle.WithNodePoolHealth(health))

	swapped := slices.Clone(controllers)
	for _, replacement := range []namedController{
		lifecycle.NewController(clk, kube, provider, recorder, opts...),
		registrationhealth.NewController(clk, kube, provider, health),
	} {
		found := 0
		for at, c := range controllers {
			if named, ok := c.(namedController); ok && named.Name() == replacement.Name() {
				swapped[at] = replacement
				found++
			}
		}
		if found != 1 {
			return nil, fmt.Errorf("found %d controllers named %s, want exactly one: pass the whole result of Karpenter's controllers.NewControllers, once",
				found, replacement.Name())
		}
	}
	return swapped, nil
}
