package maintenance

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	integritystatus "github.com/slipway-sh/slipway/internal/integrity/status"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// awaitsHold records on a drained Node that its files are about to change, and reports whether its scans still have to
// be paused. Changing files before the scans are paused would raise an alarm.
func (p *pass) awaitsHold(ctx context.Context) (bool, error) {
	node, _, err := p.editNode(ctx, p.node, func(n *corev1.Node, request *v1alpha1.NodeMaintenance) {
		if c := changesOn(n); c.UID == request.UID && !c.UpdatesFiles {
			c.UpdatesFiles = true
			c.store(n)
		}
	})
	if err != nil {
		return true, err
	}
	var record v1alpha1.NodeIntegrity
	if err := p.live().Get(ctx, client.ObjectKey{Name: node.Name}, &record); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return true, fmt.Errorf("reading nodeintegrity %s: %w", node.Name, err)
	}
	id := integritystatus.ReadUpdateState(node).Maintenance
	switch {
	case record.Spec.Hold != nil && record.Spec.Hold.Update == id:
		return false, nil
	case record.Spec.Upcoming != nil && record.Spec.Upcoming.Update == id:
		p.wait(v1alpha1.ReasonIntegrityScan, "the node is empty, and its files get a last scan, for at most 15 minutes")
	default:
		p.wait(v1alpha1.ReasonIntegrityScan, "the node is empty, and its last scan has not begun; if file integrity is off, delete nodeintegrity "+node.Name)
	}
	waited := p.now.Sub(meta.FindStatusCondition(p.request.Status.Conditions, v1alpha1.ConditionDrained).LastTransitionTime.Time)
	p.requeue = min(max(waited/10, time.Second), steadyInterval)
	return true, nil
}
