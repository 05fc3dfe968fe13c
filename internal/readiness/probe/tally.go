package probe

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const maxMessageBytes = 512

// Verdict is the state of a gate after the rounds of probes so far.
type Verdict struct {
	// Open is true if the gate is open. An open gate stays open until a probe reaches its failure threshold.
	Open bool
	// Failed means that a probe has reached its failure threshold.
	Failed bool
	// Problems describes the probes that failed in the last round, or have yet to reach their success threshold.
	Problems string
}

// Tally counts the consecutive results of a gate's probes, and applies their success and failure thresholds.
type Tally struct {
	spec    v1alpha1.ReadinessGateSpec
	open    bool
	streaks []streak
}

// A streak counts a probe's consecutive successes or failures. A result extends it only if a full period has passed
// since the last counted result, so that a threshold takes the same time however often the gate is probed.
type streak struct {
	passing bool
	length  int32
	counted time.Time
}

// NewTally returns a Tally for a gate. open is the gate's initial state.
func NewTally(spec v1alpha1.ReadinessGateSpec, open bool) *Tally {
	return &Tally{spec: spec, open: open, streaks: make([]streak, len(spec.Probes))}
}

// Period returns the gate's periodSeconds as a duration.
func (t *Tally) Period() time.Duration {
	return time.Duration(t.spec.PeriodSeconds) * time.Second
}

// Add records one round of results, one for each probe in the order of the spec, and returns the gate's new state.
func (t *Tally) Add(results []error, now time.Time) (v Verdict) {
	var problems []string
	for i, err := range results {
		s, p := &t.streaks[i], t.spec.Probes[i]
		if s.length == 0 || s.passing != (err == nil) {
			*s = streak{passing: err == nil, length: 1, counted: now}
		} else if now.Sub(s.counted) >= t.Period() {
			s.length, s.counted = s.length+1, now
		}
		switch {
		case err != nil:
			problems = append(problems, err.Error())
			v.Failed = v.Failed || s.length >= p.FailureThreshold
		case !t.open && s.length < p.SuccessThreshold:
			problems = append(problems, fmt.Sprintf("probes[%d] passes, and has to %d times in a row", i, p.SuccessThreshold))
		}
	}
	t.open = len(problems) == 0 || t.open && !v.Failed
	v.Open, v.Problems = t.open, text.Truncate(text.OneLine(strings.Join(problems, "; ")), maxMessageBytes)
	return v
}
