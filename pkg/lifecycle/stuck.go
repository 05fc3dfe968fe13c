package lifecycle

import (
	"fmt"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
)

// stuckAfter is how long a launched claim may stay in one stage before it is
// reported, and how often the report is repeated so that it does not expire.
const stuckAfter = deadline.StuckAfter

// reportWait counts a claim that is on its way, and warns of one that waits too
// long, whether or not it will be replaced.
func (p *pass) reportWait() {
	var reached, awaited string
	switch conditions := p.conditions(); {
	case conditions.IsTrue(v1.ConditionTypeRegistered):
		reached, awaited = v1.ConditionTypeRegistered, v1.ConditionTypeInitialized
	case conditions.IsTrue(v1.ConditionTypeLaunched):
		reached, awaited = v1.ConditionTypeLaunched, v1.ConditionTypeRegistered
	default:
		p.metrics.Waiting(p.claim, v1.ConditionTypeLaunched, conditions.Get(v1.ConditionTypeLaunched).Reason, false)
		return
	}
	blocked, since := p.conditions().Get(awaited), p.since(reached, awaited)
	if blocked.IsTrue() {
		p.metrics.NotWaiting(p.claim.Name)
		return
	}
	stuck := p.overdue(since, stuckAfter)
	if p.metrics.Waiting(p.claim, awaited, blocked.Reason, stuck); !stuck {
		return
	}
	p.requeueAfter(stuckAfter)

	event := warning(p.saved, eventStuck, fmt.Sprintf("not %s after %s: %s", awaited, p.clock.Since(since).Truncate(time.Second), blocked.Message))
	event.DedupeValues, event.DedupeTimeout = append(event.DedupeValues, blocked.Reason), stuckAfter-time.Second
	p.recorder.Publish(event)
}
