package agent

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/slipway-sh/slipway/internal/readiness/probe"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// requestInterval replaces pollInterval for a gate with HTTP or gRPC probes, which cost the daemon more work.
const requestInterval = 250 * time.Millisecond

// A runner probes one generation of one gate in the background, during one boot of the node.
type runner struct {
	generation int64
	boot       string
	stop       context.CancelFunc
	// verdict is the latest result. It is nil until the first round of probes has ended.
	verdict atomic.Pointer[probe.Verdict]
	// rewording rate-limits the writes that change only the condition's message.
	rewording *rate.Limiter
}

// startRunner starts probing the gate in a goroutine. It calls changed whenever the result changes.
func startRunner(ctx context.Context, target *probe.Target, g *v1alpha1.ReadinessGate, boot string, open bool, changed func()) *runner {
	ctx, stop := context.WithCancel(ctx)
	r := &runner{generation: g.Generation, boot: boot, stop: stop, rewording: rate.NewLimiter(rate.Every(rewordInterval), 5)}
	go r.run(ctx, target, g.Spec, probe.NewTally(g.Spec, open), changed)
	return r
}

func (r *runner) run(ctx context.Context, target *probe.Target, spec v1alpha1.ReadinessGateSpec, tally *probe.Tally, changed func()) {
	whileShut := pollInterval
	if slices.ContainsFunc(spec.Probes, func(p v1alpha1.Probe) bool { return p.HTTP != nil || p.GRPC != nil }) {
		whileShut = requestInterval
	}
	for {
		verdict := tally.Add(round(ctx, target, spec.Probes), time.Now())
		if last := r.verdict.Swap(&verdict); last == nil || *last != verdict {
			changed()
		}
		wait := whileShut
		if verdict.Open && spec.Mode != v1alpha1.GateContinuous {
			return
		} else if verdict.Open {
			// Keep to the period after a failure too. Probing faster could catch a rare success, which would reset the
			// count of failures.
			wait = tally.Period()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func round(ctx context.Context, target *probe.Target, probes []v1alpha1.Probe) []error {
	results := make([]error, len(probes))
	var running sync.WaitGroup
	for i, p := range probes {
		running.Go(func() { results[i] = target.Run(ctx, p) })
	}
	running.Wait()
	return results
}
