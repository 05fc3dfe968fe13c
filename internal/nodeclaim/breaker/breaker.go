// Package breaker limits the replacement of nodes that have registered. A [Breaker] stops replacing a NodePool's stuck
// nodes when their replacements get stuck too. A [FleetLimit] limits the rate of replacements in the whole cluster.
package breaker

import (
	"context"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodeclaim/event"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	eventBreakerOpen     = "BreakerOpen"
	reasonRepeatedMisses = "RepeatedInitializationTimeouts"
)

// Breaker keeps each NodePool's circuit breaker in an annotation and a condition of that NodePool.
//
// Its methods update the NodePool that they are given to the saved state. They return [guarded.ErrStale] if the NodePool
// has changed since it was read. Their claim is the NodeClaim that is being reconciled, as it is stored.
type Breaker struct {
	Clock    clock.Clock
	Client   client.Client
	Ledger   *guarded.Ledger
	Recorder events.Recorder
	Metrics  *metrics.Metrics
	// Provider says which kind the NodeClass has. It may be nil.
	Provider cloudprovider.CloudProvider
}

// IsOpen reports whether the NodePool's annotation says that its breaker is open.
func IsOpen(pool *v1.NodePool) bool {
	return stateOf(pool).isOpen()
}

// HasCondition reports whether the NodePool's status says that its breaker is open.
func HasCondition(pool *v1.NodePool) bool {
	return pool.StatusConditions(status.WithObservedOnly()).Get(v1alpha1.ConditionBreakerOpen) != nil
}

// Review closes the breaker if it is due to close, and makes the NodePool's condition agree with the annotation. Every
// reconcile calls it, which repairs a crash before or between the two writes.
func (b *Breaker) Review(ctx context.Context, pool *v1.NodePool, claim *v1.NodeClaim) error {
	if stateOf(pool).Since.IsZero() && !HasCondition(pool) && !b.Ledger.Stale(pool) {
		b.Metrics.BreakerOpen(pool.Name, false)
		return nil
	}
	return b.update(ctx, pool, claim, func(s state, _ poolConfig, _ time.Time) state { return s })
}

// Allow records the miss, and reports whether the NodeClaim may be deleted now.
//
// A miss that the breaker allows is not recorded while the fleet-wide limit has no room for it. Otherwise NodeClaims
// with different blockers would undo each other's record for as long as they waited.
func (b *Breaker) Allow(ctx context.Context, pool *v1.NodePool, claim *v1.NodeClaim, miss Miss, fleetHasRoom bool) (allowed bool, err error) {
	err = b.update(ctx, pool, claim, func(s state, config poolConfig, now time.Time) state {
		next, passes := s.afterMiss(miss, config, now)
		if passes && !fleetHasRoom {
			return s
		}
		allowed = passes
		return next
	})
	return allowed && err == nil, err
}

func (b *Breaker) update(ctx context.Context, pool *v1.NodePool, claim *v1.NodeClaim, change func(state, poolConfig, time.Time) state) error {
	if b.Ledger.Stale(pool) {
		return guarded.ErrStale
	}
	config, err := b.configOf(ctx, pool)
	if err != nil {
		return err
	}
	// Only a stored success counts. Storing it triggers another reconcile of the NodeClaim.
	var initializedAt time.Time
	if initialized := deadline.Condition(claim, v1.ConditionTypeInitialized); initialized.IsTrue() {
		initializedAt = initialized.LastTransitionTime.Time
	}
	now, stored := b.Clock.Now().UTC().Truncate(time.Second), stateOf(pool)
	reviewed := stored.review(config, initializedAt, now)
	if closedByHand := HasCondition(pool) && stored.isZero(); closedByHand {
		reviewed.Closed = now
	}
	next := change(reviewed, config, now)

	if next.String() != stored.String() {
		edited := pool.DeepCopy()
		metav1.SetMetaDataAnnotation(&edited.ObjectMeta, v1alpha1.BreakerAnnotation, next.String())
		if next.isZero() {
			delete(edited.Annotations, v1alpha1.BreakerAnnotation)
		}
		if err := b.acceptReply(pool, edited, guarded.Patch(ctx, b.Client, pool, edited)); err != nil {
			return err
		}
	}
	return b.publish(ctx, pool, next)
}

// publish says in the NodePool's condition, and in the metric, whether the breaker is open.
func (b *Breaker) publish(ctx context.Context, pool *v1.NodePool, s state) error {
	b.Metrics.BreakerOpen(pool.Name, s.isOpen())
	if s.isOpen() == HasCondition(pool) {
		return nil
	}
	message := fmt.Sprintf("%d nodes in a row missed the initialization deadline on: %s. Stuck nodes are kept for debugging, but for a trial "+
		"each hour. This ends when a node initializes, or the nodepool or its nodeclass changes", threshold, s.Blocker)
	edited := pool.DeepCopy()
	// The list is edited directly because Set would also rewrite Ready, which is Karpenter's.
	edited.Status.Conditions = lo.Reject(edited.Status.Conditions, func(c status.Condition, _ int) bool { return c.Type == v1alpha1.ConditionBreakerOpen })
	if s.isOpen() {
		edited.Status.Conditions = append(edited.Status.Conditions, status.Condition{
			Type: v1alpha1.ConditionBreakerOpen, Status: metav1.ConditionTrue, Reason: reasonRepeatedMisses, Message: message,
			LastTransitionTime: metav1.NewTime(b.Clock.Now()), ObservedGeneration: edited.Generation,
		})
	}
	if err := b.acceptReply(pool, edited, guarded.PatchStatusOrObject(ctx, b.Client, pool, edited)); err != nil {
		return err
	}
	if s.isOpen() {
		b.Recorder.Publish(event.Warning(pool, eventBreakerOpen, message))
	}
	return nil
}

func (b *Breaker) acceptReply(pool, reply *v1.NodePool, err error) error {
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return guarded.ErrStale
	case err != nil:
		return fmt.Errorf("saving the breaker of nodepool %s: %w", pool.Name, err)
	}
	b.Ledger.Wrote(reply)
	*pool = *reply
	return nil
}

// configOf reads the NodeClass if there is a provider. Otherwise it uses the generation of the NodeClass that the
// Karpenter which owns the NodePool has observed.
func (b *Breaker) configOf(ctx context.Context, pool *v1.NodePool) (poolConfig, error) {
	config := poolConfig{Pool: pool.Generation, Class: pool.Status.NodeClassObservedGeneration}
	if b.Provider == nil {
		return config, nil
	}
	switch class, err := nodepoolutils.GetNodeClass(ctx, b.Client, pool, b.Provider); {
	case err == nil && class != nil:
		config.Class = class.GetGeneration()
	case err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
		return config, fmt.Errorf("reading the nodeclass of nodepool %s: %w", pool.Name, err)
	}
	return config, nil
}
