// Package scanner does on one node what its NodeIntegrity asks for, and writes the status.
package scanner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/integrity/aide"
	integritystatus "github.com/slipway-sh/slipway/internal/integrity/status"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// maxSplay spreads the first scans of a fleet, and those after a change of its settings.
	maxSplay = 30 * time.Second
	// scanTimeout ends a scan that hangs on a dead mount.
	scanTimeout = 6 * time.Hour
)

// Scanner is one node's. Do not copy it.
type Scanner struct {
	// Client must have no cache.
	Client   client.Client
	NodeName string
	AIDE     aide.Runner
	// StateDir is an absolute path, and has the baselines.
	StateDir string
	Clock    clock.PassiveClock

	// due is when the next scan is, for that generation of the record.
	due        time.Time
	generation int64

	mu     sync.Mutex
	cancel context.CancelFunc
}

// premises are what a scan begins under. It counts only if they still hold when it ends.
type premises struct {
	record *v1alpha1.NodeIntegrity
	update integritystatus.UpdateState
}

func (p premises) same(other premises) bool {
	return p.update == other.update && p.record.UID == other.record.UID && p.record.Generation == other.record.Generation &&
		equality.Semantic.DeepEqual(p.record.Status, other.record.Status)
}

// Reconcile takes as long as a scan does.
func (s *Scanner) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	work, cancel := s.interruptible(ctx)
	defer cancel()
	began, err := s.read(ctx)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	next := scan{aide: s.AIDE, store: store(s.StateDir), record: began.record.DeepCopy(), now: s.Clock.Now()}
	spec, status := next.record.Spec, &next.record.Status
	switch wait := s.untilDue(next.record); {
	case spec.Acceptance != nil && spec.Acceptance.ID != status.Answered:
		if err := next.accept(); err != nil {
			return reconcile.Result{}, err
		}
	case began.update.Quiet(spec):
		return reconcile.Result{}, nil
	case wait > 0:
		return reconcile.Result{RequeueAfter: wait}, nil
	default:
		bounded, stop := context.WithTimeout(work, scanTimeout)
		defer stop()
		next.run(bounded)
		status.ScanTime = metav1.NewTime(s.Clock.Now())
	}
	if work.Err() == nil {
		err = s.publish(ctx, began, *status)
	}
	return lo.Ternary(err == nil, reconcile.Result{RequeueAfter: time.Millisecond}, reconcile.Result{}), client.IgnoreNotFound(err)
}

func (s *Scanner) read(ctx context.Context) (premises, error) {
	key, node, record := client.ObjectKey{Name: s.NodeName}, &corev1.Node{}, &v1alpha1.NodeIntegrity{}
	if err := s.Client.Get(ctx, key, record); err != nil {
		return premises{}, fmt.Errorf("reading nodeintegrity %s: %w", s.NodeName, err)
	}
	if err := s.Client.Get(ctx, key, node); err != nil {
		return premises{}, fmt.Errorf("reading node %s: %w", s.NodeName, err)
	}
	return premises{record, integritystatus.ReadUpdateState(node)}, nil
}

// untilDue has no wait where an update or a person waits for the scan.
func (s *Scanner) untilDue(record *v1alpha1.NodeIntegrity) time.Duration {
	spec, status, now := record.Spec, record.Status, s.Clock.Now()
	asked := status.ObservedGeneration != record.Generation
	if asked && (spec.Upcoming != nil || spec.Rebuild != "" && spec.Rebuild != status.Rebuilt) {
		return 0
	}
	if s.due.IsZero() || s.generation != record.Generation {
		interval := max(spec.Interval.Duration, time.Second)
		// A time from the future would put scans off for ever.
		regular := lo.Earliest(status.ScanTime.Time, now).Add(interval + rand.N(interval/5))
		s.generation, s.due = record.Generation, now.Add(rand.N(min(interval/5, maxSplay)))
		if !asked {
			s.due = lo.Latest(s.due, regular)
		}
	}
	return s.due.Sub(now)
}

// publish drops a result that an update, or a new order, has overtaken.
func (s *Scanner) publish(ctx context.Context, began premises, status v1alpha1.NodeIntegrityStatus) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		ended, err := s.read(ctx)
		if err != nil || !ended.same(began) {
			return err
		}
		ended.record.Status = status
		if err := s.Client.Status().Update(ctx, ended.record); err != nil {
			return fmt.Errorf("updating nodeintegrity %s: %w", s.NodeName, err)
		}
		s.due = time.Time{}
		log.FromContext(ctx).Info("reported", "result", status.Result, "files", status.Files, "baseline", status.Baseline, "message", status.Message)
		degraded := ended.record.Spec.Degraded
		if err := store(s.StateDir).mark(status.Earlier != nil || degraded != nil && !degraded.Accepted); err != nil {
			return err
		}
		return store(s.StateDir).settle(status, int(lo.FromPtr(ended.record.Spec.KeepBaselines)))
	})
}

func (s *Scanner) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, s.cancel = context.WithCancel(ctx)
	return ctx, s.cancel
}

// interrupt stops a scan whose result would be dropped.
func (s *Scanner) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel != nil {
		s.cancel()
	}
}
