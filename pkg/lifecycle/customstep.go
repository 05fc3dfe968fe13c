package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/isolate"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// waitInterval is how often a step or a check that waits is asked again, since it may depend on things that the
	// controller does not watch.
	waitInterval = 5 * time.Second
	// providerIDSaveDelay is how long a slow step may keep a new providerID from being saved. Until it is, a crash
	// costs a search for the instance.
	providerIDSaveDelay = time.Second
)

// customStep runs an importer's step in isolation: in its own goroutine, on a copy of the NodeClaim, and within a time
// limit.
type customStep struct {
	step  Step
	name  string
	guard *isolate.Guard
}

func newCustomStep(step Step, timeout time.Duration) *customStep {
	return &customStep{step: step, name: nameOf(step), guard: &isolate.Guard{Timeout: timeout}}
}

func nameOf(step Step) string {
	// A nil deletion step gets here before Validate can report it.
	if lo.IsNil(step) {
		return "nil"
	}
	name := strings.TrimPrefix(fmt.Sprintf("%T", step), "*")
	switch step := step.(type) {
	case interface{ Name() string }:
		return cmp.Or(step.Name(), name)
	case StepFunc:
		return strings.TrimSuffix(path.Base(runtime.FuncForPC(reflect.ValueOf(step).Pointer()).Name()), "-fm")
	}
	return name
}

// stepReturn is what a custom step returned. isolate.Call has an error of its own, for a step that did not return.
type stepReturn struct {
	result reconcile.Result
	err    error
}

// Reconcile runs the step, takes over its edits, and records on the reconciliation whether it waits or has failed.
func (s *customStep) Reconcile(ctx context.Context, _ *v1.NodeClaim) (reconcile.Result, error) {
	run := scopeOf(ctx).run
	if run.skipCustomCode != nil {
		return reconcile.Result{}, s.fail(run, run.skipCustomCode)
	}
	if err := storeFinalizerForDeletionSteps(ctx, run); err != nil {
		run.recordErr(err)
		return reconcile.Result{}, s.fail(run, err)
	}

	call := &customCall{run: run, stepName: s.name, claim: run.claim.DeepCopy(), given: run.claim.DeepCopy()}
	hasNewProviderID := run.claim.Status.ProviderID != run.saved.Status.ProviderID
	returned, err := isolate.Call(ctx, s.guard, guardKey(run.claim), func(ctx context.Context) (stepReturn, error) {
		if hasNewProviderID {
			call.saveProviderIDSoon(ctx)
		}
		result, err := s.step.Reconcile(withScope(ctx, stepScope{run: run, call: call}), call.claim)
		return stepReturn{result, err}, nil
	})
	if err == nil {
		err = run.applyStepEdits(s.name, call.given, call.claim)
	}
	if err != nil {
		return reconcile.Result{}, s.fail(run, err)
	}
	return s.interpret(call, returned)
}

// storeFinalizerForDeletionSteps makes sure that the deletion steps get to undo whatever a custom step does next.
func storeFinalizerForDeletionSteps(ctx context.Context, run *reconciliation) error {
	if len(run.controller.config.deletionSteps) == 0 || run.isDeleted() || controllerutil.ContainsFinalizer(run.saved, v1.TerminationFinalizer) {
		return nil
	}
	if instance.IsUntouched(run.saved) {
		instance.DeclareNotCalled(run.claim)
	}
	controllerutil.AddFinalizer(run.claim, v1.TerminationFinalizer)
	return run.saveMetadata(ctx)
}

func (s *customStep) interpret(call *customCall, returned stepReturn) (reconcile.Result, error) {
	run, requeue := call.run, returned.result.RequeueAfter
	if returned.result.Requeue { //nolint:staticcheck // Karpenter's sub-reconcilers still return it.
		requeue = cmp.Or(requeue, waitInterval)
	}
	waitingFor, builtinErr, ownErr := classify(returned.err)
	// A deletion step that asks for a requeue holds the instance. Otherwise the NodeClaim would be gone before the requeue.
	if run.isDeleted() && requeue > 0 && len(waitingFor) == 0 && ownErr == nil {
		waitingFor = []Blocker{{}}
	}
	for _, b := range waitingFor {
		run.hold(s.name, b)
	}
	// A built-in step that failed is retried even if the custom step has dropped the error.
	if len(waitingFor) > 0 || (call.builtinFailed && returned.err == nil) {
		requeue = cmp.Or(requeue, waitInterval)
	}
	if ownErr != nil {
		return reconcile.Result{RequeueAfter: requeue}, s.fail(run, returned.err)
	}
	return reconcile.Result{RequeueAfter: requeue}, builtinErr
}

// fail holds back the later stages, because a step that has not passed may be what keeps a bad node closed.
func (s *customStep) fail(run *reconciliation, cause error) error {
	if run.stopped() {
		return nil
	}
	run.hold(s.name, Blocker{Reason: v1alpha1.ReasonStepFailed, Message: "step " + s.name + " failed: " + text.Truncate(cause.Error(), maxErrorBytes)})
	return fmt.Errorf("step %s on nodeclaim %s: %w", s.name, run.claim.Name, cause)
}

// builtinError is the error of a built-in step that a custom step has called. Passing it on is not a failure of the
// custom step.
type builtinError struct{ error }

func (e builtinError) Unwrap() error { return e.error }

// classify splits a custom step's error, which may wrap or join others, into what the step waits for, the errors of
// built-in steps, and the step's own errors.
func classify(err error) (waitingFor []Blocker, builtin, own error) {
	var inner []error
	switch err := err.(type) { //nolint:errorlint // This walks the tree of errors, since errors.As finds only the first match.
	case waitError:
		return []Blocker{err.Blocker}, nil, nil
	case builtinError:
		return nil, err.error, nil
	case interface{ Unwrap() []error }:
		inner = err.Unwrap()
	case interface{ Unwrap() error }:
		if wrapped := err.Unwrap(); wrapped != nil {
			inner = []error{wrapped}
		}
	}
	if len(inner) == 0 {
		return nil, nil, err
	}
	for _, wrapped := range inner {
		moreWaits, moreBuiltin, moreOwn := classify(wrapped)
		waitingFor, builtin, own = append(waitingFor, moreWaits...), errors.Join(builtin, moreBuiltin), errors.Join(own, moreOwn)
	}
	return waitingFor, builtin, own
}

// guardKey identifies a NodeClaim to an isolate.Guard.
func guardKey(claim *v1.NodeClaim) string {
	return claim.Name + "/" + string(claim.UID)
}

// customCall is one call of a custom step. The step's goroutine reaches the reconciliation only through isolate.OnCaller.
type customCall struct {
	run      *reconciliation
	stepName string
	// claim is the step's copy of the NodeClaim. given is that copy as it was before the step's latest edits.
	claim, given  *v1.NodeClaim
	builtinFailed bool
}

// runBuiltin runs a built-in step for the custom step that wraps it. Each of the two sees the other's edits.
func (c *customCall) runBuiltin(ctx context.Context, claim *v1.NodeClaim, step builtinStep) (result reconcile.Result, err error) {
	err = isolate.OnCaller(ctx, func(ctx context.Context) (err error) {
		if name, _ := step.describe(); claim.Name != c.run.claim.Name || c.run.isDeleted() {
			return fmt.Errorf("the built-in step %s can run only on the nodeclaim that is being reconciled, and not after its deletion", name)
		}
		if err := c.run.applyStepEdits(c.stepName, c.given, claim); err != nil {
			return err
		}
		result, err = c.run.runBuiltin(ctx, step)
		c.run.claim.DeepCopyInto(claim)
		if claim == c.claim {
			c.given = claim.DeepCopy()
		}
		if c.run.claim.Status.ProviderID != c.run.saved.Status.ProviderID {
			c.saveProviderIDSoon(ctx)
		}
		if err != nil {
			c.builtinFailed = true
			return builtinError{err}
		}
		return nil
	})
	return result, err
}

// saveProviderIDSoon saves the edits made so far if the step is still running after providerIDSaveDelay.
func (c *customCall) saveProviderIDSoon(ctx context.Context) {
	time.AfterFunc(providerIDSaveDelay, func() {
		// An error only says that the step has returned.
		_ = isolate.OnCaller(ctx, func(ctx context.Context) error {
			if !c.run.stopped() {
				c.run.recordErr(c.run.saveProviderID(ctx))
			}
			return nil
		})
	})
}

// GetNode returns a copy of the Node of the NodeClaim that a [Step] is running on. It returns nil if no Node has the
// NodeClaim's providerID, or if several have. ctx must be the context that the step was given.
func GetNode(ctx context.Context) (node *corev1.Node, err error) {
	err = withNode(ctx, "GetNode", func(_ context.Context, _ *reconciliation, found *corev1.Node) error {
		node = found.DeepCopy()
		return nil
	})
	return node, err
}

// RemoveStartupTaint removes the taints with the key from the Node of the NodeClaim that a [Step] is running on. The
// write cannot undo another writer's change to the Node's taints. ctx must be the context that the step was given.
//
// It does nothing if there is no Node, or if the Node has no such taint, which Registration may yet add. So call it on
// every reconcile on which the taint should be gone. The key must be that of one of the NodeClaim's startup taints.
func RemoveStartupTaint(ctx context.Context, key string) error {
	return withNode(ctx, "RemoveStartupTaint", func(ctx context.Context, run *reconciliation, node *corev1.Node) error {
		if !taint.Has(node, taint.WithKey(key)) {
			return nil
		}
		if key == v1.UnregisteredTaintKey || !hasStartupTaint(run.claim, key) {
			return fmt.Errorf("taint %s is not a startup taint that nodeclaim %s declares and a step may remove", key, run.claim.Name)
		}
		return run.editNode(ctx, node, func(n *corev1.Node) { taint.Remove(n, taint.WithKey(key)) })
	})
}

// withNode calls fn if the NodeClaim of the running custom step has exactly one Node.
func withNode(ctx context.Context, helper string, fn func(context.Context, *reconciliation, *corev1.Node) error) error {
	call := scopeOf(ctx).call
	if call == nil {
		return fmt.Errorf("lifecycle.%s needs the context of a step from WithSteps or WithDeletionSteps", helper)
	}
	return isolate.OnCaller(ctx, func(ctx context.Context) error {
		call.run.nodeAskedBeforeLaunch = call.run.nodeAskedBeforeLaunch || call.run.claim.Status.ProviderID == ""
		nodes, err := call.run.findNodes(ctx)
		if len(nodes) == 1 {
			err = fn(ctx, call.run, nodes[0])
		}
		if errors.Is(err, errConflict) {
			call.run.recordErr(err)
		}
		return err
	})
}
