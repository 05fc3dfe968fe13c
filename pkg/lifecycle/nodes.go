package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
)

// findNodes returns the Nodes with the claim's providerID: none before the
// machine joins, and more than one only when something is wrong.
func (p *pass) findNodes(ctx context.Context) ([]*corev1.Node, error) {
	if p.nodes != nil {
		return p.nodes, nil
	}
	nodes, err := index.Nodes(ctx, p.kube, p.claim.Status.ProviderID)
	if err != nil {
		return nil, fmt.Errorf("finding the node of nodeclaim %s: %w", p.claim.Name, err)
	}
	if slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return p.ledger.Stale(n) }) {
		return nil, errOutdated
	}
	for _, node := range nodes {
		p.sightings.see(lean(node))
	}
	p.nodes = nodes
	return nodes, nil
}

// editNode saves a change to one of the claim's Nodes.
func (p *pass) editNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	editor := taint.Editor{Writer: p.writer, Reader: p.kube, Ledger: p.ledger}
	edited, _, err := editor.Edit(ctx, node, change)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errOutdated
	}
	if err == nil {
		p.nodes = lo.Replace(p.nodes, node, lean(edited), 1)
	}
	return err
}

// adopted reports whether Registration has written to the Node for this claim.
// Both marks arrive in the same write as the claim's startup taints.
func adopted(node *corev1.Node, claim *v1.NodeClaim) bool {
	return controllerutil.ContainsFinalizer(node, v1.TerminationFinalizer) &&
		slices.ContainsFunc(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == claim.UID })
}

func labelledInitialized(node *corev1.Node) bool {
	return node.Labels[v1.NodeInitializedLabelKey] == "true"
}
