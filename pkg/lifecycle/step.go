package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
)

// Step is one part of the lifecycle. It has the shape of Karpenter's sub-reconcilers: it edits the NodeClaim in memory,
// and the [Controller] saves the edits of all steps together. Add a step with [WithSteps] or [WithDeletionSteps].
//
// A step runs on every reconcile of every NodeClaim, also before the NodeClaim has a Node and after it is initialized.
// It may run again although it has succeeded, so it must be idempotent. It must be safe to call concurrently for
// different NodeClaims, and it should not write the NodeClaim itself.
//
// To hold back the stages after it, a step returns [Wait]. Any other error holds them back too, and so does a panic or
// a call that exceeds the [WithStepTimeout]. Those are retried with backoff. None of them affects another NodeClaim.
//
// If the step has a method Name() string, messages use that name for it.
type Step interface {
	Reconcile(context.Context, *v1.NodeClaim) (reconcile.Result, error)
}

// StepFunc is a function that implements [Step].
type StepFunc func(context.Context, *v1.NodeClaim) (reconcile.Result, error)

// Reconcile calls f.
func (f StepFunc) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return f(ctx, nodeClaim)
}

// Steps are a [Controller]'s built-in steps. They share its state, its queue and its writes. A step that wraps one of
// them must call it with the context that it was given, or with a context derived from that one.
type Steps struct{ Launch, Registration, Initialization, Liveness Step }

// builtinStep is implemented by the steps of this package. Their exported Reconcile finds the running reconciliation, and
// calls reconcile with it.
type builtinStep interface {
	Step
	reconcile(context.Context, *reconciliation) error
	// name is the name of the step's type. stage is the condition that the step turns True, if any.
	describe() (name, stage string)
}

// stages returns the conditions that a NodeClaim passes, in order.
func stages() []string {
	return []string{v1.ConditionTypeLaunched, v1.ConditionTypeRegistered, v1.ConditionTypeInitialized}
}

// arrange returns the steps in the order that [WithSteps] asks for, or an error if that order cannot work.
func (c config) arrange(builtin Steps) ([]Step, error) {
	own := []Step{builtin.Launch, builtin.Registration, builtin.Initialization, builtin.Liveness}
	chosen := own
	if c.chooseSteps != nil {
		chosen = c.chooseSteps(builtin)
	}
	if len(chosen) == 0 {
		return nil, errors.New("lifecycle.WithSteps: the function returned no steps")
	}

	var steps []Step
	var lastStage builtinStep
	for position, step := range chosen {
		// Comparing interfaces is safe here: the types differ unless both are pointers.
		if !slices.Contains(own, step) {
			if err := checkCustomStep(step); err != nil {
				return nil, fmt.Errorf("lifecycle.WithSteps: step %d %w", position+1, err)
			}
			steps = append(steps, newCustomStep(step, c.stepTimeout))
			continue
		}
		current, _ := step.(builtinStep)
		name, stage := current.describe()
		if slices.Contains(steps, step) {
			return nil, fmt.Errorf("lifecycle.WithSteps: %s is in the list twice", name)
		}
		if stage != "" && lastStage != nil && slices.Index(own, step) < slices.Index(own, Step(lastStage)) {
			earlier, _ := lastStage.describe()
			return nil, fmt.Errorf("lifecycle.WithSteps: %s comes before %s, whose result it needs; put %s first", earlier, name, name)
		}
		if stage != "" {
			lastStage = current
		}
		steps = append(steps, step)
	}
	shareNodeWrite(steps)
	return steps, nil
}

// checkCustomStep returns an error that completes the sentence "step N ...".
func checkCustomStep(step Step) error {
	if lo.IsNil(step) {
		return errors.New("is nil")
	}
	switch step.(type) {
	case *Launch, *Registration, *Initialization, *Liveness, *Finalization, *Controller, *Watchdog:
		return fmt.Errorf("is a separate %T, %s", step, separateStepAdvice)
	}
	return nil
}

const separateStepAdvice = "which has its own state and saves its own changes; use the built-in steps that WithSteps passes to your function"

// shareNodeWrite lets Registration set the initialized label in its own write of the Node, which saves a write if the
// Node joins with no blocker. That is right only if Initialization comes next and has no custom checks.
func shareNodeWrite(steps []Step) {
	for position, step := range steps[1:] {
		registration, _ := steps[position].(*Registration)
		if initialization, _ := step.(*Initialization); registration != nil && initialization != nil && len(initialization.checks) == 0 {
			registration.initializationGates = &initialization.gates
		}
	}
}

// stepHost connects a built-in step to the Controller that runs it.
type stepHost struct {
	controller *Controller
	// standalone is set if the Controller exists only to run this step.
	standalone bool
}

// newStandaloneHost returns a host whose Controller has no steps yet.
func newStandaloneHost(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts []Option) stepHost {
	c := newController(clk, kube, provider, recorder, opts)
	c.config.chooseSteps = nil
	return stepHost{controller: c, standalone: true}
}

// reconcile is the body of each built-in step's Reconcile.
func (h stepHost) reconcile(ctx context.Context, claim *v1.NodeClaim, step builtinStep) (reconcile.Result, error) {
	name, _ := step.describe()
	switch scope := scopeOf(ctx); {
	case scope.run == nil && h.standalone:
		return h.controller.Reconcile(ctx, claim)
	case scope.run == nil:
		return reconcile.Result{}, fmt.Errorf("the built-in step %s was called without the context of a running step; pass it the context that your step was given", name)
	case scope.run.controller != h.controller:
		return reconcile.Result{}, refuseInsideStep(ctx, "a separate "+name)
	case scope.call != nil:
		return scope.call.runBuiltin(ctx, claim, step)
	default:
		return scope.run.runBuiltin(ctx, step)
	}
}

// refuseInsideStep returns an error if ctx is that of a running step.
func refuseInsideStep(ctx context.Context, callee string) error {
	if scopeOf(ctx).run == nil {
		return nil
	}
	return fmt.Errorf("a step called %s, %s", callee, separateStepAdvice)
}

// stepScope is what a step's context carries, because the Step interface has no parameter for it.
type stepScope struct {
	run *reconciliation
	// call is set in the context of a custom step.
	call *customCall
}

type scopeKey struct{}

func withScope(ctx context.Context, scope stepScope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

func scopeOf(ctx context.Context) stepScope {
	scope, _ := ctx.Value(scopeKey{}).(stepScope)
	return scope
}
