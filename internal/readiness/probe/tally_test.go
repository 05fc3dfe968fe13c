package probe

import (
	"errors"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestThresholds(t *testing.T) {
	// A character is a round, and a period has two. Results are + and -. A verdict is o for open, . for shut, and F for failed.
	for _, tc := range []struct {
		name              string
		successes         int32
		open              bool
		results, verdicts string
	}{
		{"one pass opens at once", 1, false, "--+", "..o"},
		{"two passes must be a period apart", 2, false, "+++", "..o"},
		{"a failure starts the count again", 2, false, "++-+++", ".....o"},
		{"an open gate bears failures up to its threshold", 1, true, "-----+", "ooooFo"},
		{"a pass forgives them", 1, true, "----+----", "ooooooooo"},
		{"a gate that is open already needs no run of passes", 2, true, "+-+", "ooo"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tally := NewTally(v1alpha1.ReadinessGateSpec{PeriodSeconds: 2, Probes: []v1alpha1.Probe{{SuccessThreshold: tc.successes, FailureThreshold: 3}}}, tc.open)
			var verdicts string
			for second, result := range tc.results {
				v := tally.Add([]error{lo.Ternary(result == '+', nil, errors.New("down"))}, time.Unix(int64(second), 0))
				verdicts += lo.If(v.Open, "o").ElseIf(v.Failed, "F").Else(".")
			}
			expect.Equal(t, "verdicts", verdicts, tc.verdicts)
		})
	}
}

func TestEveryProbeMustPassAndEachFailureIsListed(t *testing.T) {
	p := v1alpha1.Probe{SuccessThreshold: 1, FailureThreshold: 3}
	tally := NewTally(v1alpha1.ReadinessGateSpec{PeriodSeconds: 1, Probes: []v1alpha1.Probe{p, p, p}}, false)
	expect.Equal(t, "verdict", tally.Add([]error{errors.New("a"), nil, errors.New("b\nc")}, time.Now()), Verdict{Problems: "a; b c"})
}
