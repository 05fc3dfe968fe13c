package property

import (
	"context"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// A composition is how the importer puts the steps together.
type composition string

const (
	builtinSteps composition = "the built-in steps"
	// underBacklog has every reconcile run while its NodePool has a backlog, so that status writes are debounced.
	underBacklog composition = "the built-in steps, under a backlog"
	customSteps  composition = "custom steps, wrappers and a deletion step"
	// builtApart has a controller for each standalone step. They share no memory.
	builtApart composition = "steps built apart"
)

// A mood is what a custom step does when it is next called.
type mood string

const (
	passes     mood = "passes"
	waits      mood = "waits"
	errs       mood = "fails"
	panics     mood = "panics"
	vandalizes mood = "passes, and wipes the claim"
)

// The places of the custom steps.
const (
	beforeLaunch = iota
	beforeRegistration
	beforeInitialization
	beforeTermination
	places
)

// reconcilers returns a new process's controllers.
func (w *world) reconcilers(kube client.Client, provider cloudprovider.CloudProvider) []lifecycle.Step {
	recorder := events.NewRecorder(&record.FakeRecorder{})
	options := []lifecycle.Option{lifecycle.WithTimeouts(w.timeouts)}
	if w.cloud.Idempotent {
		options = append(options, lifecycle.WithIdempotentCreate())
	}
	// With a hook, the write of Registered is never debounced.
	if w.composition != underBacklog {
		options = append(options, lifecycle.WithRegistrationHooks(hook{w}))
	}
	if w.hasDeletionStep() {
		options = append(options, lifecycle.WithDeletionSteps(w.customStep(beforeTermination)))
	}
	switch w.composition {
	case builtApart:
		return []lifecycle.Step{
			lifecycle.NewLaunch(w.clock, kube, provider, recorder, options...),
			lifecycle.NewRegistration(w.clock, kube, provider, recorder, options...),
			lifecycle.NewInitialization(w.clock, kube, provider, recorder, options...),
			lifecycle.NewLiveness(w.clock, kube, provider, recorder, options...),
			lifecycle.NewFinalization(w.clock, kube, provider, recorder, options...),
		}
	case customSteps:
		options = append(options, lifecycle.WithSteps(func(b lifecycle.Steps) []lifecycle.Step {
			return []lifecycle.Step{
				b.Liveness, w.customStep(beforeLaunch), dropsResult(b.Launch), w.customStep(beforeRegistration),
				b.Registration, w.customStep(beforeInitialization), dropsResult(b.Initialization),
			}
		}))
	}
	return []lifecycle.Step{lifecycle.NewController(w.clock, kube, provider, recorder, options...)}
}

func (w *world) hasDeletionStep() bool {
	return w.composition == customSteps || w.composition == builtApart
}

func (w *world) customStep(place int) lifecycle.StepFunc {
	return func(_ context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
		switch w.moods[place] {
		case waits:
			return reconcile.Result{}, lifecycle.Wait("NotYet", "the step waits")
		case errs:
			return reconcile.Result{}, errInjected
		case panics:
			panic("injected")
		case vandalizes:
			// The schedule's own annotation, and another controller's condition, are the step's to remove. So they stay.
			claim.Finalizers, claim.Annotations = nil, lo.PickByKeys(claim.Annotations, []string{v1alpha1.RejoinTimeoutAnnotation})
			claim.Status = v1.NodeClaimStatus{Conditions: lo.Filter(claim.Status.Conditions, func(c status.Condition, _ int) bool {
				return c.Type == v1.ConditionTypeDrifted || c.Type == v1.ConditionTypeInstanceTerminating
			})}
		}
		w.lifeOf(claim.Name).passed[place] = true
		return reconcile.Result{}, nil
	}
}

// dropsResult is a careless wrapper.
func dropsResult(inner lifecycle.Step) lifecycle.StepFunc {
	return func(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
		_, _ = inner.Reconcile(ctx, claim)
		return reconcile.Result{}, nil
	}
}

type hook struct{ *world }

func (hook) Name() string { return "slow" }

func (h hook) Registered(context.Context, *v1.NodeClaim) (cloudprovider.NodeLifecycleHookResult, error) {
	return cloudprovider.NodeLifecycleHookResult{Requeue: h.hookPending}, nil
}
