package integrity

import (
	"context"
	"errors"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// summarize writes the status of each FileIntegrity.
func (r *NodeReconciler) summarize(ctx context.Context) error {
	var policies v1alpha1.FileIntegrityList
	var records v1alpha1.NodeIntegrityList
	var nodes corev1.NodeList
	err := errors.Join(r.Client.List(ctx, &policies), r.Client.List(ctx, &records, client.UnsafeDisableDeepCopy), r.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy))
	if err != nil {
		return err
	}
	r.pace.Observe(len(nodes.Items))
	byName := lo.KeyBy(lo.ToSlicePtr(records.Items), (*v1alpha1.NodeIntegrity).GetName)
	counts := lo.SliceToMap(policies.Items, func(p v1alpha1.FileIntegrity) (string, *v1alpha1.FileIntegrityStatus) {
		return p.Name, &v1alpha1.FileIntegrityStatus{ObservedGeneration: p.Generation}
	})
	for _, node := range lo.ToSlicePtr(nodes.Items) {
		all := selecting(policies.Items, node)
		for _, policy := range all {
			if policy == oldest(all) {
				count(counts[policy.Name], node, byName[node.Name])
			} else {
				counts[policy.Name].Overlapping++
			}
		}
	}
	for _, policy := range policies.Items {
		if policy.Status != *counts[policy.Name] {
			policy.Status = *counts[policy.Name]
			err = errors.Join(err, client.IgnoreNotFound(r.Client.Status().Update(ctx, &policy)))
		}
	}
	return err
}

func count(status *v1alpha1.FileIntegrityStatus, node *corev1.Node, record *v1alpha1.NodeIntegrity) {
	if status.Nodes++; record == nil {
		return
	}
	switch c := filesIntactCondition(record, lacksRecentScan(node)); {
	case c.Status == corev1.ConditionTrue:
		status.Succeeded++
	case c.Status == corev1.ConditionFalse:
		status.Failed++
	case c.Reason == v1alpha1.ReasonScanErrored:
		status.Errored++
	case c.Reason == v1alpha1.ReasonScanOverdue:
		status.Overdue++
	}
	if record.Spec.Hold != nil && !record.Spec.Hold.Expired {
		status.Held++
	}
}
