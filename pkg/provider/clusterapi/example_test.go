package clusterapi_test

import (
	"context"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
)

// The provider reads a ClusterAPINodeClass and the Cluster API objects that it refers to, and offers its instance
// types to the scheduler, with the default overhead and price.
func ExampleNew() {
	bootstrap := v1alpha1.TemplateReference{APIVersion: "bootstrap.cluster.x-k8s.io/v1beta2", Kind: "KubeadmConfigTemplate", Name: "workers"}
	small := v1alpha1.TemplateReference{APIVersion: "infrastructure.cluster.x-k8s.io/v1beta2", Kind: "VSphereMachineTemplate", Name: "small"}
	class := &v1alpha1.ClusterAPINodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: "default"},
		Spec: v1alpha1.ClusterAPINodeClassSpec{
			ClusterName: "prod", Version: "v1.36.1", BootstrapTemplate: bootstrap,
			InstanceTypes: []v1alpha1.ClusterAPIInstanceType{{
				Name: "small", InfrastructureTemplate: small,
				Capacity: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("4Gi")},
			}},
		},
	}
	object := func(apiVersion, kind, name string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "prod", "name": name},
		}}
	}
	kube := fake.NewFakeClient(class, object("cluster.x-k8s.io/v1beta2", "Cluster", "prod"),
		object(bootstrap.APIVersion, bootstrap.Kind, bootstrap.Name), object(small.APIVersion, small.Kind, small.Name))

	provider, err := clusterapi.New(kube, clusterapi.Config{Namespace: "prod"})
	if err != nil {
		log.Fatal(err)
	}
	pool := &v1.NodePool{}
	pool.Spec.Template.Spec.NodeClassRef = &v1.NodeClassReference{Group: v1alpha1.Group, Kind: "ClusterAPINodeClass", Name: class.Name}
	types, err := provider.GetInstanceTypes(context.Background(), pool)
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range types {
		allocatable := t.Allocatable()
		fmt.Printf("%s: cpu %s, memory %s, price %.3f\n", t.Name, allocatable.Cpu(), allocatable.Memory(), t.Offerings[0].Price)
	}
	// Output: small: cpu 2, memory 3689Mi, price 0.076
}

// This example runs the provider and the lifecycle controller on a manager. It needs a cluster that runs
// Cluster API, and has Karpenter's and Slipway's CRDs installed.
func ExampleProvider_Register() {
	ctx := context.Background()
	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	provider, err := clusterapi.New(mgr.GetClient(), clusterapi.Config{Namespace: "prod"})
	if err != nil {
		log.Fatal(err)
	}
	if err := provider.Register(ctx, mgr); err != nil {
		log.Fatal(err)
	}
	claims := lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), provider, events.NewRecorder(mgr.GetEventRecorderFor("slipway")),
		lifecycle.WithIdempotentCreate(), lifecycle.WithDeleteWithoutProviderID(), lifecycle.WithTimeouts(lifecycle.Timeouts{Launch: 30 * time.Minute}))
	if err := claims.Register(ctx, mgr); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctx))
}
