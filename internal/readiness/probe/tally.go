package probe

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const maxMessageBytes = 512

// Verdict is what a gate's probes have shown so far.
type Verdict struct {
	// Open lasts through failures that have not reached their threshold.
	Open bool
	// Failed means that a probe has reached its failure threshold.
	Failed bool
	// Problems lists what the last round found wanting.
	Problems string
}

// Tally applies a gate's thresholds to its rounds of probes.
type Tally struct {
	spec    v1alpha1.ReadinessGateSpec
	open    bool
	streaks []streak
}

// A streak is a run of equal outcomes. One counts only a period after the last
// that did, so that a threshold means the same however often the gate is probed.
type streak struct {
	passing bool
	length  int32
	counted time.Time
}

// NewTally starts from a gate that is open, or not.
func NewTally(spec v1alpha1.ReadinessGateSpec, open bool) *Tally {
	return &Tally{spec: spec, open: open, streaks: make([]streak, len(spec.Probes))}
}

// Period is the gate's.
func (t *Tally) Period() time.Duration {
	return time.Duration(t.spec.PeriodSeconds) * time.Second
}

// Add takes one result for each probe.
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
