package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/lineup"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// maxForecasts is how many Nodes that cannot drain now one reconcile looks at.
	maxForecasts = 20
	// maxLater is how many Nodes that would drain later are looked at, before the first of them is taken.
	maxLater = 50
)

// A starter chooses the Nodes that begin in one reconcile.
type starter struct {
	*pass
	census *census.Census
	// places is how many more Nodes may begin, and looks how many more may be found unable to drain now.
	places, looks int
	// begun has the Nodes that need no further request.
	begun map[string]bool
}

// startNodes creates requests for the Nodes that can drain now, and then for those that can later. It returns the Nodes that are
// due and have no request.
func (p *pass) startNodes(ctx context.Context) (waiting []lineup.Entry, err error) {
	s := p.newStarter()
	waiting = lo.Reject(p.order, func(e lineup.Entry, _ int) bool { return s.begun[e.Node.Name] || p.hasFailed(e.Node.Name) })
	var later []*corev1.Node
	for _, entry := range waiting {
		if err != nil || s.places <= 0 || s.looks == 0 || len(later) == maxLater {
			break
		}
		var prospect lineup.Prospect
		if prospect, err = s.try(ctx, entry); prospect == lineup.DrainsLater {
			later = append(later, entry.Node)
		}
	}
	if s.looks == 0 && s.places > 0 && len(later) < maxLater {
		later, p.requeue = nil, soon
	}
	for _, node := range later {
		if err == nil && s.places > 0 && s.census.Refuse(node).Reason == "" {
			err = s.start(ctx, node)
		}
	}
	return lo.FilterMap(waiting, func(e lineup.Entry, _ int) (lineup.Entry, bool) {
		return lineup.Entry{Node: e.Node, Wait: s.waitOf(e)}, !s.begun[e.Node.Name]
	}), err
}

func (p *pass) newStarter() *starter {
	s := &starter{
		pass: p, census: p.takeCensus(),
		places: int(max(p.Rollout.Spec.MaxConcurrent, 1)), looks: maxForecasts, begun: map[string]bool{},
	}
	for _, request := range p.own {
		s.begun[request.Spec.NodeName] = true
		// A stalled request keeps its place in the budget. Whether the rollout goes on beside it is up to spec.maxFailures.
		if hasBegun(request) && !progress.IsStalled(request) || isPending(request) {
			s.places--
		}
		if entry, due := p.entries[request.Spec.NodeName]; due && isPending(request) {
			s.census.Take(entry.Node)
		}
	}
	if p.stop().Reason != "" {
		s.places = 0
	}
	return s
}

func (p *pass) takeCensus() *census.Census {
	return census.NewFleet(p.Nodes).Census(census.Limits(p.Budget), p.Policies, slices.Concat(p.own, p.others), nil)
}

func isPending(request *v1alpha1.NodeMaintenance) bool {
	return !hasBegun(request) && !progress.IsOver(request)
}

// try starts the Node if it can drain now.
func (s *starter) try(ctx context.Context, entry lineup.Entry) (lineup.Prospect, error) {
	if entry.Reason != "" || s.census.Refuse(entry.Node).Reason != "" {
		return lineup.BlocksForGood, nil
	}
	if known := s.forecasts.byNode[entry.Node.Name]; s.Now.Before(known.expiry) {
		return known.Prospect, nil
	}
	forecast, err := s.Forecast(ctx, s.live(), entry.Node)
	life := forecastLife
	switch {
	case err != nil:
		forecast = lineup.Forecast{Prospect: lineup.BlocksForGood, Cause: "its drain cannot be forecast: " + err.Error()}
	case forecast.Prospect == lineup.DrainsNow:
		return forecast.Prospect, s.start(ctx, entry.Node)
	case forecast.Prospect == lineup.BlocksForGood:
		life = max(life, time.Duration(len(s.order))*time.Second)
	}
	s.looks--
	s.forecasts.remember(entry.Node.Name, forecast, s.Now.Add(life))
	return forecast.Prospect, nil
}

// start reads the Node again, because the cache may not show that it has just been done.
func (s *starter) start(ctx context.Context, cached *corev1.Node) error {
	node := &corev1.Node{}
	if err := s.live().Get(ctx, client.ObjectKeyFromObject(cached), node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if entry, due := s.Entry(node); !due || entry.Reason != "" {
		return nil
	}
	request := lineup.NewRequest(s.Rollout, node.Name)
	if err := s.Client.Create(ctx, request); err != nil {
		return fmt.Errorf("creating nodemaintenance %s: %w", request.Name, err)
	}
	s.own, s.Rollout.Status.Requests = append(s.own, request), append(s.Rollout.Status.Requests, recordOf(request, ""))
	s.begun[node.Name] = true
	s.places--
	s.census.Take(cached)
	delete(s.forecasts.byNode, node.Name)
	return nil
}

func (s *starter) waitOf(entry lineup.Entry) lineup.Wait {
	if known := s.forecasts.byNode[entry.Node.Name]; entry.Reason == "" && known.Prospect == lineup.BlocksForGood {
		return lineup.Wait{Reason: v1alpha1.ReasonWouldBlock, Message: known.Cause}
	}
	if wait := cmp.Or(entry.Wait, s.stop()); wait.Reason != "" {
		return wait
	}
	if refusal := s.census.Refuse(entry.Node); s.places > 0 && refusal.Reason != "" {
		return lineup.Wait{Reason: refusal.Reason, Message: refusal.Message}
	}
	return lineup.Wait{Reason: v1alpha1.ReasonQueued, Message: "other nodes come first"}
}
