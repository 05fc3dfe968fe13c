package maintenance

import (
	"context"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// checkPreconditions finds what would keep the request's action or tasks from working, before any pod is evicted for them. A
// missing Node is left to the admission to report.
func (p *pass) checkPreconditions(ctx context.Context) (delay, error) {
	spec, node := p.request.Spec, &corev1.Node{}
	if spec.Tasks == (v1alpha1.MaintenanceTasks{}) && spec.Repair == nil && (spec.Action == "" || spec.Action == v1alpha1.ActionHold) {
		return delay{}, nil
	}
	if err := p.live().Get(ctx, client.ObjectKey{Name: spec.NodeName}, node); err != nil || changesOn(node).UID == p.request.UID {
		return delay{}, client.IgnoreNotFound(err)
	}
	return firstDelay(ctx,
		p.checkFault(node), p.checkLocalData(node),
		func(ctx context.Context) (delay, error) { return p.checkReboot(ctx, node) },
		func(ctx context.Context) (delay, error) { return p.checkReplacement(ctx, node) },
		p.checkTasks,
	)
}

// unmetPrecondition returns the admission of a request that has last waited for a precondition. Such a request takes no share
// of the budget from those behind it.
func unmetPrecondition(request *v1alpha1.NodeMaintenance) (_ admission, unmet bool) {
	said := lo.FromPtr(meta.FindStatusCondition(request.Status.Conditions, v1alpha1.ConditionAdmitted))
	return admission{reason: said.Reason, message: said.Message}, slices.Contains([]string{
		v1alpha1.ReasonRebooterUnavailable, v1alpha1.ReasonTemplateNotFound, v1alpha1.ReasonLocalVolume, v1alpha1.ReasonPoolAtLimit, v1alpha1.ReasonFaultPassed,
	}, said.Reason)
}

func waitsForPrecondition(request *v1alpha1.NodeMaintenance) bool {
	_, unmet := unmetPrecondition(request)
	return unmet
}
