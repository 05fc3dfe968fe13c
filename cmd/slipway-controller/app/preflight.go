package app

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/slipway-sh/slipway/internal/leader"
)

// requestTimeout bounds each request made before the manager starts.
const requestTimeout = 10 * time.Second

// prepareCluster runs the preflight checks, and installs the CRDs that the flags ask for. It finds problems
// while the command can still exit with their cause on one line: a running manager would retry for ever.
func (c *controller) prepareCluster(ctx context.Context, config *rest.Config) error {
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
	if c.settings.leaderElect {
		if err := checkLease(ctx, cluster, c.settings.leaseNamespace); err != nil {
			return err
		}
	}
	if err := c.ensureCRDs(ctx, config, cluster); err != nil {
		return err
	}
	for _, f := range c.features {
		if err := f.preflight(ctx, cluster); err != nil {
			return err
		}
	}
	return nil
}

// ensureCRDs installs the CRDs that the flags ask for, and checks that the cluster serves all that the features need.
func (c *controller) ensureCRDs(ctx context.Context, config *rest.Config, cluster kubernetes.Interface) error {
	var needed []*crd
	for _, f := range c.features {
		needed = append(needed, f.crds()...)
	}
	if c.settings.installCRDs || c.settings.installKarpenterCRDs {
		if err := installCRDs(ctx, config, needed, c.settings); err != nil {
			return err
		}
	}
	return checkCRDs(ctx, cluster.Discovery(), needed, c.settings)
}

// checkLease catches a controller that would look healthy and never lead.
func checkLease(ctx context.Context, cluster kubernetes.Interface, namespace string) error {
	const wayOut = "set --leader-election-namespace, or --leader-elect=false for a single replica"
	// Only a clear answer counts: a least-privilege role may not read namespaces.
	if _, err := cluster.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("namespace %s, for the leader's lease, does not exist; %s", namespace, wayOut)
	}
	if denied(ctx, cluster, authorizationv1.ResourceAttributes{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: namespace, Name: leader.LeaseName}) {
		return fmt.Errorf("these credentials may not update lease %s/%s; grant that, %s", namespace, leader.LeaseName, wayOut)
	}
	return nil
}

// denied reports whether the API server says that these credentials may not make the request.
// It is false if the question itself fails.
func denied(ctx context.Context, cluster kubernetes.Interface, request authorizationv1.ResourceAttributes) bool {
	review, err := cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request},
	}, metav1.CreateOptions{})
	return err == nil && !review.Status.Allowed
}
