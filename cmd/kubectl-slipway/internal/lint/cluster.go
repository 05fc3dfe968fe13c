package lint

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
)

// AddClusterPools adds the cluster's NodePools to the inventory. It adds nothing if Karpenter's CRDs are not installed.
func (inv *Inventory) AddClusterPools(ctx context.Context, cluster client.Reader) error {
	var pools unstructured.UnstructuredList
	pools.SetGroupVersionKind(schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePoolList"})
	if err := cluster.List(ctx, &pools); err != nil && !explain.Absent(err) {
		return fmt.Errorf("listing nodepools: %w", err)
	}
	for _, pool := range pools.Items {
		encoded, err := json.Marshal(pool.Object)
		if err == nil {
			err = inv.Read("", bytes.NewReader(encoded))
		}
		if err != nil {
			return fmt.Errorf("nodepool %s: %w", pool.GetName(), err)
		}
	}
	return nil
}

// AddCluster adds the cluster's other objects that the checks use: Nodes, NodeClaims, DaemonSets, ReadinessGates, and
// the taint keys of NodeReadinessRules.
func (inv *Inventory) AddCluster(ctx context.Context, r *explain.Reader) error {
	var nodes corev1.NodeList
	var claims v1.NodeClaimList
	var daemons appsv1.DaemonSetList
	err := r.Cluster.List(ctx, &nodes, client.HasLabels{v1.NodePoolLabelKey})
	if r.Saw("nodes", err); explain.Reach(err) != nil {
		return explain.Reach(err)
	}
	r.Saw("nodeclaims", r.Cluster.List(ctx, &claims))
	inv.AllDaemons = r.Saw("daemonsets", r.Cluster.List(ctx, &daemons))
	inv.Nodes, inv.Claims, inv.Daemons = append(inv.Nodes, nodes.Items...), append(inv.Claims, claims.Items...), append(inv.Daemons, daemons.Items...)
	inv.Gates = append(inv.Gates, r.Gates(ctx)...)

	var rules unstructured.UnstructuredList
	rules.SetGroupVersionKind(schema.GroupVersionKind{Group: "readiness.node.x-k8s.io", Version: "v1alpha1", Kind: "NodeReadinessRuleList"})
	r.Saw("nodereadinessrules", r.Cluster.List(ctx, &rules))
	for _, rule := range rules.Items {
		key, _, _ := unstructured.NestedString(rule.Object, "spec", "taint", "key")
		inv.Removed = append(inv.Removed, key)
	}
	inv.Partial = slices.ContainsFunc(r.Unchecked, func(u explain.Unchecked) bool { return u.What != "nodes" })
	return nil
}
