package testenv

import (
	"context"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// HoldKarpenterLease renews Karpenter's Lease as the pod karpenter-0 would, by a clock that is off, until stop is called.
func (e *Env) HoldKarpenterLease(t *testing.T, namespace string, clockError time.Duration) (stop func()) {
	t.Helper()
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "karpenter-leader-election"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("karpenter-0_6f1c2a9e"), LeaseDurationSeconds: new(int32(15))},
	}
	e.Create(t, lease)
	ctx, stop := context.WithCancel(t.Context())
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(clockError)))
		_ = e.Client.Update(ctx, lease)
	}, time.Second)
	return stop
}
