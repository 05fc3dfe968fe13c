package faultinject

import (
	"context"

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
func NewMemoryCluster(clk clock.PassiveClock) client.WithWatch {
	return fake.NewClientBuilder().
		// The default tracker also keeps managed fields, which nothing here reads.
		WithObjectTracker(clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())).
		WithStatusSubresource(&v1.NodeClaim{}, &v1.NodePool{}).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.CreateOption) error {
				object.SetUID(uuid.NewUUID())
				object.SetCreationTimestamp(metav1.NewTime(clk.Now()))
				object.SetGeneration(1)
				return c.Create(ctx, object, opts...)
			},
		}).Build()
}
