package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// karpenterLease is the name under which Karpenter's operator elects its leader, in any namespace.
	karpenterLease = "karpenter-leader-election"
	rivalInterval  = 10 * time.Second
)

// rivalCheck looks for another Karpenter. Each would launch a node for the same
// pending pod, and then consolidate the other's pods away.
type rivalCheck struct {
	cluster coordinationclient.LeasesGetter
	clock   clock.Clock
	// namespaces are those in which a lease counts. Empty means all.
	namespaces []string
}

// find returns why this controller may not run, or nil. err means that it cannot tell.
func (r rivalCheck) find(ctx context.Context) (rival, err error) {
	// With this selector, a role that names just the one lease allows the list.
	leases, err := r.cluster.Leases(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + karpenterLease})
	if err != nil {
		return nil, fmt.Errorf("looking for another Karpenter by its lease %s: %w", karpenterLease, err)
	}
	for _, lease := range leases.Items {
		if held(lease.Spec, r.clock.Now()) && (len(r.namespaces) == 0 || slices.Contains(r.namespaces, lease.Namespace)) {
			return fmt.Errorf("another Karpenter is running: %s holds lease %s/%s. Two would each launch a node for the same pod; "+
				"stop that one, or run Slipway with provider none", *lease.Spec.HolderIdentity, lease.Namespace, lease.Name), nil
		}
	}
	return nil, nil
}

func held(lease coordinationv1.LeaseSpec, now time.Time) bool {
	term := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil && now.Before(lease.RenewTime.Add(term))
}

// Start stops the manager if another Karpenter starts later.
func (r rivalCheck) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.clock.After(rivalInterval):
		}
		switch rival, err := r.find(ctx); {
		case rival != nil:
			return rival
		case err != nil && ctx.Err() == nil:
			log.FromContext(ctx).Error(err, "cannot tell whether another Karpenter has started")
		}
	}
}

// NeedLeaderElection is false, or a standby would take over from a leader that has just made way.
func (rivalCheck) NeedLeaderElection() bool {
	return false
}
