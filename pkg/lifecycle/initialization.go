package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// checkInterval is how often a check that blocks is asked again, since it may
// depend on things that the controller does not watch.
const checkInterval = 5 * time.Second

// Blocker is one reason why a NodeClaim cannot be Initialized yet.
type Blocker struct {
	// Reason is a CamelCase word. The first blocker's Reason becomes the reason of the Initialized condition.
	Reason string
	// Message says what the Node is waiting for, and which component must act. Every change to the text causes a
	// status write, so leave out ages and counters.
	Message string
}

// InitializationCheck is a custom check on a registered Node. It returns the blockers that still keep the Node from
// being initialized, or none if the check passes. An error also blocks initialization.
//
// The check runs when the Node changes, and every five seconds while it blocks. It should return quickly, and must be
// safe to call concurrently for different NodeClaims. Changes that it makes to its arguments are discarded.
type InitializationCheck func(context.Context, *corev1.Node, *v1.NodeClaim) ([]Blocker, error)

// Initialization is the step that waits until a registered Node is ready to run pods. It owns the Initialized
// condition. While it waits, the condition has the reason of the first [Blocker], and a message that lists all
// blockers.
type Initialization struct{ *env }

// NewInitialization returns the Initialization step as a standalone reconciler.
func NewInitialization(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts ...Option) *Initialization {
	return &Initialization{newEnv(clk, kube, provider, recorder, opts)}
}

// Reconcile runs only this step. Otherwise it behaves like [Controller.Reconcile].
func (i *Initialization) Reconcile(ctx context.Context, nodeClaim *v1.NodeClaim) (reconcile.Result, error) {
	return exported(i.run(ctx, nodeClaim, nil, i.advance))
}

func (i *Initialization) advance(ctx context.Context, p *pass) error {
	condition := p.conditions().Get(v1.ConditionTypeInitialized)
	if !condition.IsUnknown() {
		p.keep(v1.ConditionTypeInitialized)
	}
	// Until a reboot is over, the Node shows the boot that is ending.
	if condition.IsFalse() || !p.conditions().IsTrue(v1.ConditionTypeRegistered) || isTrue(p.claim, deadline.ConditionRebooting) {
		return nil
	}
	nodes, err := p.findNodes(ctx)
	switch {
	case err != nil:
		return err
	case condition.IsTrue():
		// A Node that has joined again needs its label back. The condition stays True.
		if len(nodes) == 1 && adopted(nodes[0], p.claim) && !labelledInitialized(nodes[0]) {
			_, err = i.labelIfClear(ctx, p, nodes[0])
		}
		return err
	case len(nodes) != 1:
		p.conditions().SetUnknownWithReason(v1.ConditionTypeInitialized, blocker.NodeNotFound, blocker.NoSingleNode(p.claim, nodes))
		return nil
	}

	node := nodes[0]
	blockers, err := i.labelIfClear(ctx, p, node)
	if err != nil {
		return err
	}
	if len(blockers) > 0 {
		reason := validReason(blockers[0].Reason, v1alpha1.ReasonCheckPending)
		p.conditions().SetUnknownWithReason(v1.ConditionTypeInitialized, reason, describe(node, blockers))
		return nil
	}
	p.complete(v1.ConditionTypeInitialized, p.since(v1.ConditionTypeRegistered, v1.ConditionTypeInitialized))
	p.afterSave(func() {
		log.FromContext(ctx).Info("initialized nodeclaim", "provider-id", p.claim.Status.ProviderID, "Node", node.Name)
	})
	return nil
}

// labelIfClear reaches its verdict inside the edit, so the label lands only on the
// very version of the Node that was found clear.
func (i *Initialization) labelIfClear(ctx context.Context, p *pass, node *corev1.Node) (blockers []Blocker, err error) {
	err = p.editNode(ctx, node, func(n *corev1.Node) {
		if blockers = i.blockers(ctx, p, n); len(blockers) == 0 {
			metav1.SetMetaDataLabel(&n.ObjectMeta, v1.NodeInitializedLabelKey, "true")
		}
	})
	return blockers, err
}

// labelEarly lets a Node that joins clear get its label in Registration's write. An
// importer's checks are promised a Node that is registered already, so they rule that out.
func (i *Initialization) labelEarly(ctx context.Context, p *pass, node *corev1.Node) {
	if len(i.checks) > 0 || !p.conditions().Get(v1.ConditionTypeInitialized).IsUnknown() || isTrue(p.claim, deadline.ConditionRebooting) {
		return
	}
	if missing, err := i.checkDRADrivers(ctx, node, p.claim); err == nil && len(missing)+len(blocker.OnNode(node, p.claim, i.strictResources)) == 0 {
		metav1.SetMetaDataLabel(&node.ObjectMeta, v1.NodeInitializedLabelKey, "true")
	}
}

// blockers lists everything that holds the Node back, in Karpenter's order of
// precedence, followed by what the importer's checks find.
func (i *Initialization) blockers(ctx context.Context, p *pass, node *corev1.Node) []Blocker {
	blockers := public(blocker.OnNode(node, p.claim, i.strictResources))
	if len(i.checks) > 0 {
		defer p.turn.aside()()
	}
	for _, check := range append([]InitializationCheck{i.checkDRADrivers}, i.checks...) {
		found, err := check(ctx, node.DeepCopy(), p.claim.DeepCopy())
		blockers = append(blockers, found...)
		if len(found) > 0 {
			p.requeueAfter(checkInterval)
		}
		if err != nil {
			p.note(fmt.Errorf("checking node %s: %w", node.Name, err))
			blockers = append(blockers, Blocker{
				Reason:  v1alpha1.ReasonCheckFailed,
				Message: "a check failed: " + text.Truncate(err.Error(), maxErrorBytes),
			})
		}
	}
	return blockers
}

func describe(node *corev1.Node, blockers []Blocker) string {
	messages := lo.Map(blockers, func(b Blocker, _ int) string {
		return cmp.Or(b.Message, b.Reason, "a check has not passed")
	})
	return text.Truncate(blocker.Describe(node.Name, messages), maxMessageBytes)
}

func public(found []blocker.Blocker) []Blocker {
	return lo.Map(found, func(b blocker.Blocker, _ int) Blocker { return Blocker{Reason: b.Reason, Message: b.Message} })
}
