package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/test/bench/shape"
)

const (
	slipway, karpenter, noController = "Slipway", "Karpenter", "Floor"

	// stallAfter is how long a claim may take before it counts as stalled.
	stallAfter = 10 * time.Minute
	// quiet is longer than any delay that a controller puts between a claim's passes.
	quiet = 3 * time.Second
)

// A workload is some claims, and how the world treats them.
type workload struct {
	name     string
	subjects []string
	claims   int
	// spacing is the time from one claim to the next, and inTurn has each wait for the last. With neither they come at once.
	spacing time.Duration
	inTurn  bool
	// createTime is how long the cloud takes, and stageGap how long the kubelet and the daemon each do.
	createTime, stageGap time.Duration
	// clear means that Nodes join without a startup taint.
	clear bool
	// trimmed gives the manager lifecycle.CacheOptions.
	trimmed    bool
	heartbeats int
}

// A result is one subject's trial of one workload, on a cluster of its own. Times are in seconds.
type result struct {
	Workload, Subject string
	QPS               float64
	// Total lasts until the last claim is Initialized. Claim and Stage are medians.
	Total, Claim, Stage float64
	// Finished has when each claim was Initialized, in order.
	Finished []float64
	// Writes are a claim's, and Heartbeat is the reconciles that one causes.
	Writes, Heartbeat, PeakMiB, CPU, ServerCPU float64
	PutBack, Reverted, Duplicates, Stalled     int
}

func trial(ctx context.Context, s settings, load workload, subject string) (result, error) {
	dir, err := os.MkdirTemp("", "slipway-bench-")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(dir)
	w := &world{workload: load}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	if err = w.start(dir); w.ControlPlane != nil {
		defer w.Stop()
	}
	defer w.fail(nil)
	if err != nil {
		return result{}, err
	}

	var r result
	if subject == noController {
		f, err := newFloor(w, s.qps)
		if err != nil {
			return result{}, err
		}
		w.warmUp(f.bringUp)
		r = w.play(f.bringUp)
		r.Writes = float64(f.writes.Load()) / float64(w.claims+warmUps)
	} else {
		c, err := w.startController(s, subject, dir)
		if err != nil {
			return result{}, err
		}
		defer c.Kill()
		r = w.measure(c)
	}
	r.Workload, r.Subject, r.QPS = load.name, subject, s.qps
	r.PutBack, r.Reverted, r.Duplicates = int(w.faults.putBack.Load()), int(w.faults.reverted.Load()), int(w.faults.duplicates.Load())
	return r, context.Cause(w.ctx)
}

func (w *world) measure(c *controller) result {
	leave := func(*machine) {}
	w.warmUp(leave)
	before := c.usage(w)
	r := w.play(leave)
	w.pause(quiet)
	after := c.usage(w)
	r.Writes, r.PeakMiB, r.CPU, r.ServerCPU = (after.writes-before.writes)/float64(w.claims), after.peakMiB, after.cpu-before.cpu, after.serverCPU-before.serverCPU
	for beat := range w.heartbeats {
		w.check(w.kube.Status().Patch(w.ctx, shape.Node(claimName(0)), client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil,
			`{"status": {"conditions": [{"type": %q, "lastHeartbeatTime": %q}]}}`, corev1.NodeReady, time.Unix(int64(beat), 0).UTC().Format(time.RFC3339)))))
		w.pause(50 * time.Millisecond)
	}
	if w.heartbeats > 0 {
		r.Heartbeat = (c.usage(w).reconciles - after.reconciles) / float64(w.heartbeats)
	}
	return r
}

// warmUps is how many claims go first, so that caches have synced and the server has compiled its rules.
const warmUps = 3

func (w *world) warmUp(drive func(*machine)) {
	limit := time.AfterFunc(time.Minute, func() { w.fail(errors.New("the first claims were not initialized within a minute")) })
	defer limit.Stop()
	for _, m := range lo.Times(warmUps, func(i int) *machine {
		m := w.create(fmt.Sprint("warm-up-", i))
		go drive(m)
		return m
	}) {
		w.await(&m.initialized)
	}
	w.pause(quiet)
}

func claimName(i int) string {
	return fmt.Sprintf("claim-%05d", i)
}

// play creates the claims, gives each to drive, and waits for them.
func (w *world) play(drive func(*machine)) (r result) {
	patience, cancel := context.WithTimeout(w.ctx, stallAfter)
	defer cancel()
	finishes := func(m *machine) bool {
		select {
		case <-m.initialized.done():
		case <-patience.Done():
		}
		return m.initialized.came()
	}
	var creating errgroup.Group
	creating.SetLimit(creators)
	start := time.Now()
	for i := range w.claims {
		creating.Go(func() error {
			go drive(w.create(claimName(i)))
			return nil
		})
		if w.inTurn {
			finishes(w.machine(claimName(i)))
		}
		w.pause(w.spacing)
	}
	_ = creating.Wait()

	var claims, stages []float64
	for i := range w.claims {
		m := w.machine(claimName(i))
		if !finishes(m) {
			r.Stalled++
			continue
		}
		r.Finished = append(r.Finished, m.initialized.at.Sub(start).Seconds())
		claims = append(claims, m.initialized.at.Sub(m.created.at).Seconds())
		if w.stageGap > 0 {
			stages = append(stages, (m.launched.at.Sub(m.created.at)+m.registered.at.Sub(m.joined.at)+m.initialized.at.Sub(m.lifted.at)).Seconds()/3)
		}
	}
	slices.Sort(r.Finished)
	r.Total, r.Claim, r.Stage = lo.LastOrEmpty(r.Finished), median(claims), median(stages)
	return r
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
