package karpenter

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/node/termination/terminator"
	"sigs.k8s.io/karpenter/pkg/controllers/nodepool/registrationhealth"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

const lifecycleName = "nodeclaim.lifecycle"

type namedController interface {
	controller.Controller
	Name() string
}

// SwapLifecycle takes the result of Karpenter's controllers.NewControllers, and returns a copy with Slipway's
// lifecycle controller in place of Karpenter's. Pass the same clock, client, provider and recorder that you passed to
// NewControllers. The registration hooks that NewControllers was given are carried over.
//
// SwapLifecycle also replaces Karpenter's registrationhealth controller, because the two controllers must share their
// record of recent registrations. So lifecycle.WithNodePoolHealth has no effect here. With lifecycle.WithDeletionSteps,
// it replaces Karpenter's node termination controller with one that waits for those steps.
//
// It returns an error if the options cannot work, or unless the list has exactly one of each controller to replace.
func SwapLifecycle(
	controllers []controller.Controller,
	clk clock.Clock,
	kube client.Client,
	provider cloudprovider.CloudProvider,
	recorder events.Recorder,
	opts ...lifecycle.Option,
) ([]controller.Controller, error) {
	position, err := positionOf(controllers, lifecycleName)
	if err != nil {
		return nil, err
	}
	stockHooks, err := registrationHooksOf(controllers[position])
	if err != nil {
		return nil, err
	}
	given, health := lifecycle.ExtensionsOf(opts...), nodepoolhealth.NewState()
	ours := lifecycle.NewController(clk, kube, provider, recorder, slices.Concat(opts, []lifecycle.Option{
		lifecycle.WithRegistrationHooks(withoutHooks(stockHooks, given.RegistrationHooks)...),
		lifecycle.WithNodePoolHealth(health),
	})...)
	if err := ours.Validate(); err != nil {
		return nil, err
	}

	replacements := []namedController{ours, registrationhealth.NewController(clk, kube, provider, health)}
	if len(given.DeletionSteps) > 0 {
		queues := lo.FilterMap(controllers, func(c controller.Controller, _ int) (*terminator.Queue, bool) {
			queue, ok := c.(*terminator.Queue)
			return queue, ok
		})
		if len(queues) != 1 {
			return nil, errors.New("deletion steps need Karpenter's eviction queue: pass the whole result of Karpenter's controllers.NewControllers")
		}
		replacements = append(replacements, newNodeTermination(clk, kube, provider, queues[0], recorder))
	}
	swapped := slices.Clone(controllers)
	for _, replacement := range replacements {
		position, err := positionOf(controllers, replacement.Name())
		if err != nil {
			return nil, err
		}
		swapped[position] = replacement
	}
	return swapped, nil
}

// positionOf returns the index of the only controller with the name.
func positionOf(controllers []controller.Controller, name string) (int, error) {
	hasName := func(c controller.Controller) bool {
		named, ok := c.(namedController)
		return ok && named.Name() == name
	}
	if found := lo.CountBy(controllers, hasName); found != 1 {
		return 0, fmt.Errorf("found %d controllers named %s, want exactly one: pass the whole result of Karpenter's controllers.NewControllers, once", found, name)
	}
	return slices.IndexFunc(controllers, hasName), nil
}

// registrationHooksOf reads the hooks from an unexported field of Karpenter's lifecycle controller, which has no accessor
// for them. If the field is not there, the hooks are unknown. That is an error, because dropping a hook would let pods
// onto nodes too early.
func registrationHooksOf(stock controller.Controller) ([]cloudprovider.NodeLifecycleHook, error) {
	value := reflect.ValueOf(stock)
	for _, field := range []string{"registration", "registrationHooks"} {
		if value.Kind() != reflect.Pointer || value.Elem().Kind() != reflect.Struct {
			value = reflect.Value{}
			break
		}
		value = value.Elem().FieldByName(field)
	}
	if !value.IsValid() || value.Type() != reflect.TypeFor[[]cloudprovider.NodeLifecycleHook]() {
		return nil, fmt.Errorf("cannot read the registration hooks of controller %s, which is a %T: "+
			"pass the controller just as controllers.NewControllers returned it, from a version of Karpenter that Slipway supports", lifecycleName, stock)
	}
	return *(*[]cloudprovider.NodeLifecycleHook)(value.Addr().UnsafePointer()), nil
}

// withoutHooks drops the hooks that were also passed as options, so that none runs twice.
func withoutHooks(hooks, given []cloudprovider.NodeLifecycleHook) []cloudprovider.NodeLifecycleHook {
	return lo.Reject(hooks, func(hook cloudprovider.NodeLifecycleHook, _ int) bool {
		return slices.ContainsFunc(given, func(other cloudprovider.NodeLifecycleHook) bool {
			return reflect.TypeOf(other) == reflect.TypeOf(hook) && other.Name() == hook.Name()
		})
	})
}
