package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/isolate"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/internal/nodeclaim/poolhealth"
)

// Registration is the step that links a NodeClaim to the Node with the same providerID. It owns the Registered
// condition. It gives the Node the NodeClaim's labels, annotations and taints, an owner reference, and Karpenter's
// finalizer. Once all registration hooks pass, it removes the Node's karpenter.sh/unregistered taint.
type Registration struct {
	host       stepHost
	clock      clock.Clock
	recorder   events.Recorder
	metrics    *metrics.Metrics
	poolHealth *poolhealth.Tracker
	instances  *instance.Tracker
	seenTaints *seenTaints
	hooks      []cloudprovider.NodeLifecycleHook
	hookGuard  *isolate.Guard
	// initializationGates is set if a Node that passes them may get its initialized label in this step's write.
	initializationGates *initializationGates
}

// NewRegistration returns the Registration step as a standalone reconciler.
func NewRegistration(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Registration {
	host := newStandaloneHost(clk, kube, provider, recorder, opts)
	r := newRegistration(host)
	host.controller.steps = []Step{r}
	return r
}

func newRegistration(host stepHost) *Registration {
	c := host.controller
	return &Registration{
		host: host, clock: c.clock, recorder: c.recorder, metrics: c.metrics, poolHealth: c.poolHealth, seenTaints: c.seenTaints,
		instances: c.instances, hooks: c.config.hooks, hookGuard: &isolate.Guard{Timeout: c.config.stepTimeout},
	}
}

// Reconcile runs this step. A standalone step then saves its changes, like [Controller.Reconcile].
func (r *Registration) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return r.host.reconcile(ctx, nodeClaim, r)
}

func (*Registration) describe() (name, stage string) {
	return "Registration", v1.ConditionTypeRegistered
}

func (r *Registration) reconcile(ctx context.Context, run *reconciliation) error {
	registered := run.conditions().IsTrue(v1.ConditionTypeRegistered)
	if registered {
		run.keepCondition(v1.ConditionTypeRegistered)
	}
	nodes, err := run.findNodes(ctx)
	switch {
	case err != nil:
		return err
	case run.onHold():
		run.rejoinHeld = registered && len(nodes) == 1 && isClosed(nodes[0])
	// The step that found no Node may be the one to keep this Node closed.
	case len(nodes) == 1 && run.nodeAskedBeforeLaunch:
		run.requeueAfter(staleRetry)
	case registered && len(nodes) == 1:
		return r.registerAgain(ctx, run, nodes[0])
	case registered:
	case len(nodes) == 0:
		run.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, blocker.NodeNotFound, blocker.NoSingleNode(run.claim, nodes))
	case len(nodes) > 1:
		run.conditions().SetFalse(v1.ConditionTypeRegistered, blocker.MultipleNodesFound, blocker.NoSingleNode(run.claim, nodes))
	default:
		return r.register(ctx, run, nodes[0])
	}
	return nil
}

func (r *Registration) register(ctx context.Context, run *reconciliation, node *corev1.Node) error {
	// A Node must never belong to a NodeClaim that has no stored record of its instance.
	if err := run.saveProviderID(ctx); err != nil {
		return err
	}
	if !metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) && !taint.Has(node, taint.Like(v1.UnregisteredNoExecuteTaint)) {
		r.recorder.Publish(unregisteredTaintMissingEvent(run.saved, node))
	}
	pending := r.runHooks(ctx, run, node)
	if len(pending) > 0 {
		run.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, blocker.HookPending, strings.Join(pending, ", "))
	}
	err := run.editNode(ctx, node, func(n *corev1.Node) {
		syncNode(n, run.claim, r.startupTaintsToAdd(n, run.claim))
		if len(pending) > 0 {
			return
		}
		openNode(n)
		if r.initializationGates != nil && r.initializationGates.allPassed(ctx, n, run.claim) {
			metav1.SetMetaDataLabel(&n.ObjectMeta, v1.NodeInitializedLabelKey, "true")
		}
	})
	if err != nil || len(pending) > 0 {
		return err
	}

	run.claim.Status.NodeName = node.Name
	run.completeStage(v1.ConditionTypeRegistered, run.lastTransition(v1.ConditionTypeLaunched))
	run.afterSave(func() {
		log.FromContext(ctx).Info("registered nodeclaim", "provider-id", run.claim.Status.ProviderID, "Node", node.Name)
		r.metrics.NodeCreated(run.claim)
		r.poolHealth.Registered(run.claim)
	})
	return nil
}

// registerAgain handles a Node that was deleted and has joined again. It comes back without the NodeClaim's labels, and
// with the unregistered taint. So does the Node of another NodeClaim that has been given the same providerID.
func (r *Registration) registerAgain(ctx context.Context, run *reconciliation, node *corev1.Node) error {
	if !metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) && !isSynced(node, run.claim) {
		if reused, err := r.instances.IsReused(ctx, run.saved); reused || err != nil {
			run.rejoinHeld = reused
			return err
		}
	}
	run.claim.Status.NodeName = node.Name
	if !node.DeletionTimestamp.IsZero() {
		return nil
	}
	if metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) {
		// Karpenter's controller leaves this startup taint on the Node if its effect is not NoExecute.
		if hasStartupTaint(run.claim, v1.UnregisteredTaintKey) {
			return run.editNode(ctx, node, openNode)
		}
		return nil
	}
	pending := r.runHooks(ctx, run, node)
	run.rejoinHeld = len(pending) > 0
	return run.editNode(ctx, node, func(n *corev1.Node) {
		// No startup taints: the machine's daemons have removed theirs once, and may not do it twice.
		syncNode(n, run.claim, nil)
		if len(pending) == 0 {
			openNode(n)
		}
	})
}

// startupTaintsToAdd returns the NodeClaim's startup taints that the Node has never had. Any other was removed by its
// daemon, which may never look again.
func (r *Registration) startupTaintsToAdd(node *corev1.Node, claim *v1.NodeClaim) []corev1.Taint {
	if isSynced(node, claim) {
		return nil
	}
	seen := r.seenTaints.observe(node)
	return lo.Reject(claim.Spec.StartupTaints, func(t corev1.Taint, _ int) bool { return slices.ContainsFunc(seen, taint.Like(t)) })
}

// syncNode gives the Node, in memory, what it inherits from the NodeClaim.
func syncNode(node *corev1.Node, claim *v1.NodeClaim, startupTaints []corev1.Taint) {
	if node.Labels[v1.NodeDoNotSyncTaintsLabelKey] != "true" {
		taint.Add(node, slices.Concat(claim.Spec.Taints, startupTaints)...)
	}
	node.SetLabels(lo.Assign(node.GetLabels(), claim.GetLabels()))
	node.SetAnnotations(lo.Assign(node.GetAnnotations(), instance.WithoutBookkeeping(claim.GetAnnotations())))
	nodeclaimutils.UpdateNodeOwnerReferences(claim, node)
	controllerutil.AddFinalizer(node, v1.TerminationFinalizer)
}

// openNode lets in, in memory, the pods that the Node's other taints allow. It removes the unregistered taint whatever
// its effect, because nobody else would.
func openNode(node *corev1.Node) {
	taint.Remove(node, taint.WithKey(v1.UnregisteredTaintKey))
	metav1.SetMetaDataLabel(&node.ObjectMeta, v1.NodeRegisteredLabelKey, "true")
}

// runHooks calls all hooks at once, and returns the names of those that have not passed. Their errors, their delays and
// their edits to the NodeClaim go on the reconciliation.
func (r *Registration) runHooks(ctx context.Context, run *reconciliation, node *corev1.Node) (pending []string) {
	if len(r.hooks) == 0 {
		return nil
	}
	if run.skipCustomCode != nil {
		run.recordErr(fmt.Errorf("registration hooks on nodeclaim %s: %w", run.claim.Name, run.skipCustomCode))
		return lo.Map(r.hooks, func(hook cloudprovider.NodeLifecycleHook, _ int) string { return hook.Name() })
	}
	before := run.claim.DeepCopy()
	type hookCall struct {
		claim  *v1.NodeClaim
		result cloudprovider.NodeLifecycleHookResult
		err    error
	}
	calls := make([]hookCall, len(r.hooks))
	isolate.Concurrently(ctx, len(r.hooks), func(ctx context.Context, i int) {
		calls[i], calls[i].err = isolate.Call(ctx, r.hookGuard, fmt.Sprint(guardKey(before), "/", i), func(ctx context.Context) (hookCall, error) {
			claim := before.DeepCopy()
			result, err := r.hooks[i].Registered(ctx, claim)
			return hookCall{claim: claim, result: result}, err
		})
	})

	for i, call := range calls {
		name := r.hooks[i].Name()
		switch err := errors.Join(call.err, run.applyEdits("registration hook "+name, before, lo.CoalesceOrEmpty(call.claim, before))); {
		case err != nil:
			run.recordErr(fmt.Errorf("registration hook %q on nodeclaim %s: %w", name, before.Name, err))
		case call.result.RequeueAfter > 0:
			run.requeueAfter(call.result.RequeueAfter)
		case call.result.Requeue:
			// Waiting as long as the Node has waited doubles the delay each time.
			run.requeueAfter(min(max(r.clock.Since(node.CreationTimestamp.Time), minBackoff), maxBackoff))
		default:
			continue
		}
		pending = append(pending, name)
	}
	return pending
}
