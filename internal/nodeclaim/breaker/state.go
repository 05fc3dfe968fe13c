package breaker

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// threshold is the number of misses in a row that opens the breaker. The last of those NodeClaims is kept.
	threshold = 3
	// coolDown is how long a node is kept, and the least time between two trials.
	coolDown = time.Hour
)

// state is a breaker as it is stored, as JSON, on its NodePool. So its fields must keep their meaning. Its methods are
// pure functions. Times are in whole seconds, like those of conditions.
type state struct {
	// Config is the version of the NodePool and its NodeClass that the streak of misses is about.
	Config poolConfig `json:"config,omitzero"`
	// Blocker is what the streak's NodeClaims were stuck on. Since is when the first one missed its deadline.
	Blocker string    `json:"blocker,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Allowed lists the NodeClaims that may be deleted. Storing this before the deletion keeps a retry, or a restart,
	// from counting a NodeClaim twice.
	Allowed []types.UID `json:"allowed,omitempty"`
	// NextTrial is set while the breaker is open.
	NextTrial time.Time `json:"nextTrial,omitzero"`
	// Closed is when the breaker last closed. NodeClaims that registered earlier say nothing about the NodePool as it is now.
	Closed time.Time `json:"closed,omitzero"`
}

type poolConfig struct {
	Pool  int64 `json:"pool"`
	Class int64 `json:"class"`
}

// Miss describes a NodeClaim that has missed its initialization deadline.
type Miss struct {
	Claim           types.UID
	Blocker         string
	Registered, Due time.Time
}

// stateOf treats an annotation that cannot be parsed as a closed breaker. The fleet-wide limit still holds, and the next
// streak of misses opens the breaker again.
func stateOf(pool *v1.NodePool) state {
	var stored state
	if json.Unmarshal([]byte(pool.Annotations[v1alpha1.BreakerAnnotation]), &stored) != nil {
		return state{}
	}
	return stored
}

func (s state) String() string {
	return string(lo.Must(json.Marshal(s)))
}

func (s state) isZero() bool {
	return s.String() == state{}.String()
}

func (s state) isOpen() bool {
	return !s.NextTrial.IsZero()
}

// review ends the streak if the configuration has changed, or if a NodeClaim was initialized after the streak began.
func (s state) review(config poolConfig, initialized, now time.Time) state {
	if s.Since.IsZero() || (s.Config == config && initialized.Before(s.Since)) {
		return s
	}
	if s.isOpen() || s.Config != config {
		return state{Closed: now}
	}
	return state{Closed: s.Closed}
}

// afterMiss returns the state after a miss, and whether the NodeClaim may be deleted.
func (s state) afterMiss(m Miss, config poolConfig, now time.Time) (state, bool) {
	switch {
	case slices.Contains(s.Allowed, m.Claim):
		return s, true
	case s.isOpen():
		// The scheduler counts kept nodes as capacity that is on its way, so only a deletion brings a new node to try.
		if now.Before(s.NextTrial) || now.Before(m.Due.Add(coolDown)) {
			return s, false
		}
		s.Allowed, s.NextTrial = []types.UID{m.Claim}, now.Add(coolDown)
		return s, true
	case m.Registered.Before(s.Closed):
		return s, true
	case m.Blocker != s.Blocker:
		s = state{Config: config, Blocker: m.Blocker, Since: now, Closed: s.Closed}
	}
	if len(s.Allowed)+1 >= threshold {
		s.NextTrial = now.Add(coolDown)
		return s, false
	}
	s.Allowed = append(slices.Clone(s.Allowed), m.Claim)
	return s, true
}
