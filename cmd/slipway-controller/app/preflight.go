package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

// requestTimeout bounds each request made before the manager starts.
const requestTimeout = 10 * time.Second

// prepareCluster finds what would keep the controller from working, while the
// cause can still be given on one line. A running manager would retry for ever.
func prepareCluster(ctx context.Context, config *rest.Config, s *settings) error {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS = requestTimeout, -1
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("using the kubeconfig: %w", err)
	}
	// Unlike /version, /api needs credentials.
	switch err := cluster.RESTClient().Get().AbsPath("/api").Do(ctx).Error(); {
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return fmt.Errorf("the cluster at %s refuses these credentials: %w", config.Host, err)
	case err != nil:
		return fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, err)
	}
	if s.leaderElect {
		if err := checkLease(ctx, cluster, s.leaseNamespace); err != nil {
			return err
		}
	}
	if s.provider != providerNone {
		if err := cmp.Or(rivalCheck{cluster.CoordinationV1(), clock.RealClock{}, s.rivalNamespaces}.find(ctx)); err != nil {
			return err
		}
	}
	if s.installCRDs || s.installKarpenterCRDs {
		if err := installCRDs(ctx, config, s); err != nil {
			return err
		}
	}
	if err := checkCRDs(ctx, cluster.Discovery(), s); err != nil {
		return err
	}
	return s.maintenance.check(ctx, cluster)
}

// checkLease catches a controller that would look healthy and never lead.
func checkLease(ctx context.Context, cluster kubernetes.Interface, namespace string) error {
	const wayOut = "set --leader-election-namespace, or --leader-elect=false for a single replica"
	// Only a clear answer counts: a least-privilege role may not read namespaces.
	if _, err := cluster.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("namespace %s, for the leader's lease, does not exist; %s", namespace, wayOut)
	}
	if denied(ctx, cluster, authorizationv1.ResourceAttributes{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: namespace, Name: leaseName}) {
		return fmt.Errorf("these credentials may not update lease %s/%s; grant that, %s", namespace, leaseName, wayOut)
	}
	return nil
}

// denied is true only on a clear answer.
func denied(ctx context.Context, cluster kubernetes.Interface, request authorizationv1.ResourceAttributes) bool {
	review, err := cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request},
	}, metav1.CreateOptions{})
	return err == nil && !review.Status.Allowed
}
