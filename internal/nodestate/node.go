// Package nodestate has the answers that all features must agree on: whether a node is held, unavailable or leaving, what
// a workload pod is, and how many nodes a limit allows.
package nodestate

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// The keys of the taints by which autoscalers say what they are doing to a Node.
const (
	KarpenterDisruptedTaintKey = "karpenter.sh/disrupted"
	KarpenterRebootingTaintKey = "karpenter.sh/rebooting"
	AutoscalerDeletingTaintKey = "ToBeDeletedByClusterAutoscaler"
)

// Held reports whether a NodeMaintenance has taken the Node out of service. Someone may be working on the machine, so
// nothing may delete it. A record that cannot be read counts too.
func Held(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, v1alpha1.MaintenanceAnnotation)
}

// Leaving reports whether the Node is being deleted, or an autoscaler has chosen it for that.
func Leaving(node *corev1.Node) bool {
	return !node.DeletionTimestamp.IsZero() ||
		taint.Has(node, taint.WithKey(KarpenterDisruptedTaintKey)) || taint.Has(node, taint.WithKey(AutoscalerDeletingTaintKey))
}

// Rebooting reports whether Karpenter is rebooting the machine, which it does from v1.15.
func Rebooting(node *corev1.Node) bool {
	return taint.Has(node, taint.WithKey(KarpenterRebootingTaintKey))
}

// Ready reports whether the Node's Ready condition is True.
func Ready(node *corev1.Node) bool {
	return readyIs(node, corev1.ConditionTrue)
}

// Unreachable reports whether the Node's kubelet has stopped reporting.
func Unreachable(node *corev1.Node) bool {
	return readyIs(node, corev1.ConditionUnknown)
}

func readyIs(node *corev1.Node, status corev1.ConditionStatus) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady && c.Status == status })
}

// ControlPlane reports whether the Node has a role in the control plane. That includes etcd alone, and RKE's spelling.
func ControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "master", "controlplane", "etcd"}, func(role string) bool {
		value, has := node.Labels["node-role.kubernetes.io/"+role]
		return has && value != "false"
	})
}

// OwningClaim returns the Node's reference to the NodeClaim that owns it.
func OwningClaim(node *corev1.Node) (_ metav1.OwnerReference, owned bool) {
	return lo.Find(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "NodeClaim" })
}

// Withdrawn reports whether someone keeps pods off the Node on purpose.
func Withdrawn(node *corev1.Node) bool {
	return node.Spec.Unschedulable || Held(node) || Leaving(node) || Rebooting(node)
}

// Unavailable reports whether the Node takes no new pods, for any reason that counts against a limit.
func Unavailable(node *corev1.Node) bool {
	return !Ready(node) || Withdrawn(node) || metav1.HasAnnotation(node.ObjectMeta, v1alpha1.RestoredTaintsAnnotation)
}

// HoldsMachine reports whether the NodeMaintenance holds its machine even if the Node has been deleted: it has cordoned that
// Node, and has been neither deleted nor given up.
func HoldsMachine(request *v1alpha1.NodeMaintenance) bool {
	drained := lo.FromPtr(meta.FindStatusCondition(request.Status.Conditions, v1alpha1.ConditionDrained))
	return request.DeletionTimestamp.IsZero() && !request.Status.DrainStartTime.IsZero() && request.Status.Phase != v1alpha1.MaintenanceCompleted &&
		(request.Status.Phase != v1alpha1.MaintenanceFailed || drained.Reason == v1alpha1.ReasonNodeGone)
}
