package lifecycle

import (
	"context"
	"fmt"
	"sync"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
)

// poolHealth keeps NodePools' NodeRegistrationHealthy condition. Counting an
// outcome and publishing the verdict are apart, so that each claim counts once
// however often the pool's write is retried, and no claim waits for that write.
type poolHealth struct {
	clock  clock.Clock
	kube   client.Client
	state  *nodepoolhealth.State
	ledger *guarded.Ledger

	mu sync.Mutex
	// unpublished holds, by pool, the verdict that the next pass of any of its claims writes.
	unpublished map[types.UID]verdict
}

type verdict struct {
	health    nodepoolhealth.Status
	condition status.Condition
}

func newPoolHealth(clk clock.Clock, kube client.Client, state *nodepoolhealth.State, ledger *guarded.Ledger) *poolHealth {
	return &poolHealth{clock: clk, kube: kube, state: state, ledger: ledger, unpublished: map[types.UID]verdict{}}
}

func (h *poolHealth) registered(claim *v1.NodeClaim) {
	h.count(claim, verdict{nodepoolhealth.StatusHealthy, status.Condition{
		Status: metav1.ConditionTrue,
		Reason: v1.ConditionTypeNodeRegistrationHealthy,
	}})
}

// failed counts a claim that timed out waiting for the condition.
func (h *poolHealth) failed(claim *v1.NodeClaim, awaited *status.Condition) {
	cause := status.Condition{Status: metav1.ConditionFalse, Reason: awaited.Reason, Message: awaited.Message}
	if awaited.Type == v1.ConditionTypeRegistered {
		cause.Reason = reasonRegistrationFailed
		cause.Message = fmt.Sprintf("nodeclaim %s did not register: %s", claim.Name, awaited.Message)
	}
	h.count(claim, verdict{nodepoolhealth.StatusUnhealthy, cause})
}

// count records one outcome, and queues it for the pool if the recent outcomes agree with it.
func (h *poolHealth) count(claim *v1.NodeClaim, outcome verdict) {
	owner, ok := owningPool(claim)
	if !ok {
		return
	}
	outcome.condition.Type = v1.ConditionTypeNodeRegistrationHealthy
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state.Update(owner.UID, outcome.health == nodepoolhealth.StatusHealthy)
	if h.state.Status(owner.UID) == outcome.health {
		h.unpublished[owner.UID] = outcome
	}
}

// publish writes the verdict that waits for the claim's pool, if there is one.
func (h *poolHealth) publish(ctx context.Context, claim *v1.NodeClaim) error {
	owner, ok := owningPool(claim)
	if !ok {
		return nil
	}
	h.mu.Lock()
	waiting, ok := h.unpublished[owner.UID]
	delete(h.unpublished, owner.UID)
	h.mu.Unlock()
	// The record is cleared when the pool changes, which voids a verdict from before.
	if !ok || h.state.Status(owner.UID) != waiting.health {
		return nil
	}

	err := h.write(ctx, owner, waiting.condition)
	if err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		if _, newer := h.unpublished[owner.UID]; !newer {
			h.unpublished[owner.UID] = waiting
		}
	}
	return err
}

func (h *poolHealth) write(ctx context.Context, owner metav1.OwnerReference, condition status.Condition) error {
	pool := &v1.NodePool{}
	if err := h.kube.Get(ctx, client.ObjectKey{Name: owner.Name}, pool); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("reading nodepool %s: %w", owner.Name, err))
	}
	if pool.UID != owner.UID {
		return nil
	}
	if h.ledger.Stale(pool) {
		return errPoolOutdated
	}
	edited := pool.DeepCopy()
	conditions := edited.StatusConditions(status.WithClock(h.clock))
	// An unhealthy pool keeps the cause that made it so.
	if (condition.IsFalse() && conditions.Get(condition.Type).IsFalse()) || !conditions.Set(condition) {
		return nil
	}
	switch err := guarded.PatchStatus(ctx, h.kube, pool, edited); {
	case apierrors.IsConflict(err):
		return errPoolOutdated
	case err != nil:
		return client.IgnoreNotFound(fmt.Errorf("saving the registration health of nodepool %s: %w", owner.Name, err))
	}
	h.ledger.Wrote(edited)
	return nil
}

// owningPool goes by the owner reference, whose UID tells a pool from an earlier one of its name.
func owningPool(claim *v1.NodeClaim) (metav1.OwnerReference, bool) {
	return lo.Find(claim.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.Kind == "NodePool" && o.Name == claim.Labels[v1.NodePoolLabelKey]
	})
}
