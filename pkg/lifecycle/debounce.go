package lifecycle

import (
	"context"
	"maps"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// backlogDelay is how long a write waits for the next one to replace it, before the NodeClaim queues for a slot again.
	backlogDelay = 2 * time.Second
	// errorMessageInterval is the least time between two writes that change only the text of an error.
	errorMessageInterval = 5 * time.Second
	// maxDebounced bounds the debouncer's memory. A lost entry only changes when a write is made.
	maxDebounced = 1 << 14
)

// debouncer delays status writes that the next reconcile may replace. To delay a write, the reconciliation drops its edits
// and requeues, which is as safe as a crash just before the write.
type debouncer struct {
	clock clock.PassiveClock
	// delayedSince and errorWritten hold a time for each NodeClaim name.
	delayedSince, errorWritten *lru.Cache
}

func newDebouncer(clk clock.PassiveClock) *debouncer {
	return &debouncer{clock: clk, delayedSince: lru.New(maxDebounced), errorWritten: lru.New(maxDebounced)}
}

// delaysSave reports whether the reconciliation should drop its edits, for a later one to make again.
func (d *debouncer) delaysSave(ctx context.Context, run *reconciliation) bool {
	run.annotateWaits()
	name, now := run.claim.Name, d.clock.Now()
	switch {
	// An error's text may hold a request ID. Under a manager that reconciles on every change, each write would then cause
	// the next call at once.
	case run.err != nil && onlyMessagesDiffer(run.saved, run.claim):
		if now.Before(timeOf(d.errorWritten, name).Add(errorMessageInterval)) {
			return true
		}
		d.errorWritten.Add(name, now)
	case run.err == nil && poollimit.FromContext(ctx).HasBacklog() && canWaitForBacklog(run):
		since := lo.CoalesceOrEmpty(timeOf(d.delayedSince, name), now)
		if left := since.Add(backlogDelay).Sub(now); left > 0 {
			d.delayedSince.Add(name, since)
			run.requeueAfter(left)
			return true
		}
	}
	d.delayedSince.Remove(name)
	return false
}

func (d *debouncer) forget(name string) {
	d.delayedSince.Remove(name)
	d.errorWritten.Remove(name)
}

func timeOf(times *lru.Cache, name string) time.Time {
	entry, _ := times.Get(name)
	at, _ := entry.(time.Time)
	return at
}

// canWaitForBacklog reports whether the edits to a launched NodeClaim only say what it waits for, or that it has
// registered. Delaying such a write does not hold up the Node, which has already been written.
func canWaitForBacklog(run *reconciliation) bool {
	saved, claim, config := run.saved, run.claim, run.controller.config
	// A custom step would be called again, and its edits are not ours to delay.
	if config.chooseSteps != nil || run.isDeleted() || !isTrue(saved, v1.ConditionTypeLaunched) || isTrue(claim, v1.ConditionTypeInitialized) ||
		!equality.Semantic.DeepEqual(saved.ObjectMeta, claim.ObjectMeta) || sameStatus(saved.Status, claim.Status) {
		return false
	}
	was, now := conditionStatuses(saved), conditionStatuses(claim)
	// The same goes for a hook.
	if len(config.hooks) == 0 && now[v1.ConditionTypeRegistered] == metav1.ConditionTrue {
		was[v1.ConditionTypeRegistered] = metav1.ConditionTrue
	} else if !equality.Semantic.DeepEqual(withoutConditions(saved.Status), withoutConditions(claim.Status)) {
		return false
	}
	return maps.Equal(was, now)
}

func conditionStatuses(claim *v1.NodeClaim) map[string]metav1.ConditionStatus {
	return lo.SliceToMap(claim.Status.Conditions, func(c status.Condition) (string, metav1.ConditionStatus) { return c.Type, c.Status })
}

// onlyMessagesDiffer reports whether two versions of a NodeClaim differ, but only in the messages of their conditions and
// in the annotation that repeats those messages.
func onlyMessagesDiffer(a, b *v1.NodeClaim) bool {
	same := func(a, b *v1.NodeClaim) bool {
		return equality.Semantic.DeepEqual(a.ObjectMeta, b.ObjectMeta) && sameStatus(a.Status, b.Status)
	}
	withoutMessages := func(claim *v1.NodeClaim) *v1.NodeClaim {
		claim = claim.DeepCopy()
		delete(claim.Annotations, v1alpha1.WaitingForAnnotation)
		for i := range claim.Status.Conditions {
			claim.Status.Conditions[i].Message = ""
		}
		return claim
	}
	return !same(a, b) && same(withoutMessages(a), withoutMessages(b))
}
