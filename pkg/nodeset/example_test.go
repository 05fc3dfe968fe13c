package nodeset_test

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
	"github.com/slipway-sh/slipway/pkg/nodeset"
)

// A NodeSet with two replicas gets two numbered pods. In a real program, call SetupWithManager, and the manager
// calls Reconcile.
func ExampleNewReconciler() {
	ctx, scheme := context.Background(), runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		log.Fatal(err)
	}
	labels := map[string]string{"app": "slurmd"}
	set := &v1alpha1.NodeSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "slurm", Name: "workers"},
		Spec: v1alpha1.NodeSetSpec{
			Replicas: new(int32(2)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "slurmd", Image: "example.com/slurmd"}}},
			},
		},
	}
	kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(set).WithStatusSubresource(set).Build()

	reconciler := nodeset.NewReconciler(kube, nodeset.NewClientMap())
	if _, err := reconciler.Reconcile(ctx, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(set)}); err != nil {
		log.Fatal(err)
	}

	var pods corev1.PodList
	if err := kube.List(ctx, &pods); err != nil {
		log.Fatal(err)
	}
	for _, pod := range pods.Items {
		fmt.Println(pod.Name)
	}
	// Output:
	// workers-0
	// workers-1
}

// This example runs the reconciler on a manager. It needs a cluster with Slipway's CRDs installed.
func ExampleNodeSetReconciler_SetupWithManager() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := nodeset.NewReconciler(mgr.GetClient(), nodeset.NewClientMap()).SetupWithManager(mgr); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
