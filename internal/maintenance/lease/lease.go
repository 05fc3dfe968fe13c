// Package lease manages the per-node Lease that controllers use to agree on who may take a node out of service.
package lease

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
)

const (
	// renewalsPerTerm is how often a Lease is renewed within its duration. Renewing this early leaves most of the
	// duration to cover an outage of the controller.
	renewalsPerTerm = 12
	// skew is how far ahead another holder's clock may be. A Lease whose renewTime is further in
	// the future counts as free.
	skew = time.Minute
)

// Locker acquires and releases the Leases of nodes. Every write is conditional on the resourceVersion that was read.
type Locker struct {
	Writer client.Writer
	// Reader must not be a cache, or a Lease that another holder has taken over could still appear to be ours.
	Reader                    client.Reader
	Namespace, Prefix, Holder string
	Term                      time.Duration
}

// TakenError is returned when someone else holds a node's Lease.
type TakenError struct {
	Lease  client.ObjectKey
	Holder string
}

func (e *TakenError) Error() string {
	return fmt.Sprintf("%s holds lease %s; it is free once that holder releases it or stops renewing it", e.Holder, e.Lease)
}

// Key returns the namespace and name of the node's Lease.
func (l Locker) Key(node string) client.ObjectKey {
	return client.ObjectKey{Namespace: l.Namespace, Name: l.Prefix + node}
}

// Holder returns the Lease's current holder, or "" if anyone may acquire the Lease.
func Holder(spec coordinationv1.LeaseSpec, now time.Time) string {
	term := time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second
	if spec.RenewTime == nil || spec.RenewTime.After(now.Add(skew)) || !now.Before(spec.RenewTime.Add(term)) {
		return ""
	}
	return ptr.Deref(spec.HolderIdentity, "")
}

// Check returns a *TakenError if someone else holds the node's Lease. Unlike Hold, it writes nothing.
func (l Locker) Check(ctx context.Context, node string, now time.Time) error {
	_, err := l.available(ctx, node, now)
	return err
}

// available returns the node's Lease, or a *TakenError if someone else holds it. If the Lease does not exist, it
// returns a new object with no resourceVersion.
func (l Locker) available(ctx context.Context, node string, now time.Time) (*coordinationv1.Lease, error) {
	lease, err := l.read(ctx, node)
	if holder := Holder(lease.Spec, now); holder != "" && holder != l.Holder {
		return nil, &TakenError{Lease: l.Key(node), Holder: holder}
	}
	return lease, err
}

func (l Locker) read(ctx context.Context, node string) (*coordinationv1.Lease, error) {
	key := l.Key(node)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if err := l.Reader.Get(ctx, key, lease); client.IgnoreNotFound(err) != nil {
		return lease, fmt.Errorf("reading lease %s: %w", key, err)
	}
	return lease, nil
}

// Hold acquires the node's Lease, or renews it if a renewal is due. It returns a *TakenError if someone else holds it.
func (l Locker) Hold(ctx context.Context, node *corev1.Node, now time.Time) error {
	lease, err := l.available(ctx, node.Name, now)
	if err != nil {
		return err
	}
	spec, stamp, seconds := &lease.Spec, new(metav1.NewMicroTime(now)), int32(l.Term/time.Second)
	switch {
	case Holder(*spec, now) == "":
		spec.HolderIdentity, spec.AcquireTime = &l.Holder, stamp
		if lease.ResourceVersion != "" {
			spec.LeaseTransitions = new(ptr.Deref(spec.LeaseTransitions, 0) + 1)
		}
	case *spec.LeaseDurationSeconds == seconds && now.Sub(spec.RenewTime.Time) < l.Term/renewalsPerTerm:
		return nil
	}
	spec.RenewTime, spec.LeaseDurationSeconds = stamp, &seconds
	if lease.ResourceVersion == "" {
		lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
		err = l.create(ctx, lease)
	} else {
		err = l.Writer.Update(ctx, lease)
	}
	if err != nil {
		return fmt.Errorf("writing lease %s: %w", l.Key(node.Name), err)
	}
	return nil
}

func (l Locker) create(ctx context.Context, lease *coordinationv1.Lease) error {
	if err := l.Writer.Create(ctx, lease); !apierrors.IsNotFound(err) {
		return err
	}
	if err := l.Writer.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.Namespace}}); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("its namespace does not exist, and cannot be created: %w", err)
	}
	return l.Writer.Create(ctx, lease)
}

// Release deletes the node's Lease if its holderIdentity is l.Holder.
func (l Locker) Release(ctx context.Context, node string) error {
	lease, err := l.read(ctx, node)
	if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") != l.Holder {
		return err
	}
	if err := guarded.Delete(ctx, l.Writer, lease); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("releasing lease %s: %w", l.Key(node), err)
	}
	return nil
}
