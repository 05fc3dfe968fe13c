package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const maxShownNodes = 50

// states returns the states of a Node, the most pressing first.
func states() []string {
	return []string{v1alpha1.RepairNeedsPerson, v1alpha1.RepairRepairing, v1alpha1.RepairWouldRepair, v1alpha1.RepairStorm, v1alpha1.RepairLeftAlone, v1alpha1.RepairWatching}
}

func (p *pass) saveStatus(ctx context.Context, w *policyState) error {
	edited := w.DeepCopy()
	shown := lo.MapToSlice(w.nodeStatuses, func(_ string, node v1alpha1.RepairNode) v1alpha1.RepairNode {
		node.Message = text.Truncate(node.Message, maxMessageBytes)
		return node
	})
	slices.SortFunc(shown, func(a, b v1alpha1.RepairNode) int {
		return cmp.Or(slices.Index(states(), a.State)-slices.Index(states(), b.State), cmp.Compare(a.Name, b.Name))
	})
	status := &edited.Status
	status.Selected, status.Unhealthy, status.Nodes = int32(len(w.selected)), int32(len(w.unhealthy)), lo.Slice(shown, 0, maxShownNodes)
	meta.SetStatusCondition(&status.Conditions, w.storm)
	if equality.Semantic.DeepEqual(*status, w.Status) {
		return nil
	}
	// Use Update, because a patch would omit counts that are zero.
	if err := p.Status().Update(ctx, edited); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("saving the status of repairpolicy %s: %w", w.Name, err))
	}
	if w.inStorm() && !meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionStorm) {
		p.event(edited, corev1.EventTypeWarning, v1alpha1.ConditionStorm, w.storm.Message)
	}
	return nil
}
