package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/karpenter/pkg/apis"
)

const (
	// karpenterLease is the name under which Karpenter's operator elects its leader, in any namespace.
	karpenterLease = "karpenter-leader-election"
	rivalInterval  = 2 * time.Second
	// A Lease counts as live for its own duration after it last changed, within these bounds.
	minLeaseTerm, maxLeaseTerm = 15 * time.Second, time.Minute
	// maxHolderAccounts limits the access reviews for one Lease.
	maxHolderAccounts = 5
)

// rivalWatch looks for another Karpenter. Each would launch a node for the same pending pod, and then consolidate the
// other's pods away.
type rivalWatch struct {
	cluster kubernetes.Interface
	pods    client.Reader
	// namespaces, if not empty, are the only ones in which a Lease counts.
	namespaces []string

	leases map[types.UID]*watchedLease
	latest atomic.Pointer[rivalStatus]
}

// rivalStatus is the result of one look at the Leases.
type rivalStatus struct {
	// rival describes a Karpenter that is running, or is "".
	rival string
	// undecided says that a Lease has not been watched for long enough to tell.
	undecided bool
}

// A watchedLease is timed by this process's clock only. The times in the Lease are by its holder's clock.
type watchedLease struct {
	spec coordinationv1.LeaseSpec
	// since is when the Lease was last seen to change. Without changed, it is when it was first seen.
	since   time.Time
	changed bool
	// mayProvision is whether the holder counts as a Karpenter, as of reviewed.
	mayProvision bool
	reviewed     time.Time
}

// status returns the latest result. Until there is one, nothing is decided.
func (w *rivalWatch) status() rivalStatus {
	return lo.FromPtrOr(w.latest.Load(), rivalStatus{undecided: true})
}

// Start watches until ctx ends. If the Leases cannot be read, the last result stays.
func (w *rivalWatch) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := w.look(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot tell whether another Karpenter is running")
		}
	}, rivalInterval)
	return nil
}

// NeedLeaderElection is false, so that a standby knows the answer when it becomes the leader.
func (*rivalWatch) NeedLeaderElection() bool {
	return false
}

func listKarpenterLeases(ctx context.Context, cluster kubernetes.Interface) ([]coordinationv1.Lease, error) {
	// With this selector, a role that names just the one lease allows the list.
	leases, err := cluster.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + karpenterLease})
	if err != nil {
		return nil, fmt.Errorf("looking for another Karpenter by its lease %s: %w", karpenterLease, err)
	}
	return leases.Items, nil
}

func (w *rivalWatch) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	leases, err := listKarpenterLeases(ctx, w.cluster)
	if err != nil {
		return err
	}
	earlier := w.leases
	w.leases = map[types.UID]*watchedLease{}
	var found rivalStatus
	for _, lease := range leases {
		watched := lo.ValueOr(earlier, lease.UID, &watchedLease{spec: lease.Spec, since: time.Now()})
		if !equality.Semantic.DeepEqual(watched.spec, lease.Spec) {
			watched.spec, watched.since, watched.changed = lease.Spec, time.Now(), true
		}
		w.leases[lease.UID] = watched
		holder := lo.FromPtr(lease.Spec.HolderIdentity)
		switch {
		case holder == "" || time.Since(watched.since) >= watched.term() || !w.counts(ctx, lease.Namespace, holder, watched):
		case watched.changed:
			found.rival = fmt.Sprintf("another Karpenter is running: %s keeps renewing lease %s/%s", holder, lease.Namespace, lease.Name)
		default:
			found.undecided = true
		}
	}
	w.latest.Store(&found)
	return nil
}

func (l *watchedLease) term() time.Duration {
	if !l.changed {
		return minLeaseTerm
	}
	return min(max(time.Duration(lo.FromPtr(l.spec.LeaseDurationSeconds))*time.Second, minLeaseTerm), maxLeaseTerm)
}

// counts reports whether a Lease can be a Karpenter's. A tenant can create a Lease of any name, but not in the namespaces
// in which Karpenter is usually installed, and cannot run a pod that may create NodeClaims.
func (w *rivalWatch) counts(ctx context.Context, namespace, holder string, watched *watchedLease) bool {
	switch {
	case len(w.namespaces) > 0:
		return slices.Contains(w.namespaces, namespace)
	case namespace == metav1.NamespaceSystem || namespace == "karpenter":
		return true
	case time.Since(watched.reviewed) < minLeaseTerm:
		return watched.mayProvision
	}
	switch allowed, err := w.mayCreateNodeClaims(ctx, namespace, holder); {
	case err != nil:
		log.FromContext(ctx).Error(err, "cannot tell whether the holder of a lease is another Karpenter", "namespace", namespace)
	default:
		watched.mayProvision, watched.reviewed = allowed, time.Now()
	}
	return watched.mayProvision
}

// mayCreateNodeClaims asks about the service account of the holder's pod. A holder's identity begins with its host name.
func (w *rivalWatch) mayCreateNodeClaims(ctx context.Context, namespace, holder string) (bool, error) {
	var pods corev1.PodList
	if err := w.pods.List(ctx, &pods, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	host, _, _ := strings.Cut(holder, "_")
	accounts := lo.Uniq(lo.FilterMap(lo.ToSlicePtr(pods.Items), func(pod *corev1.Pod, _ int) (string, bool) {
		// A pod on the host's network has the host's name, which need not be the Node's.
		return pod.Spec.ServiceAccountName, pod.Name == host || pod.Spec.HostNetwork
	}))
	for _, account := range lo.Slice(accounts, 0, maxHolderAccounts) {
		review, err := w.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + namespace + ":" + account,
				Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace},
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Group: apis.Group, Resource: "nodeclaims"},
			},
		}, metav1.CreateOptions{})
		if err != nil || review.Status.Allowed {
			return err == nil, err
		}
	}
	return false, nil
}
