package app

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

func (s *starter) printForecast(ctx context.Context, reader *explain.Reader, facts *explain.Facts) (err error) {
	var judged *v1alpha1.NodeMaintenance
	if s.dryRun == "server" {
		if judged, err = s.ask(ctx, facts.Node.Name); err != nil {
			return err
		}
	}
	if reader.GatherDrain(ctx, facts); ctx.Err() != nil {
		return ctx.Err()
	}
	forecast := explain.Foresee(facts, judged)
	return cmp.Or(show(s.App, forecast, (*page).forecast), exitCodeFor(len(forecast.Blockers), forecast.Unchecked))
}

// ask creates a NodeMaintenance with dryRun set, waits for the controller's result, and deletes the NodeMaintenance.
func (s *starter) ask(ctx context.Context, node string) (*v1alpha1.NodeMaintenance, error) {
	request := s.request(node)
	request.Spec.DryRun = true
	if err := s.cluster.Create(ctx, request); err != nil {
		return nil, needsSlipway(err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTime)
		defer cancel()
		if err := s.cluster.Delete(ctx, request); client.IgnoreNotFound(err) != nil {
			s.printError(fmt.Errorf("nodemaintenance %s, which changes nothing, is left behind: %w", request.Name, err))
		}
	}()
	// The controller's round of dry-run evictions may take half a minute.
	timedOut, err := poll(ctx, 4*answerTime, func(ctx context.Context) (bool, error) {
		err := s.cluster.Get(ctx, client.ObjectKeyFromObject(request), request)
		return explain.State(request).Reason != "", err
	})
	if timedOut {
		return nil, fmt.Errorf("no controller has judged the dry run: %s", cmp.Or(request.Status.LastError, "is slipway-controller running, with maintenance on?"))
	}
	return request, err
}

func (p *page) forecast(f explain.Forecast) {
	switch leaving := count(f.Pods, "pod") + " would leave"; {
	case f.CanFinish:
		p.say("", fmt.Sprintf("The drain of node/%s can finish: %s", f.Node, leaving), green)
	case len(f.Blockers) == 0:
		p.say("", fmt.Sprintf("Nothing was found that would stop the drain of node/%s", f.Node), yellow)
	default:
		p.say("", fmt.Sprintf("The drain of node/%s cannot finish now: %s", f.Node, count(len(f.Blockers), "blocker")), red)
	}
	p.blockers(f.Blockers)
	p.footer(f.Notes, f.Unchecked)
}
