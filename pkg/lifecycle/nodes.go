package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
)

// findNodes returns the Nodes that have the NodeClaim's providerID. There is none before the machine joins, and more
// than one only when something is wrong.
func (r *reconciliation) findNodes(ctx context.Context) ([]*corev1.Node, error) {
	// Having found none is remembered too. A Node that joins during the reconcile must not get past a step that never saw it.
	if r.nodesProviderID == r.claim.Status.ProviderID {
		return r.nodes, nil
	}
	c := r.controller
	nodes, err := index.Nodes(ctx, c.kube, r.claim.Status.ProviderID)
	if err != nil {
		return nil, fmt.Errorf("finding the node of nodeclaim %s: %w", r.claim.Name, err)
	}
	if slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return c.ledger.Stale(n) }) {
		return nil, errConflict
	}
	for _, node := range nodes {
		c.seenTaints.observe(stripManagedFields(node))
	}
	r.nodes, r.nodesProviderID = nodes, r.claim.Status.ProviderID
	return nodes, nil
}

// editNode saves a change to one of the NodeClaim's Nodes. After a conflict it may call change again, on a newer copy.
func (r *reconciliation) editNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	c := r.controller
	edited, _, err := taint.Editor{Writer: c.kube, Reader: c.kube, Ledger: c.ledger}.Edit(ctx, node, change)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errConflict
	}
	if err == nil {
		r.nodes = lo.Replace(r.nodes, node, stripManagedFields(edited), 1)
	}
	return err
}

func (r *reconciliation) deleteNode(ctx context.Context, node *corev1.Node) error {
	if err := r.controller.kube.Delete(ctx, node, client.Preconditions{UID: &node.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting node %s: %w", node.Name, err)
	}
	r.controller.ledger.Deleted(node)
	return nil
}

// isSynced reports whether Registration has written to the Node for this NodeClaim. The finalizer and the owner
// reference arrive in the same write as the startup taints.
func isSynced(node *corev1.Node, claim *v1.NodeClaim) bool {
	return controllerutil.ContainsFinalizer(node, v1.TerminationFinalizer) &&
		slices.ContainsFunc(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == claim.UID })
}

// isClosed reports whether the Node has joined and is still waiting for Registration to open it to pods.
func isClosed(node *corev1.Node) bool {
	return !metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) && taint.Has(node, taint.Like(v1.UnregisteredNoExecuteTaint))
}

func hasInitializedLabel(node *corev1.Node) bool {
	return node.Labels[v1.NodeInitializedLabelKey] == "true"
}

func hasStartupTaint(claim *v1.NodeClaim, key string) bool {
	return slices.ContainsFunc(claim.Spec.StartupTaints, taint.WithKey(key))
}
