package main

import (
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// Counts are tested here, and times are not.
func TestABurstCostsAtMostSevenWritesAClaimAndAHeartbeatNothing(t *testing.T) {
	s := settings{subject: string(testenv.Build(t, "test/bench/subject")), qps: 200, profile: "0"}
	r, err := trial(t.Context(), s, workload{claims: 150, heartbeats: 5}, slipway)
	expect.NoError(t, err)
	expect.Equal(t, "initialized claims", len(r.Finished), 150)
	expect.Equal(t, "faults", faultsOf(run{r}, slipway), [4]int{})
	expect.Equal(t, "reconciles for a heartbeat", r.Heartbeat, 0)
	if r.Writes < 5 || r.Writes > 7 {
		t.Errorf("a claim cost %.2f writes", r.Writes)
	}
}

func TestOneBadRunMissesTheTarget(t *testing.T) {
	took := func(ours float64, stalled int) run {
		return run{
			{Workload: burst, Subject: slipway, Total: ours, PeakMiB: 1, Stalled: stalled},
			{Workload: burst, Subject: karpenter, Total: 60, PeakMiB: 2},
		}
	}
	var table strings.Builder
	expect.Equal(t, "met", report(&table, []run{took(20, 0), took(31, 0), took(15, 0)}), false)
	expect.Contains(t, table.String(), "| 1,000 claims at once | 20.0 s | 60.0 s |  | 0.33 × Karpenter | ≤ 0.5 | 2 of 3 |")
	expect.Equal(t, "met by good runs", report(&table, []run{took(20, 0)}), true)
	expect.Equal(t, "met with a stalled claim", report(&table, []run{took(20, 1)}), false)
}
