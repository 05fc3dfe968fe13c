package integrity_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/integrity"
)

// A FileIntegrity selects a Node, so the reconciler creates a NodeIntegrity, and reports that the Node has not
// been scanned yet. In a real program, call SetupWithManager, and the manager calls Reconcile.
func ExampleNodeReconciler() {
	ctx, scheme := context.Background(), runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		log.Fatal(err)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	allNodes := &v1alpha1.FileIntegrity{ObjectMeta: metav1.ObjectMeta{Name: "hosts"}}
	kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(node, allNodes).Build()

	reconciler := &integrity.NodeReconciler{Client: kube}
	key := client.ObjectKeyFromObject(node)
	if _, err := reconciler.Reconcile(ctx, ctrl.Request{NamespacedName: key}); err != nil {
		log.Fatal(err)
	}

	var state v1alpha1.NodeIntegrity
	if err := errors.Join(kube.Get(ctx, key, &state), kube.Get(ctx, key, node)); err != nil {
		log.Fatal(err)
	}
	fmt.Println("nodeintegrity", state.Name, "has the settings of fileintegrity", state.Spec.FileIntegrity)
	for _, condition := range node.Status.Conditions {
		fmt.Println(condition.Type, condition.Status, condition.Reason)
	}
	// Output:
	// nodeintegrity worker-1 has the settings of fileintegrity hosts
	// slipway.sh/FilesIntact Unknown NotScanned
}

// This example runs the reconciler on a manager. It needs a cluster with Slipway's CRDs installed.
func ExampleAddNodeController() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := integrity.AddNodeController(mgr, integrity.NewMetrics()); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
