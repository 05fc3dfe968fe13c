package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/maintenance"
)

// A NodeMaintenance cordons and drains a Node, and deleting it returns the Node to service. In a real program,
// call SetupWithManager, and the manager calls Reconcile.
func ExampleNodeMaintenanceReconciler() {
	ctx, scheme := context.Background(), runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		log.Fatal(err)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	request := &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Name: "replace-disk"},
		Spec:       v1alpha1.NodeMaintenanceSpec{NodeName: node.Name},
	}
	// The fake client needs an index to list pods by node, which a real API server does not.
	byNode := func(pod client.Object) []string { return []string{pod.(*corev1.Pod).Spec.NodeName} }
	kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(node, request).WithStatusSubresource(request).
		WithIndex(&corev1.Pod{}, "spec.nodeName", byNode).Build()

	reconciler := &maintenance.NodeMaintenanceReconciler{Client: kube}
	key := client.ObjectKeyFromObject(request)
	reconcile := func() {
		if _, err := reconciler.Reconcile(ctx, ctrl.Request{NamespacedName: key}); err != nil {
			log.Fatal(err)
		}
		if err := kube.Get(ctx, client.ObjectKeyFromObject(node), node); err != nil {
			log.Fatal(err)
		}
		fmt.Println("cordoned:", node.Spec.Unschedulable)
	}

	reconcile()
	if err := kube.Get(ctx, key, request); err != nil {
		log.Fatal(err)
	}
	fmt.Println("phase:", request.Status.Phase)

	if err := kube.Delete(ctx, request); err != nil {
		log.Fatal(err)
	}
	reconcile()
	// Output:
	// cordoned: true
	// phase: Succeeded
	// cordoned: false
}

// This example runs the reconciler on a manager. It needs a cluster with Slipway's CRDs installed.
func ExampleNodeMaintenanceReconciler_SetupWithManager() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		log.Fatal(err)
	}
	reconciler := &maintenance.NodeMaintenanceReconciler{
		Client: mgr.GetClient(),
		Budget: maintenance.Budget{PerLabel: map[string]intstr.IntOrString{"topology.kubernetes.io/zone": intstr.FromInt(1)}},
	}
	if err := reconciler.SetupWithManager(mgr); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
