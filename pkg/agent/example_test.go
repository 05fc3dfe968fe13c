package agent_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// The taint stays until the daemon listens. In a real program, call SetupWithManager,
// and the manager calls Reconcile.
func ExampleTaintRemover() {
	ctx := context.Background()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu-7"},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: v1alpha1.AgentNotReadyTaintKey, Effect: corev1.TaintEffectNoSchedule}}},
	}
	remover := &agent.TaintRemover{
		Client:     fake.NewClientBuilder().WithObjects(node).Build(),
		NodeName:   node.Name,
		SocketPath: filepath.Join(os.TempDir(), fmt.Sprint("cni-", os.Getpid(), ".sock")),
	}
	check := func() {
		key := client.ObjectKeyFromObject(node)
		if _, err := remover.Reconcile(ctx, reconcile.Request{NamespacedName: key}); err != nil {
			log.Fatal(err)
		}
		if err := remover.Client.Get(ctx, key, node); err != nil {
			log.Fatal(err)
		}
		fmt.Println("taints:", len(node.Spec.Taints))
	}

	check()
	daemon, err := net.Listen("unix", remover.SocketPath)
	if err != nil {
		log.Fatal(err)
	}
	defer daemon.Close()
	check()
	// Output:
	// taints: 1
	// taints: 0
}
