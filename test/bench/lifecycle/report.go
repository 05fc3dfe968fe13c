package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/samber/lo"
)

const (
	oneClaim, staged, burst, clearBurst, slowCloud, largeBurst, trimmedBurst = "one", "staged", "burst", "clear", "slow", "large", "trimmed"

	burstClaims, largeClaims = 1000, 10000
)

func workloads() []workload {
	all := []string{slipway, karpenter, noController}
	return []workload{
		{name: oneClaim, subjects: all, claims: 15, inTurn: true, spacing: 200 * time.Millisecond, heartbeats: 20},
		// At this spacing no two claims have a stage at the same time.
		{name: staged, subjects: all[:2], claims: 20, spacing: 900 * time.Millisecond, stageGap: 1200 * time.Millisecond},
		// A shared machine's speed drifts, so Slipway's burst runs between the two that it is compared with.
		{name: burst, subjects: []string{noController, karpenter, slipway}, claims: burstClaims},
		{name: trimmedBurst, subjects: all[:1], claims: burstClaims, trimmed: true},
		{name: largeBurst, subjects: all[:1], claims: largeClaims},
		{name: clearBurst, subjects: all[:1], claims: burstClaims, clear: true},
		{name: slowCloud, subjects: all[:2], claims: 300, createTime: 5 * time.Second},
	}
}

// A run has one result for each workload and subject.
type run []result

func (r run) find(workload, subject string) (result, bool) {
	return lo.Find(r, func(r result) bool { return r.Workload == workload && r.Subject == subject })
}

// A row is one figure, and its target if it has one.
type row struct {
	title, workload, format string
	figure                  func(result) float64
	// The target is a ratio of at most limit to the figure of this subject on that workload. With no subject, limit is the figure's own.
	subject, onWorkload string
	limit               float64
	hasTarget           bool
}

func (r row) atMost(limit float64) row {
	r.limit, r.hasTarget = limit, true
	return r
}

func (r row) times(subject, workload string) row {
	r.subject, r.onWorkload = subject, workload
	return r
}

func rows() []row {
	of := func(title, workload, format string, figure func(result) float64) row {
		return row{title: title, workload: workload, format: format, figure: figure}
	}
	total, writes := func(r result) float64 { return r.Total }, func(r result) float64 { return r.Writes }
	peak := func(r result) float64 { return r.PeakMiB }
	return []row{
		of("One claim, instant cloud and kubelet", oneClaim, "%.0f ms", func(r result) float64 { return 1000 * r.Claim }).atMost(2).times(noController, oneClaim),
		of("… writes", oneClaim, "%.1f", writes).atMost(7),
		of("A stage, when they are 1.2 s apart", staged, "%.1f ms", func(r result) float64 { return 1000 * r.Stage }).atMost(1).times(karpenter, staged),
		of("… writes a claim", staged, "%.1f", writes).atMost(7),
		of("1,000 claims at once", burst, "%.1f s", total).atMost(0.5).times(karpenter, burst),
		of("… the median claim", burst, "%.1f s", func(r result) float64 { return r.Claim }),
		of("… writes a claim, conflicts included", burst, "%.2f", writes).atMost(7),
		of("… the same with no startup taint", clearBurst, "%.2f", writes).atMost(7),
		of("… peak memory", burst, "%.0f MiB", peak).atMost(0.7).times(karpenter, burst),
		of("… the same with `CacheOptions`", trimmedBurst, "%.0f MiB", peak).atMost(0.7).times(karpenter, burst),
		of("… the controller's CPU time", burst, "%.1f s", func(r result) float64 { return r.CPU }),
		of("… the API server's CPU time", burst, "%.1f s", func(r result) float64 { return r.ServerCPU }),
		of("300 claims, `Create` takes 5 s", slowCloud, "%.1f s", total).atMost(1).times(karpenter, slowCloud),
		of("Reconciles for a heartbeat", oneClaim, "%.2g", func(r result) float64 { return r.Heartbeat }).atMost(0),
		of("10,000 claims at once, time a claim", largeBurst, "%.1f ms", func(r result) float64 {
			return 1000 * r.Total / float64(len(r.Finished))
		}).atMost(1.25).times(slipway, burst),
	}
}

// judged returns what the target applies to, in each run that has it.
func (r row) judged(runs []run) []float64 {
	return lo.FilterMap(runs, func(one run, _ int) (float64, bool) {
		own, ran := one.find(r.workload, slipway)
		other, compared := one.find(r.onWorkload, r.subject)
		if r.subject == "" {
			return r.figure(own), ran
		}
		return r.figure(own) / r.figure(other), ran && compared
	})
}

func (r row) cell(runs []run, subject string) string {
	figures := lo.FilterMap(runs, func(one run, _ int) (float64, bool) {
		found, ran := one.find(r.workload, subject)
		return r.figure(found), ran
	})
	// The floor has no process to measure.
	if len(figures) == 0 || subject == noController && median(figures) == 0 {
		return ""
	}
	return fmt.Sprintf(r.format, median(figures))
}

// report prints a Markdown table of medians, and returns whether every run met every target.
func report(out io.Writer, runs []run) (met bool) {
	met = true
	line := func(cells ...string) { fmt.Fprintln(out, "|", strings.Join(cells, " | "), "|") }
	line("Work", slipway, karpenter, noController, "Ratio", "Target", "Met")
	fmt.Fprintln(out, "|---|--:|--:|--:|---|---|---|")
	for _, r := range rows() {
		var ratio, target, verdict string
		if judged := r.judged(runs); r.hasTarget && len(judged) > 0 {
			passes := lo.CountBy(judged, func(figure float64) bool { return figure <= r.limit })
			target, verdict, met = fmt.Sprint("≤ ", r.limit), fmt.Sprint(passes, " of ", len(judged)), met && passes == len(judged)
			if base, compared := map[string]string{slipway: "that at 1,000", karpenter: "Karpenter", noController: "the floor"}[r.subject]; compared {
				ratio = fmt.Sprintf("%.2f × %s", median(judged), base)
			}
		}
		if r.cell(runs, slipway) != "" {
			line(r.title, r.cell(runs, slipway), r.cell(runs, karpenter), r.cell(runs, noController), ratio, target, verdict)
		}
	}
	faultless := lo.CountBy(runs, func(one run) bool { return faultsOf(one, slipway) == [4]int{} })
	cell := func(subject string) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(faultsOf(lo.Flatten(runs), subject)), "[]"), " ", ", ")
	}
	line("Taints put back, conditions reverted, duplicates, stalls; all runs", cell(slipway), cell(karpenter), "", "", "0", fmt.Sprint(faultless, " of ", len(runs)))
	return met && faultless == len(runs)
}

func faultsOf(results run, subject string) (counts [4]int) {
	for _, r := range results {
		if r.Subject == subject {
			counts = [4]int{counts[0] + r.PutBack, counts[1] + r.Reverted, counts[2] + r.Duplicates, counts[3] + r.Stalled}
		}
	}
	return counts
}
