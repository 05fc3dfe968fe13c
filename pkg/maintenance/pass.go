package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A pass holds the state of one reconcile of a NodeMaintenance.
type pass struct {
	*NodeMaintenanceReconciler
	// saved is the request as the API server last returned it. request is the copy that the steps edit.
	saved, request *v1alpha1.NodeMaintenance
	// node is set by findNode.
	node *corev1.Node
	now  time.Time
	// leaseErr is a Lease error that did not stop this reconcile.
	leaseErr error

	// effects record events and metrics. They run after the next successful save.
	effects []func()
	requeue time.Duration
}

// A step is one stage of a reconcile. It reports whether the next step may run.
type step func(context.Context) (done bool, err error)

// holds reports whether the request has been admitted, and has not yet returned its Node to service.
func holds(request *v1alpha1.NodeMaintenance) bool {
	return controllerutil.ContainsFinalizer(request, v1alpha1.MaintenanceFinalizer) &&
		meta.IsStatusConditionTrue(request.Status.Conditions, v1alpha1.ConditionAdmitted)
}

// over reports whether the request is deleted or failed, so that it only remains to return the Node to service.
func over(request *v1alpha1.NodeMaintenance) bool {
	return !request.DeletionTimestamp.IsZero() || request.Status.Phase == v1alpha1.MaintenanceFailed
}

func (p *pass) run(ctx context.Context) error {
	switch {
	case over(p.request):
	case p.request.Spec.DryRun:
		return p.take(ctx, p.preview)
	default:
		// Save a failure before restoring the Node. Otherwise a restarted controller would cordon the Node again.
		if err := p.take(ctx, p.admit, p.findNode, p.holdLease, p.checkDeadline, p.warnOfExpiry, p.cordon, p.drain); err != nil || !over(p.saved) {
			return err
		}
	}
	if p.requeue = 0; !controllerutil.ContainsFinalizer(p.saved, v1alpha1.MaintenanceFinalizer) {
		return nil
	}
	return p.take(ctx, p.restoreNode, p.releaseLease, p.dropFinalizer)
}

// take runs the steps until one has to wait or fails, and then saves the status.
func (p *pass) take(ctx context.Context, steps ...step) (err error) {
	for _, next := range steps {
		var done bool
		if done, err = next(ctx); err != nil || !done {
			break
		}
	}
	switch {
	case apierrors.IsConflict(err):
		return err
	case err != nil && p.request.Status.Phase != v1alpha1.MaintenanceFailed:
		p.request.Status.LastError = text.Truncate(err.Error(), maxMessageBytes)
	}
	return cmp.Or(err, client.IgnoreNotFound(p.save(ctx)))
}

// readNode returns the Node that the request was admitted for, or nil if that Node is gone, replaced or being deleted.
// It bypasses the cache, which may not show this controller's last write to the Node.
func (p *pass) readNode(ctx context.Context) (*corev1.Node, error) {
	node := &corev1.Node{}
	switch err := p.live().Get(ctx, client.ObjectKey{Name: p.request.Spec.NodeName}, node); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading node %s: %w", p.request.Spec.NodeName, err)
	case string(node.UID) != p.request.Status.NodeUID || !node.DeletionTimestamp.IsZero():
		return nil, nil
	}
	return node, nil
}

func (p *pass) findNode(ctx context.Context) (_ bool, err error) {
	if p.node, err = p.readNode(ctx); err == nil && p.node == nil {
		p.fail(v1alpha1.ReasonNodeGone, fmt.Sprintf("node %s was deleted; a Node that takes its name needs a new request", p.request.Spec.NodeName))
	}
	return p.node != nil, err
}
