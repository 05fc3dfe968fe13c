// Package poolhealth keeps the NodeRegistrationHealthy condition of NodePools.
package poolhealth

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

const reasonRegistrationFailed = "RegistrationFailed"

// Tracker counts the outcomes of registrations, and publishes each NodePool's health. Counting and publishing are
// separate, so that a NodeClaim counts once however often the NodePool's write is retried.
type Tracker struct {
	clock  clock.Clock
	kube   client.Client
	state  *nodepoolhealth.State
	ledger *guarded.Ledger

	mu sync.Mutex
	// unpublished holds, for each NodePool, the update that the next reconcile of one of its NodeClaims writes.
	unpublished map[types.UID]update
}

type update struct {
	health    nodepoolhealth.Status
	condition status.Condition
}

// NewTracker returns a Tracker that counts outcomes in state.
func NewTracker(clk clock.Clock, kube client.Client, state *nodepoolhealth.State, ledger *guarded.Ledger) *Tracker {
	return &Tracker{clock: clk, kube: kube, state: state, ledger: ledger, unpublished: map[types.UID]update{}}
}

// Registered counts a NodeClaim that has registered.
func (h *Tracker) Registered(claim *v1.NodeClaim) {
	h.count(claim, update{nodepoolhealth.StatusHealthy, status.Condition{
		Status: metav1.ConditionTrue,
		Reason: v1.ConditionTypeNodeRegistrationHealthy,
	}})
}

// Failed counts a NodeClaim that was deleted while it waited for the condition.
func (h *Tracker) Failed(claim *v1.NodeClaim, awaited *status.Condition) {
	cause := status.Condition{Status: metav1.ConditionFalse, Reason: awaited.Reason, Message: awaited.Message}
	if awaited.Type == v1.ConditionTypeRegistered {
		cause.Reason = reasonRegistrationFailed
		cause.Message = fmt.Sprintf("nodeclaim %s did not register: %s", claim.Name, awaited.Message)
	}
	h.count(claim, update{nodepoolhealth.StatusUnhealthy, cause})
}

// count records one outcome, and queues it for the pool if the recent outcomes agree with it.
func (h *Tracker) count(claim *v1.NodeClaim, outcome update) {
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

// Publish writes the health of the NodeClaim's NodePool, if an update is waiting. It returns [guarded.ErrStale] if the
// NodePool has changed since it was read.
func (h *Tracker) Publish(ctx context.Context, claim *v1.NodeClaim) error {
	owner, ok := owningPool(claim)
	if !ok {
		return nil
	}
	h.mu.Lock()
	waiting, ok := h.unpublished[owner.UID]
	delete(h.unpublished, owner.UID)
	h.mu.Unlock()
	// The record is cleared when the pool changes, which voids a update from before.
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

func (h *Tracker) write(ctx context.Context, owner metav1.OwnerReference, condition status.Condition) error {
	pool := &v1.NodePool{}
	if err := h.kube.Get(ctx, client.ObjectKey{Name: owner.Name}, pool); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("reading nodepool %s: %w", owner.Name, err))
	}
	if pool.UID != owner.UID {
		return nil
	}
	if h.ledger.Stale(pool) {
		return guarded.ErrStale
	}
	edited := pool.DeepCopy()
	conditions := edited.StatusConditions(status.WithClock(h.clock))
	// An unhealthy pool keeps the cause that made it so.
	if (condition.IsFalse() && conditions.Get(condition.Type).IsFalse()) || !conditions.Set(condition) {
		return nil
	}
	switch err := guarded.PatchStatusOrObject(ctx, h.kube, pool, edited); {
	case apierrors.IsConflict(err):
		return guarded.ErrStale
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
