package lifecycle_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// more is more claims than a pool may have at work.
const more = 40

func TestSlowCallsDoNotHoldUpAPoolsOtherClaims(t *testing.T) {
	var waiting atomic.Int32
	var gate atomic.Pointer[chan struct{}]
	gate.Store(new(make(chan struct{})))
	hang := func(*v1.NodeClaim) error {
		open := *gate.Load()
		waiting.Add(1)
		select {
		case <-open:
			return nil
		case <-t.Context().Done():
			return errors.New("the test is over")
		}
	}
	// Each call must be under way for every claim at once, before any returns.
	allCall := func(what string) {
		testenv.Await(t, "calls of "+what+" under way", more, waiting.Load)
		waiting.Store(0)
		close(*gate.Swap(new(make(chan struct{}))))
	}
	cloud := &testenv.Cloud{BeforeCreate: hang, BeforeDelete: hang}
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), cloud,
		lifecycle.WithInitializationChecks(func(_ context.Context, _ *corev1.Node, c *v1.NodeClaim) ([]lifecycle.Blocker, error) {
			return nil, hang(c)
		}))

	claims := lo.Times(2*more, func(int) *v1.NodeClaim { return testenv.Claim() })
	for _, half := range lo.Chunk(claims, more) {
		cluster.Create(t, lo.Map(half, func(c *v1.NodeClaim, _ int) client.Object { return c })...)
		allCall("Create")
	}
	for _, claim := range claims[:more] {
		cluster.Create(t, testenv.Node(testenv.AwaitReason(t, &cluster, claim, launched, launched).Status.ProviderID, unregistered))
	}
	allCall("the check")
	for _, claim := range claims[:more] {
		testenv.AwaitReason(t, &cluster, claim, initialized, initialized)
	}
	for _, claim := range claims[more:] {
		expect.NoError(t, cluster.Client.Delete(t.Context(), claim))
	}
	allCall("Delete")
}

func TestATrimmedCacheLosesNothingOnTheServer(t *testing.T) {
	mgr := testenv.NewManager(t, cluster.Config, func(o *manager.Options) { o.Cache = lifecycle.CacheOptions() })
	runController(t.Context(), t, mgr, &testenv.Cloud{})
	claim := testenv.Claim()
	cluster.Create(t, claim)
	node := testenv.Node(testenv.AwaitReason(t, &cluster, claim, launched, launched).Status.ProviderID, unregistered)
	node.Status.Images = []corev1.ContainerImage{{Names: []string{"web"}}}
	pod := testenv.Pod(node.Name)
	pod.Spec.Containers[0].Env, pod.Spec.Containers[0].Ports = []corev1.EnvVar{{Name: "A"}}, []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	cluster.Create(t, node, pod)
	testenv.AwaitReason(t, &cluster, claim, initialized, initialized)

	cachedNode, cachedPod, stored := &corev1.Node{}, &corev1.Pod{}, current(t, node)
	testenv.Eventually(t, func() error {
		return errors.Join(mgr.GetCache().Get(t.Context(), client.ObjectKeyFromObject(node), cachedNode), mgr.GetCache().Get(t.Context(), client.ObjectKeyFromObject(pod), cachedPod))
	})
	expect.Equal(t, "cached images, managed fields, variables and ports",
		[]int{len(cachedNode.Status.Images), len(cachedNode.ManagedFields), len(cachedPod.Spec.Containers[0].Env), len(cachedPod.Spec.Containers[0].Ports)}, []int{0, 0, 0, 1})
	expect.Equal(t, "stored images", stored.Status.Images, node.Status.Images)
	expect.Equal(t, "there are stored managed fields", len(stored.ManagedFields) > 0, true)
}
