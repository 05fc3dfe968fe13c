package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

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
	terminatorevents "sigs.k8s.io/karpenter/pkg/controllers/node/termination/terminator/events"
	"sigs.k8s.io/karpenter/pkg/events"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Finalization is the step that cleans up after a deleted NodeClaim. It deletes the NodeClaim's Nodes, waits for
// Karpenter's node termination to drain them, and terminates the instance. It removes the finalizer once the provider
// reports that the instance is gone. Meanwhile, the condition slipway.sh/DeletionWaiting says what the deletion is
// waiting for, and since when.
type Finalization struct{ *env }

// NewFinalization returns the Finalization step as a standalone reconciler.
func NewFinalization(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Finalization {
	return &Finalization{newEnv(clk, kube, provider, recorder, opts)}
}

// Reconcile runs only this step. Otherwise it behaves like [Controller.Reconcile].
func (f *Finalization) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(f.run(ctx, nodeClaim, f.advance))
}

func (f *Finalization) advance(ctx context.Context, p *pass) error {
	if !hasFinalizer(p.claim) {
		awaitForeignFinalizers(p)
		return nil
	}
	if err := f.startGracePeriod(ctx, p); err != nil {
		return err
	}
	back := p.turn.aside()
	f.confirmYoung(ctx, p.saved)
	back()
	draining, err := f.deleteNodes(ctx, p)
	if err != nil {
		return err
	}
	if len(draining) > 0 {
		return f.awaitNodes(ctx, p, draining)
	}
	if gone, err := f.endInstance(ctx, p); !gone {
		return err
	}
	return f.release(ctx, p)
}

// startGracePeriod stores the time at which the drain stops waiting for pods.
// A time that is there already stands: node repair sets an earlier one.
func (f *Finalization) startGracePeriod(ctx context.Context, p *pass) error {
	grace := p.claim.Spec.TerminationGracePeriod
	if grace == nil || metav1.HasAnnotation(p.claim.ObjectMeta, v1.NodeClaimTerminationTimestampAnnotationKey) {
		return nil
	}
	end := p.claim.DeletionTimestamp.Add(grace.Duration).UTC().Format(time.RFC3339)
	metav1.SetMetaDataAnnotation(&p.claim.ObjectMeta, v1.NodeClaimTerminationTimestampAnnotationKey, end)
	p.afterSave(func() { f.recorder.Publish(terminatorevents.NodeClaimTerminationGracePeriodExpiring(p.saved, end)) })
	return p.save(ctx)
}

// deleteNodes starts the drain of every Node that may run pods, and returns those
// Nodes. One that never registered is not deleted: with no finalizer to hold it,
// its live kubelet would create it again.
func (f *Finalization) deleteNodes(ctx context.Context, p *pass) ([]*corev1.Node, error) {
	nodes, err := p.findNodes(ctx)
	if err != nil {
		return nil, err
	}
	draining := lo.Filter(nodes, func(n *corev1.Node, _ int) bool { return inService(n, p.saved) })
	for _, node := range draining {
		if !node.DeletionTimestamp.IsZero() {
			continue
		}
		if err := p.writer.Delete(ctx, node, client.Preconditions{UID: &node.UID}); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("deleting node %s: %w", node.Name, err)
		}
		f.ledger.Deleted(node)
	}
	return draining, nil
}

// inService also asks the Node, because Registration opens it to pods one write
// before the claim says so.
func inService(node *corev1.Node, claim *v1.NodeClaim) bool {
	return isTrue(claim, v1.ConditionTypeRegistered) ||
		(adopted(node, claim) && node.Labels[v1.NodeRegisteredLabelKey] == "true")
}

func (f *Finalization) awaitNodes(ctx context.Context, p *pass, nodes []*corev1.Node) error {
	// Node termination calls the provider itself once the volumes are dealt with,
	// and only logs a failure. Making the same call brings the cause to the claim.
	volumes := observed(p.saved, v1.ConditionTypeVolumesDetached)
	if isTrue(p.saved, v1.ConditionTypeDrained) && !volumes.IsUnknown() && !isTrue(p.saved, v1.ConditionTypeInstanceTerminating) {
		defer p.turn.aside()()
		if _, err := f.deleteInstance(ctx, p.saved); err != nil {
			return awaitProvider(p, err)
		}
	}
	held := lo.Map(nodes, func(n *corev1.Node, _ int) string {
		return fmt.Sprintf("node %s is being deleted, and has the finalizers %v", n.Name, n.Finalizers)
	})
	p.flag(v1alpha1.ConditionDeletionWaiting, v1alpha1.ReasonNodeTerminating, strings.Join(held, "; "))
	return nil
}

// endInstance takes the termination one step on, and reports whether it is over.
func (f *Finalization) endInstance(ctx context.Context, p *pass) (gone bool, err error) {
	defer p.turn.aside()()
	end, err := f.terminate(ctx, p.saved)
	// With the providerID on the claim, Karpenter's scheduler stops waiting for it.
	// On a claim that registered, Karpenter's contract has the condition after any answer.
	if end.accepted || (err == nil && isTrue(p.saved, v1.ConditionTypeRegistered)) {
		p.claim.Status.ProviderID = cmp.Or(p.claim.Status.ProviderID, end.providerID)
		p.conditions().SetTrue(v1.ConditionTypeInstanceTerminating)
	}
	switch {
	case errors.Is(err, errOutdated):
		return false, err
	case err != nil:
		return false, awaitProvider(p, err)
	case end.retry == 0:
		return true, nil
	case end.accepted:
		p.flag(v1alpha1.ConditionDeletionWaiting, v1alpha1.ReasonInstanceTerminating, "provider "+f.provider.Name()+" is terminating the instance")
	default:
		p.flag(v1alpha1.ConditionDeletionWaiting, v1alpha1.ReasonLaunchUnconfirmed,
			"provider "+f.provider.Name()+" knows no instance, but may only be slow to show a new one")
	}
	p.requeueAfter(end.retry)
	return false, nil
}

func awaitProvider(p *pass, cause error) error {
	p.flag(v1alpha1.ConditionDeletionWaiting, v1alpha1.ReasonProviderError,
		"provider "+p.provider.Name()+": "+text.Truncate(cause.Error(), maxErrorBytes))
	return cause
}

func awaitForeignFinalizers(p *pass) {
	if foreign := lo.Without(p.claim.Finalizers, v1.TerminationFinalizer); len(foreign) > 0 {
		p.flag(v1alpha1.ConditionDeletionWaiting, v1alpha1.ReasonForeignFinalizer,
			fmt.Sprintf("only the finalizers %v are left; the controllers that added them remove them", foreign))
	}
}

// release removes the finalizer. The status goes first, since the claim may not
// outlive that, but a status that cannot be written does not hold the claim.
func (f *Finalization) release(ctx context.Context, p *pass) error {
	if err := f.bequeathNodes(ctx, p); err != nil {
		return err
	}
	terminating := p.conditions().Get(v1.ConditionTypeInstanceTerminating)
	awaitForeignFinalizers(p)
	if p.note(p.save(ctx)); p.outdated || p.ended {
		return nil
	}
	controllerutil.RemoveFinalizer(p.claim, v1.TerminationFinalizer)
	if err := p.saveMetadata(ctx); err != nil {
		controllerutil.AddFinalizer(p.claim, v1.TerminationFinalizer)
		return err
	}
	p.ended = true
	f.attempts.forget(p.claim)
	log.FromContext(ctx).Info("deleted nodeclaim", "provider-id", p.claim.Status.ProviderID)
	if terminating != nil {
		f.metrics.InstanceTerminated(p.claim, f.clock.Since(terminating.LastTransitionTime.Time))
	}
	f.metrics.ClaimTerminated(p.claim, f.clock.Since(p.claim.DeletionTimestamp.Time))
	return nil
}

// bequeathNodes makes the claim the owner of Nodes that joined and never
// registered, so that the garbage collector removes them with it. Without a cloud
// controller manager nothing else would.
func (f *Finalization) bequeathNodes(ctx context.Context, p *pass) error {
	nodes, err := p.findNodes(ctx)
	for _, node := range nodes {
		if err := p.editNode(ctx, node, func(n *corev1.Node) { nodeclaimutils.UpdateNodeOwnerReferences(p.claim, n) }); err != nil {
			return err
		}
	}
	return err
}
