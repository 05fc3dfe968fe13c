// Package hold finds out whether maintenance holds the node of a NodeClaim, just before something deletes that NodeClaim.
//
// It reads unstructured objects, which a manager's client does not cache. A cache may not show a hold that has just begun.
package hold

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// IsHeld reports whether the NodeClaim's Node is held. A Node that was deleted during its maintenance stays held until it
// registers again or the NodeMaintenance is deleted, because the machine may only be switched off.
func IsHeld(ctx context.Context, kube client.Reader, claim *v1.NodeClaim) (bool, error) {
	nodes, err := index.Nodes(ctx, kube, claim.Status.ProviderID)
	if err != nil {
		return false, fmt.Errorf("finding the node of nodeclaim %s: %w", claim.Name, err)
	}
	registered := false
	for _, cached := range nodes {
		node, err := readNode(ctx, kube, cached.Name)
		if err != nil || nodestate.Held(node) {
			return err == nil, err
		}
		registered = registered || node.Labels[v1.NodeRegisteredLabelKey] == "true"
	}
	if registered || claim.Status.NodeName == "" {
		return false, nil
	}
	return isHeldWithoutNode(ctx, kube, claim)
}

// readNode returns an empty Node if there is none.
func readNode(ctx context.Context, kube client.Reader, name string) (*corev1.Node, error) {
	object, node := &unstructured.Unstructured{}, &corev1.Node{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Node"))
	if err := kube.Get(ctx, client.ObjectKey{Name: name}, object); err != nil {
		return node, client.IgnoreNotFound(fmt.Errorf("checking whether node %s is under maintenance: %w", name, err))
	}
	return node, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, node)
}

// isHeldWithoutNode is false in a cluster that has no NodeMaintenances, and for a program that may not read them.
func isHeldWithoutNode(ctx context.Context, kube client.Reader, claim *v1.NodeClaim) (bool, error) {
	nodeName := claim.Status.NodeName
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: v1alpha1.Group, Version: v1alpha1.Version, Kind: "NodeMaintenanceList"})
	switch err := kube.List(ctx, list); {
	case meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("checking whether node %s was under maintenance: %w", nodeName, err)
	}
	return slices.ContainsFunc(list.Items, func(object unstructured.Unstructured) bool {
		var request v1alpha1.NodeMaintenance
		// A request that is older than the NodeClaim was for an earlier Node of the same name.
		return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &request) == nil && request.Spec.NodeName == nodeName &&
			!request.CreationTimestamp.Before(&claim.CreationTimestamp) && nodestate.HoldsMachine(&request)
	}), nil
}
