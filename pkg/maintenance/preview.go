package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// preview does a dry run: it reports what would block the request if it started now. It writes only the request's
// status.
func (p *pass) preview(ctx context.Context) error {
	v, err := p.checkCachedAdmission(ctx)
	if err != nil {
		return err
	}
	p.request.Status.BlockingPods, p.request.Status.Obstacles = nil, nil
	unmet, err := p.checkPreconditions(ctx)
	if err != nil {
		return err
	}
	withLocalVolumes := p.request.Status.BlockingPods
	leaseErr := p.locker().Check(ctx, nodeName(p.request), p.now)
	if leaseErr != nil && !isLeaseTaken(leaseErr) {
		return leaseErr
	}
	var fleet corev1.NodeList
	if err := p.List(ctx, &fleet, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	nodes := lo.ToSlicePtr(fleet.Items)
	settings, settingsErr := p.readSettings(ctx, lo.FindOrElse(nodes, &corev1.Node{}, func(n *corev1.Node) bool { return n.Name == nodeName(p.request) }))
	pods, err := drain.PodsOn(ctx, p.live(), nodeName(p.request))
	if err := cmp.Or(settingsErr, err); err != nil {
		return err
	}
	p.plan = drain.Plan{Pods: pods, Settings: settings, Now: p.now}
	round := p.newRound()
	round.DryRun = true
	outcome := round.Run(ctx)
	if outcome.Unanswered {
		p.wait(v1alpha1.ReasonDryRunPending, "the trial evictions have not all been answered")
		p.requeue = time.Second
		return nil
	}
	leaving := p.plan.Leaving()
	outlook := p.lookAhead(ctx, nodes, leaving)
	p.list(leaving, outlook.Amend(append(withLocalVolumes, outcome.Blockers...)))
	status := &p.request.Status
	status.TotalPods, status.EvictionPods, status.DrainProgress, status.Warnings = len(p.plan.Pods), len(leaving), 0, outlook.Warnings
	p.showHold(v.hold)
	p.requeue = steadyInterval

	obstacles := lo.Compact([]string{v.message, lo.Ternary(unmet.reason == v1alpha1.ReasonLocalVolume, "", unmet.message)})
	if leaseErr != nil {
		obstacles = append(obstacles, leaseErr.Error())
	}
	status.Obstacles = slices.Clone(obstacles)
	// A NodeSet lets its pods go by itself, once the Node is cordoned.
	shielded, staying := lo.FilterReject(status.BlockingPods, func(b v1alpha1.BlockingPod, _ int) bool { return b.Reason == v1alpha1.ReasonSlurmDrain })
	if status.BlockingPods = staying; len(staying) > 0 {
		obstacles = append(obstacles, describeBlockers(staying))
	}
	if outlook.Err != nil {
		status.LastError = "not every pod's workload could be checked: " + text.Truncate(outlook.Err.Error(), maxMessageBytes)
	}
	message := fmt.Sprintf("nothing would hold the drain up now; pods that would leave: %d", len(leaving)) +
		lo.Ternary(len(shielded) > 0, fmt.Sprintf(", %d of them after their Slurm jobs", len(shielded)), "")
	p.wait(lo.Ternary(len(obstacles) > 0, v1alpha1.ReasonDryRunBlocked, v1alpha1.ReasonDryRunClear),
		cmp.Or(strings.Join(obstacles, ". Also, "), message+describeWarnings(status.Warnings)))
	return nil
}

func (p *pass) lookAhead(ctx context.Context, nodes []*corev1.Node, leaving []*corev1.Pod) drain.Outlook {
	budgets, listErr := drain.BudgetsOf(ctx, p.live(), leaving)
	outlook := p.plan.LookAhead(ctx, p.live(), nodes, budgets)
	outlook.Err = cmp.Or(outlook.Err, listErr)
	return outlook
}
