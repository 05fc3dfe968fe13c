package faultinject

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// NewMemoryCluster returns a client for an empty in-memory cluster, for simulations that run thousands of scenarios on
// a fake clock. It supports conflicts, finalizers and status subresources, and gives each new object a UID and a
// creation time from clk. It has no validation and no garbage collection.
// The NodeClaims, the NodePools, the built-in kinds and those in withStatus have a status subresource.
func NewMemoryCluster(clk clock.PassiveClock, withStatus ...client.Object) client.WithWatch {
	return fake.NewClientBuilder().
		// The default tracker also keeps managed fields, which nothing here reads.
		WithObjectTracker(clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())).
		WithStatusSubresource(&v1.NodeClaim{}, &v1.NodePool{}).WithStatusSubresource(withStatus...).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(object client.Object) []string {
			pod, _ := object.(*corev1.Pod)
			return []string{pod.Spec.NodeName}
		}).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.CreateOption) error {
				object.SetUID(uuid.NewUUID())
				object.SetCreationTimestamp(metav1.NewTime(clk.Now()))
				object.SetGeneration(1)
				return c.Create(ctx, object, opts...)
			},
		}).Build()
}
