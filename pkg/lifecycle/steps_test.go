package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

type (
	builtin = lifecycle.Steps
	steps   = []lifecycle.Step
)

// The places at which a step can be inserted.
const (
	beforeLaunch = iota
	beforeRegistration
	beforeInitialization
	beforeLiveness
)

// stepOf turns a function that only returns an error into a step.
func stepOf(run func(context.Context, *v1.NodeClaim) error) lifecycle.StepFunc {
	return func(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
		return reconcile.Result{}, run(ctx, claim)
	}
}

// returning is a step that returns whatever err is when it is called.
func returning(err *error) lifecycle.StepFunc {
	return stepOf(func(context.Context, *v1.NodeClaim) error { return *err })
}

func inserting(place int, inserted ...lifecycle.Step) lifecycle.Option {
	return lifecycle.WithSteps(func(b builtin) steps {
		return slices.Insert(steps{b.Launch, b.Registration, b.Initialization, b.Liveness}, place, inserted...)
	})
}

func wrapping(wrap func(lifecycle.Step) lifecycle.StepFunc) lifecycle.Option {
	return lifecycle.WithSteps(func(b builtin) steps {
		return steps{wrap(b.Launch), wrap(b.Registration), wrap(b.Initialization), wrap(b.Liveness)}
	})
}

func passThrough(inner lifecycle.Step) lifecycle.StepFunc { return inner.Reconcile }

type namedStep struct {
	lifecycle.Step
	name string
}

func (s namedStep) Name() string { return s.name }

func TestAnOrderThatCannotWorkIsRefusedByName(t *testing.T) {
	r := newRig(t)
	var foreign builtin
	lifecycle.NewController(r.clock, r.kube, r.cloud, r.recorder, lifecycle.WithSteps(func(b builtin) steps { foreign = b; return steps{b.Launch} }))
	for _, tc := range []struct {
		name   string
		choose func(builtin) steps
		also   lifecycle.Option
		want   string
	}{
		{name: "Registration before Launch", choose: func(b builtin) steps { return steps{b.Registration, b.Launch} }, want: "Registration comes before Launch"},
		{name: "Initialization before Registration", choose: func(b builtin) steps { return steps{b.Launch, b.Initialization, b.Liveness, b.Registration} }, want: "Initialization comes before Registration"},
		{name: "a built-in step twice", choose: func(b builtin) steps { return steps{b.Launch, b.Liveness, b.Liveness} }, want: "Liveness is in the list twice"},
		{name: "no steps", choose: func(builtin) steps { return nil }, want: "returned no steps"},
		{name: "no function", want: "the function is nil"},
		{name: "a nil step", choose: func(b builtin) steps { return steps{b.Launch, lifecycle.StepFunc(nil)} }, want: "step 2 is nil"},
		{name: "a standalone step", choose: func(builtin) steps { return steps{lifecycle.NewLaunch(r.clock, r.kube, r.cloud, r.recorder)} }, want: "step 1 is a separate *lifecycle.Launch"},
		{name: "another controller's step", choose: func(builtin) steps { return steps{foreign.Launch} }, want: "step 1 is a separate *lifecycle.Launch"},
		{name: "the option twice", choose: func(b builtin) steps { return steps{b.Launch} }, also: inserting(0), want: "more than once"},
		{name: "a nil deletion step", choose: func(b builtin) steps { return steps{b.Launch} }, also: lifecycle.WithDeletionSteps(nil), want: "WithDeletionSteps: step 1 is nil"},
		{name: "no time for steps", choose: func(b builtin) steps { return steps{b.Launch} }, also: lifecycle.WithStepTimeout(0), want: "not a positive duration"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			options := []lifecycle.Option{lifecycle.WithSteps(tc.choose)}
			if tc.also != nil {
				options = append(options, tc.also)
			}
			controller := lifecycle.NewController(r.clock, r.kube, r.cloud, r.recorder, options...)
			_, err := controller.Reconcile(t.Context(), r.create(testenv.Claim()))
			expect.ErrorHas(t, err, tc.want)
			expect.ErrorHas(t, controller.Register(t.Context(), nil), tc.want)
			expect.Equal(t, "launches", r.cloud.Launches(), 0)
		})
	}
}

func TestComposedStepsCostNoExtraWrite(t *testing.T) {
	nothing := returning(new(error))
	for name, option := range map[string]lifecycle.Option{
		"inserted everywhere": lifecycle.WithSteps(func(b builtin) steps {
			return steps{nothing, b.Launch, nothing, b.Registration, nothing, b.Initialization, nothing, b.Liveness, nothing}
		}),
		"all wrapped":     wrapping(passThrough),
		"Liveness first":  lifecycle.WithSteps(func(b builtin) steps { return steps{b.Liveness, b.Launch, b.Registration, b.Initialization} }),
		"a deletion step": lifecycle.WithDeletionSteps(nothing),
		"wrapped, and given a copy": wrapping(func(inner lifecycle.Step) lifecycle.StepFunc {
			return func(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
				return inner.Reconcile(ctx, claim.DeepCopy())
			}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, option)
			r.bringUp(r.create(testenv.Claim(cni)))
			expect.Equal(t, "writes", r.writes, claimWrites)
		})
	}
}

func TestAWrapperSeesTheBuiltInStepsResultAndIsNotBlamedForIt(t *testing.T) {
	var seen error
	r := newRig(t, lifecycle.WithStepTimeout(100*time.Millisecond), lifecycle.WithSteps(func(b builtin) steps {
		return steps{stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
			claim.Labels["example.com/team"] = "ml"
			_, seen = b.Launch.Reconcile(ctx, claim)
			return fmt.Errorf("timed: %w", seen)
		}), b.Registration}
	}))
	r.cloud.BeforeCreate = func(claim *v1.NodeClaim) error {
		// This is longer than the step may take.
		<-time.After(300 * time.Millisecond)
		return fmt.Errorf("%w for team %s", errInjected, claim.Labels["example.com/team"])
	}
	claim := r.create(testenv.Claim())
	r.fail(claim)
	expect.Equal(t, "the wrapper got the provider's error", errors.Is(seen, errInjected), true)
	expect.Contains(t, r.expect(claim, launched, "LaunchFailed"), "for team ml")
	r.expect(claim, registered, "NodeNotFound")
}

func TestAWrapperThatDropsTheResultLosesNoDeadline(t *testing.T) {
	r := newRig(t, lifecycle.WithTimeouts(lifecycle.Timeouts{Registration: 20 * time.Second}), wrapping(func(inner lifecycle.Step) lifecycle.StepFunc {
		return stepOf(func(ctx context.Context, claim *v1.NodeClaim) error { _, _ = inner.Reconcile(ctx, claim); return nil })
	}))
	requeue := r.reconcile(r.create(testenv.Claim())).RequeueAfter
	expect.Equal(t, fmt.Sprint("the requeue, ", requeue, ", is for the deadline"), requeue > 0 && requeue <= 20*time.Second, true)
}

func TestLivenessDecidesLastWhereverItIs(t *testing.T) {
	r := newRig(t, lifecycle.WithSteps(func(b builtin) steps { return steps{b.Liveness, b.Launch, b.Registration, b.Initialization} }))
	joined, late := r.launch(testenv.Claim()), r.launch(testenv.Claim())
	r.join(joined)
	r.clock.Step(time.Hour)
	r.reconcile(joined)
	r.reconcile(late)
	expect.Equal(t, "the claim whose node joined during the outage, and the other, are deleted", []bool{r.deleting(joined), r.deleting(late)}, []bool{false, true})
}

func TestAStepThatReplacesLaunchStillGetsTheFinalizer(t *testing.T) {
	r := newRig(t, lifecycle.WithSteps(func(b builtin) steps {
		return steps{stepOf(func(_ context.Context, claim *v1.NodeClaim) error {
			claim.Status.ProviderID = "rack://" + claim.Name
			claim.StatusConditions().SetTrue(launched)
			return nil
		}), b.Registration, b.Initialization}
	}))
	claim, _ := r.register(testenv.Claim())
	r.expect(claim, initialized, initialized)
	expect.Equal(t, "finalizers", claim.Finalizers, []string{v1.TerminationFinalizer})
}

func TestAStepCannotCallWhatSavesByItself(t *testing.T) {
	var own builtin
	r := newRig(t)
	for name, tc := range map[string]struct {
		call func(context.Context, *v1.NodeClaim) (reconcile.Result, error)
		want string
	}{
		"a standalone step": {lifecycle.NewLaunch(r.clock, r.kube, r.cloud, r.recorder).Reconcile, "a step called a separate Launch"},
		"a controller":      {r.subject.Reconcile, "a step called a Controller"},
		"a built-in step with another context": {func(_ context.Context, c *v1.NodeClaim) (reconcile.Result, error) {
			return own.Launch.Reconcile(t.Context(), c)
		}, "without the context of a running step"},
		"a built-in step with another claim": {func(ctx context.Context, _ *v1.NodeClaim) (reconcile.Result, error) {
			return own.Launch.Reconcile(ctx, testenv.Claim())
		}, "only on the nodeclaim that is being reconciled"},
	} {
		t.Run(name, func(t *testing.T) {
			r.options = []lifecycle.Option{lifecycle.WithSteps(func(b builtin) steps { own = b; return steps{lifecycle.StepFunc(tc.call)} })}
			r.restart()
			_, err := r.try(r.create(testenv.Claim()))
			expect.ErrorHas(t, err, tc.want)
			expect.Equal(t, "launches", r.cloud.Launches(), 0)
		})
	}
}
