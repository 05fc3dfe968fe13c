package maintenance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/lease"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// preview does a dry run: it reports what would block the request if it started now. It writes only the request's
// status.
func (p *pass) preview(ctx context.Context) (bool, error) {
	v, err := p.checkAdmission(ctx, p.Client)
	if err != nil {
		return false, err
	}
	all, err := drain.PodsOn(ctx, p.live(), nodeName(p.request))
	if err != nil {
		return false, err
	}
	leaseErr := p.locker().Check(ctx, nodeName(p.request), p.now)
	if _, taken := errors.AsType[*lease.TakenError](leaseErr); leaseErr != nil && !taken {
		return false, leaseErr
	}
	status, leaving := &p.request.Status, p.leaving(all)
	status.TotalPods, status.EvictionPods = len(all), len(leaving)
	shielded, bare := lo.FilterReject(leaving, func(pod *corev1.Pod, _ int) bool { return drain.Shielded(pod) })
	p.list(leaving, p.round(ctx, bare, drain.Round{DryRun: true}).Blockers)
	status.DrainProgress, p.requeue = 0, steadyInterval

	var obstacles []string
	if v.reason != "" {
		obstacles = append(obstacles, v.message)
	}
	if leaseErr != nil {
		obstacles = append(obstacles, leaseErr.Error())
	}
	if len(status.BlockingPods) > 0 {
		obstacles = append(obstacles, describeBlockers(status.BlockingPods))
	}
	if len(obstacles) > 0 {
		p.wait(v1alpha1.ReasonDryRunBlocked, strings.Join(obstacles, ". Also, "))
	} else {
		p.wait(v1alpha1.ReasonDryRunClear, fmt.Sprintf("nothing would hold the drain up now; pods that would leave: %d", len(leaving))+
			lo.Ternary(len(shielded) > 0, fmt.Sprintf(", %d of them after their Slurm jobs", len(shielded)), ""))
	}
	return true, nil
}
