package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// unreadableInterval is how often a Node whose record cannot be read is reported again.
	unreadableInterval = 10 * time.Minute
	// straySurgeInterval is how often the whole cluster is searched for pods that a surge has left behind.
	straySurgeInterval = 10 * time.Minute
)

// ReconcileNode gives back a Node that is under maintenance although no NodeMaintenance holds it, for example because the
// request was removed by force. If the Node's record of what was changed cannot be read, it reports the Node instead.
// It also removes the conditions of a request that is gone. SetupWithManager calls it when it is needed.
func (r *NodeMaintenanceReconciler) ReconcileNode(ctx context.Context, name string) (reconcile.Result, error) {
	// The Node is read first. A request that has changed it was admitted before that, and so is in the list.
	node := &corev1.Node{}
	if err := r.live().Get(ctx, client.ObjectKey{Name: name}, node); err != nil || !node.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.releaseStrayReplacement(ctx, node); err != nil {
		return reconcile.Result{}, err
	}
	node, err := r.removeStrayConditions(ctx, node)
	if err != nil || !nodestate.Held(node) {
		return reconcile.Result{}, err
	}
	record := changesOn(node)
	if held, err := r.hasHolder(ctx, node, record); held || err != nil {
		return reconcile.Result{}, err
	}

	if err := r.endSurges(ctx, name); err != nil {
		return reconcile.Result{}, err
	}
	drainTainted := taint.Has(node, taint.WithKey(v1alpha1.DrainTaintKey))
	if record.UID == "" && (node.Spec.Unschedulable || drainTainted || metav1.HasAnnotation(node.ObjectMeta, repairOptOut)) {
		r.event(node, corev1.EventTypeWarning, "MaintenanceRecordLost", fmt.Sprintf(
			"No nodemaintenance holds node %s, and its annotation %s cannot be read, so it is unknown what to undo. %s",
			name, v1alpha1.MaintenanceAnnotation, undoByHand))
		return reconcile.Result{RequeueAfter: unreadableInterval}, nil
	}
	if record.wasEndedByHand(node) {
		record.Cordon, record.Taints = false, nil
	}
	// The Lease goes first, because nothing would lead back here once the Node has no record.
	if err := r.locker().Release(ctx, name); err != nil {
		return reconcile.Result{}, err
	}
	if err := (taint.Editor{Writer: r.Client, Ledger: &r.ledger}).EditOnce(ctx, node, record.undo); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	r.event(node, corev1.EventTypeNormal, "UncordonNode", fmt.Sprintf("Node %s is given back, since no nodemaintenance holds it any more", name))
	return reconcile.Result{}, nil
}

// hasHolder asks the API server whether a request holds the Node. It lists them all only if the one in the record does not.
func (r *NodeMaintenanceReconciler) hasHolder(ctx context.Context, node *corev1.Node, record changes) (bool, error) {
	holds := func(request *v1alpha1.NodeMaintenance) bool {
		// A request that has only lost its finalizer, as in a "kubectl replace", is admitted again.
		return progress.Holds(request) && request.Status.NodeUID == string(node.UID) || request.UID == record.UID && !progress.IsOver(request)
	}
	if recorded := (&v1alpha1.NodeMaintenance{}); r.live().Get(ctx, client.ObjectKey{Name: record.Request}, recorded) == nil && holds(recorded) {
		return true, nil
	}
	requests, err := listRequests(ctx, r.live())
	if err != nil {
		return false, fmt.Errorf("looking for the request that holds node %s: %w", node.Name, err)
	}
	return slices.ContainsFunc(requests, holds), nil
}

// removeStrayConditions can go by the cache, since a request sets its conditions again.
func (r *NodeMaintenanceReconciler) removeStrayConditions(ctx context.Context, node *corev1.Node) (*corev1.Node, error) {
	if !hasOurConditions(node) {
		return node, nil
	}
	requests, err := r.cachedRequestsFor(ctx, node.Name)
	if err != nil || slices.ContainsFunc(requests, progress.Holds) || slices.ContainsFunc(requests, waits) {
		return node, err
	}
	return r.setNodeConditions(ctx, node, "", nil)
}

// endStraySurges gives back each released pod on a Node that stays, and that no request drains. The pods are read first, as in ReconcileNode.
func (r *NodeMaintenanceReconciler) endStraySurges(ctx context.Context) error {
	pods, err := drain.ReleasedPods(ctx, r.live(), "")
	if len(pods) == 0 {
		return err
	}
	var requests v1alpha1.NodeMaintenanceList
	if err := r.live().List(ctx, &requests); err != nil {
		return fmt.Errorf("looking for the requests of released pods: %w", err)
	}
	held := lo.KeyBy(lo.Filter(lo.ToSlicePtr(requests.Items), func(request *v1alpha1.NodeMaintenance, _ int) bool { return progress.Holds(request) }), nodeName)
	for _, pod := range pods {
		var node corev1.Node
		if held[pod.Spec.NodeName] == nil && r.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node) == nil && node.DeletionTimestamp.IsZero() {
			err = errors.Join(err, drain.EndSurge(ctx, r.Client, pod))
		}
	}
	return err
}

const undoByHand = "When the work is done, uncordon it, remove the taint " + v1alpha1.DrainTaintKey + " and that annotation, and check its opt-outs: " +
	karpenterOptOut + ", " + repairOptOut + ", " + autoscalerOptOut + " and " + remediationOptOut
