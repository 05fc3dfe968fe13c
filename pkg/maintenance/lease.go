package maintenance

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-sh/slipway/internal/maintenance/lease"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// holdLease acquires or renews the Node's Lease, and lets the reconcile continue only if this controller holds it. If
// the Node is already drained, the reconcile also continues after a Lease error, unless the Lease was last seen with
// another holder.
func (p *pass) holdLease(ctx context.Context) (bool, error) {
	status, locker := &p.request.Status, p.locker()
	err := locker.Hold(ctx, p.node, p.now)
	switch _, taken := errors.AsType[*lease.TakenError](err); {
	case err == nil:
		status.ErrorOnLeaseCount = 0
		p.set(v1alpha1.ConditionLeaseHeld, v1alpha1.ConditionLeaseHeld, fmt.Sprintf("%s holds lease %s", locker.Holder, locker.Key(p.node.Name)))
		return true, nil
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || ctx.Err() != nil:
		return false, err
	case taken:
		// Leave the Node as it is. The other holder may rely on the cordon that it found.
		status.ErrorOnLeaseCount = 0
		p.wait(v1alpha1.ReasonLeaseTaken, err.Error())
		if p.set(v1alpha1.ConditionLeaseHeld, v1alpha1.ReasonLeaseTaken, err.Error()) {
			p.announce(corev1.EventTypeWarning, v1alpha1.ReasonLeaseTaken, err.Error())
		}
	default:
		// Someone may be working on a drained machine, so keep it out of service despite the error.
		if p.countLeaseError(err); !status.DrainEndTime.IsZero() && p.state() != v1alpha1.ReasonLeaseTaken {
			p.leaseErr = err
			return true, nil
		}
	}
	if !over(p.request) {
		status.LastError, p.requeue = err.Error(), WaitDurationOnDrainError
	}
	return false, nil
}

func (p *pass) countLeaseError(err error) {
	status := &p.request.Status
	status.ErrorOnLeaseCount++
	if p.set(v1alpha1.ConditionLeaseHeld, v1alpha1.ReasonLeaseError, err.Error()) {
		p.announce(corev1.EventTypeWarning, v1alpha1.ReasonLeaseError, err.Error())
	}
	switch {
	case !status.DrainEndTime.IsZero():
	case !status.DrainStartTime.IsZero() && status.ErrorOnLeaseCount > MaxAllowedErrorToUpdateOwnedLease:
		p.fail(v1alpha1.ReasonLeaseError, fmt.Sprintf("the node is given back after %d failures in a row: %v", status.ErrorOnLeaseCount, err))
	default:
		p.wait(v1alpha1.ReasonLeaseError, err.Error())
	}
}

// releaseLease releases the Node's Lease. After repeated errors it leaves the Lease to expire, so that the Lease
// cannot block the request's deletion indefinitely.
func (p *pass) releaseLease(ctx context.Context) (bool, error) {
	if !holds(p.request) {
		return true, nil
	}
	switch err := p.locker().Release(ctx, nodeName(p.request)); {
	case err == nil:
	case apierrors.IsConflict(err) || ctx.Err() != nil:
		return false, err
	case p.request.Status.ErrorOnLeaseCount < MaxAllowedErrorToUpdateOwnedLease:
		p.request.Status.ErrorOnLeaseCount++
		return false, err
	default:
		log.FromContext(ctx).Error(err, "leaving the lease to expire")
		p.event(p.saved, corev1.EventTypeWarning, v1alpha1.ReasonLeaseError, fmt.Sprintf("The lease is left to expire: %v", err))
	}
	return true, nil
}
