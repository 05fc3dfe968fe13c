package lifecycle_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	fakeprovider "sigs.k8s.io/karpenter/pkg/cloudprovider/fake"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// A NodeClaim is launched, its Node joins, and the Initialized condition lists what still blocks the Node.
// In a real program, call Register, and the manager calls Reconcile.
func ExampleController() {
	ctx := context.Background()
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu", CreationTimestamp: metav1.Now()},
		Spec: v1.NodeClaimSpec{
			NodeClassRef:  &v1.NodeClassReference{Group: "karpenter.test.sh", Kind: "TestNodeClass", Name: "default"},
			StartupTaints: []corev1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule}},
		},
	}
	kube := fake.NewClientBuilder().WithObjects(claim).WithStatusSubresource(claim).Build()

	burnIn := func(context.Context, *corev1.Node, *v1.NodeClaim) ([]lifecycle.Blocker, error) {
		return []lifecycle.Blocker{{Reason: "BurnInPending", Message: "the burn-in has not finished"}}, nil
	}
	controller := lifecycle.NewController(clock.RealClock{}, kube, fakeprovider.NewCloudProvider(),
		events.NewRecorder(&record.FakeRecorder{}), lifecycle.WithInitializationChecks(burnIn))

	if _, err := controller.Reconcile(ctx, claim); err != nil {
		log.Fatal(err)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gpu-7"}, Spec: corev1.NodeSpec{ProviderID: claim.Status.ProviderID}}
	if err := kube.Create(ctx, node); err != nil {
		log.Fatal(err)
	}
	if _, err := controller.Reconcile(ctx, claim); err != nil {
		log.Fatal(err)
	}

	condition := claim.StatusConditions().Get(v1.ConditionTypeInitialized)
	fmt.Println(condition.Reason)
	fmt.Println(condition.Message)
	// Output:
	// NodeNotReady
	// node gpu-7: the kubelet does not report Ready; startup taint node.cilium.io/agent-not-ready:NoSchedule has not been removed; the burn-in has not finished
}

func ExampleStartupTaintsRemoved() {
	cilium := corev1.Taint{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule}
	claim := &v1.NodeClaim{Spec: v1.NodeClaimSpec{StartupTaints: []corev1.Taint{cilium}}}
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{cilium}}}

	if taint, removed := lifecycle.StartupTaintsRemoved(node, claim); !removed {
		fmt.Println("waiting for", taint.ToString())
	}
	// Output: waiting for node.cilium.io/agent-not-ready:NoSchedule
}
