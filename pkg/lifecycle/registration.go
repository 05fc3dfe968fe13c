package lifecycle

import (
	"context"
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
)

// Registration is the step that links a NodeClaim to the Node with the same providerID. It owns the Registered
// condition. It gives the Node the NodeClaim's labels, annotations and taints, an owner reference, and Karpenter's
// finalizer. Once all registration hooks pass, it removes the Node's karpenter.sh/unregistered taint.
type Registration struct{ *env }

// NewRegistration returns the Registration step as a standalone reconciler.
func NewRegistration(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Registration {
	return &Registration{newEnv(clk, kube, provider, recorder, opts)}
}

// Reconcile runs only this step. Otherwise it behaves like [Controller.Reconcile].
func (r *Registration) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(r.run(ctx, nodeClaim, nil, r.advance))
}

func (r *Registration) advance(ctx context.Context, p *pass) error {
	if p.conditions().IsTrue(v1.ConditionTypeRegistered) {
		p.keep(v1.ConditionTypeRegistered)
		return r.readmit(ctx, p)
	}
	nodes, err := p.findNodes(ctx)
	switch {
	case err != nil:
		return err
	case len(nodes) == 0:
		p.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, blocker.NodeNotFound, blocker.NoSingleNode(p.claim, nodes))
		return nil
	case len(nodes) > 1:
		p.conditions().SetFalse(v1.ConditionTypeRegistered, blocker.MultipleNodesFound, blocker.NoSingleNode(p.claim, nodes))
		return nil
	}
	// A Node must never belong to a claim that has no stored record of its instance.
	if p.saved.Status.ProviderID == "" {
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	return r.register(ctx, p, nodes[0])
}

func (r *Registration) register(ctx context.Context, p *pass, node *corev1.Node) error {
	if !metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) && !taint.Has(node, taint.Like(v1.UnregisteredNoExecuteTaint)) {
		r.recorder.Publish(unregisteredTaintMissingEvent(p.saved, node))
	}
	pending := r.runHooks(ctx, p, node)
	if len(pending) > 0 {
		p.conditions().SetUnknownWithReason(v1.ConditionTypeRegistered, blocker.HookPending, strings.Join(pending, ", "))
	}
	err := p.editNode(ctx, node, func(n *corev1.Node) {
		adopt(n, p.claim, r.startupTaintsDue(n, p.claim))
		if len(pending) == 0 {
			admit(n)
		}
		if len(pending) == 0 && r.initializes {
			(&Initialization{r.env}).labelEarly(ctx, p, n)
		}
	})
	if err != nil || len(pending) > 0 {
		return err
	}

	p.claim.Status.NodeName = node.Name
	p.complete(v1.ConditionTypeRegistered, p.since(v1.ConditionTypeLaunched))
	p.afterSave(func() {
		log.FromContext(ctx).Info("registered nodeclaim", "provider-id", p.claim.Status.ProviderID, "Node", node.Name)
		r.metrics.NodeCreated(p.claim)
		r.pools.registered(p.claim)
	})
	return nil
}

// readmit registers a Node that was deleted and has joined again. It comes back
// bare, and tainted so that nothing could run on it.
func (r *Registration) readmit(ctx context.Context, p *pass) error {
	nodes, err := p.findNodes(ctx)
	if err != nil || len(nodes) != 1 {
		return err
	}
	node := nodes[0]
	p.claim.Status.NodeName = node.Name
	if !node.DeletionTimestamp.IsZero() || metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) {
		return nil
	}
	pending := r.runHooks(ctx, p, node)
	err = p.editNode(ctx, node, func(n *corev1.Node) {
		// No startup taints: the machine's daemons have done their part, and may not do it twice.
		if adopt(n, p.claim, nil); len(pending) == 0 {
			admit(n)
		}
	})
	return err
}

// startupTaintsDue returns those of the claim's startup taints that the Node has
// never had. Any other was removed by its daemon, which may never look again.
func (r *Registration) startupTaintsDue(node *corev1.Node, claim *v1.NodeClaim) []corev1.Taint {
	if adopted(node, claim) {
		return nil
	}
	seen := r.sightings.see(node)
	return lo.Reject(claim.Spec.StartupTaints, func(t corev1.Taint, _ int) bool { return slices.ContainsFunc(seen, taint.Like(t)) })
}

// admit opens the Node, in memory, to the pods that its other taints allow.
func admit(node *corev1.Node) {
	taint.Remove(node, taint.Like(v1.UnregisteredNoExecuteTaint))
	metav1.SetMetaDataLabel(&node.ObjectMeta, v1.NodeRegisteredLabelKey, "true")
}

// adopt gives the Node, in memory, what it inherits from the claim.
func adopt(node *corev1.Node, claim *v1.NodeClaim, startupTaints []corev1.Taint) {
	if node.Labels[v1.NodeDoNotSyncTaintsLabelKey] != "true" {
		taint.Add(node, slices.Concat(claim.Spec.Taints, startupTaints)...)
	}
	node.SetLabels(lo.Assign(node.GetLabels(), claim.GetLabels()))
	node.SetAnnotations(lo.Assign(node.GetAnnotations(), claim.GetAnnotations()))
	nodeclaimutils.UpdateNodeOwnerReferences(claim, node)
	controllerutil.AddFinalizer(node, v1.TerminationFinalizer)
}
