package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// reviewBreaker closes the breaker of the claim's pool if it is due to, and brings
// the pool's condition in line with it. Every pass does this, so a crash between
// the two writes, or before them, is made good by the next.
func (p *pass) reviewBreaker(ctx context.Context) error {
	pool, err := p.findPool(ctx)
	if pool == nil {
		return err
	}
	if breakerOf(pool).Since.IsZero() && poolCondition(pool) == nil && !p.ledger.Stale(pool) {
		p.metrics.BreakerOpen(pool.Name, false)
		return nil
	}
	return p.updateBreaker(ctx, func(b breaker, _ poolConfig, _ time.Time) breaker { return b })
}

// consultBreaker records the miss, and reports whether the claim may be deleted. One
// that may, but has no turn yet, is not recorded: claims that wait on different
// blockers would undo each other's record for as long as they waited.
func (p *pass) consultBreaker(ctx context.Context, missed miss, hasTurn bool) (allowed bool, err error) {
	if pool, err := p.findPool(ctx); pool == nil {
		return err == nil, err
	}
	err = p.updateBreaker(ctx, func(b breaker, config poolConfig, now time.Time) breaker {
		next, passes := b.judge(missed, config, now)
		if passes && !hasTurn {
			return b
		}
		allowed = passes
		return next
	})
	return allowed && err == nil, err
}

func (p *pass) updateBreaker(ctx context.Context, change func(breaker, poolConfig, time.Time) breaker) error {
	if p.ledger.Stale(p.pool) {
		return errPoolOutdated
	}
	config, err := p.poolConfig(ctx)
	if err != nil {
		return err
	}
	// Only a stored success counts. Storing it wakes the claim for another pass.
	var initialized time.Time
	if isTrue(p.saved, v1.ConditionTypeInitialized) {
		initialized = observed(p.saved, v1.ConditionTypeInitialized).LastTransitionTime.Time
	}
	now, was := p.clock.Now().UTC().Truncate(time.Second), breakerOf(p.pool)
	reviewed := was.review(config, initialized, now)
	if closedByHand := poolCondition(p.pool) != nil && encode(was) == encode(breaker{}); closedByHand {
		reviewed.Closed = now
	}
	next := change(reviewed, config, now)

	if encode(next) != encode(was) {
		edited := p.pool.DeepCopy()
		metav1.SetMetaDataAnnotation(&edited.ObjectMeta, v1alpha1.BreakerAnnotation, encode(next))
		if encode(next) == encode(breaker{}) {
			delete(edited.Annotations, v1alpha1.BreakerAnnotation)
		}
		if err := p.acceptPool(edited, guarded.Patch(ctx, p.writer, p.pool, edited)); err != nil {
			return err
		}
	}
	return p.showBreaker(ctx, next)
}

// showBreaker says on the pool, and in the metric, whether the breaker is open.
func (p *pass) showBreaker(ctx context.Context, b breaker) error {
	p.metrics.BreakerOpen(p.pool.Name, b.open())
	if b.open() == (poolCondition(p.pool) != nil) {
		return nil
	}
	message := fmt.Sprintf("%d nodes in a row missed the initialization deadline on: %s. Stuck nodes are kept for debugging, but for a trial "+
		"each hour. This ends when a node initializes, or the nodepool or its nodeclass changes", breakerThreshold, b.Blocker)
	edited := p.pool.DeepCopy()
	// The list is edited directly because Set would also rewrite Ready, which is Karpenter's.
	edited.Status.Conditions = lo.Reject(edited.Status.Conditions, func(c status.Condition, _ int) bool { return c.Type == v1alpha1.ConditionBreakerOpen })
	if b.open() {
		edited.Status.Conditions = append(edited.Status.Conditions, status.Condition{
			Type: v1alpha1.ConditionBreakerOpen, Status: metav1.ConditionTrue, Reason: reasonRepeatedMisses, Message: message,
			LastTransitionTime: metav1.NewTime(p.clock.Now()), ObservedGeneration: edited.Generation,
		})
	}
	if err := p.acceptPool(edited, guarded.PatchStatus(ctx, p.writer, p.pool, edited)); err != nil {
		return err
	}
	if b.open() {
		p.recorder.Publish(warning(p.pool, eventBreakerOpen, message))
	}
	return nil
}

func (p *pass) acceptPool(reply *v1.NodePool, err error) error {
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return errPoolOutdated
	case err != nil:
		return fmt.Errorf("saving the breaker of nodepool %s: %w", p.pool.Name, err)
	}
	p.ledger.Wrote(reply)
	p.pool = reply
	return nil
}

// poolConfig reads the NodeClass if a provider says what kind it is. Otherwise
// it goes by what the Karpenter that owns the pool has seen of it.
func (p *pass) poolConfig(ctx context.Context) (poolConfig, error) {
	config := poolConfig{Pool: p.pool.Generation, Class: p.pool.Status.NodeClassObservedGeneration}
	if p.provider == nil {
		return config, nil
	}
	switch class, err := nodepoolutils.GetNodeClass(ctx, p.kube, p.pool, p.provider); {
	case err == nil && class != nil:
		config.Class = class.GetGeneration()
	case err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
		return config, fmt.Errorf("reading the nodeclass of nodepool %s: %w", p.pool.Name, err)
	}
	return config, nil
}

// breakerOf takes an annotation that cannot be read for a closed breaker. The
// fleet-wide limit still holds, and the next streak opens it again.
func breakerOf(pool *v1.NodePool) breaker {
	var stored breaker
	if json.Unmarshal([]byte(pool.Annotations[v1alpha1.BreakerAnnotation]), &stored) != nil {
		return breaker{}
	}
	return stored
}

func encode(b breaker) string {
	return string(lo.Must(json.Marshal(b)))
}

func poolCondition(pool *v1.NodePool) *status.Condition {
	return pool.StatusConditions(status.WithObservedOnly()).Get(v1alpha1.ConditionBreakerOpen)
}
