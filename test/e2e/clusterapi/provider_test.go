//go:build e2e

package clusterapi

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	finalizer = "infrastructure.cluster.x-k8s.io/fleet"
	// approved is the annotation without which a FleetMachine is not booted.
	approved = "example.com/approved"
)

// provider is a bootstrap and an infrastructure provider, by Cluster API's contracts.
// The bootstrap data is the kubelet's taints.
type provider struct {
	there capi.Namespace
	power func(context.Context, fleet.Machine)
	// running has, by name, the function that turns a machine off. Only the controller of FleetMachines uses it.
	running map[string]func()
}

func startProvider(t *testing.T, there capi.Namespace, power func(context.Context, fleet.Machine)) {
	p := &provider{there: there, power: power, running: map[string]func(){}}
	t.Cleanup(func() {
		for _, off := range p.running {
			off()
		}
	})
	mgr := testenv.NewManager(t, there.Config)
	for kind, step := range map[string]func(context.Context, *unstructured.Unstructured) error{"FleetConfig": p.bootstrap, "FleetMachine": p.provision} {
		expect.NoError(t, builder.ControllerManagedBy(mgr).For(there.Object(kind, "")).Complete(
			reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
				object := there.Object(kind, req.Name)
				if err := there.Client.Get(ctx, req.NamespacedName, object); err != nil {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				return reconcile.Result{RequeueAfter: 200 * time.Millisecond}, step(ctx, object)
			})))
	}
	testenv.StartManager(t, mgr)
}

// owner returns nil while the object has no Machine.
func (p *provider) owner(ctx context.Context, object client.Object) (*unstructured.Unstructured, error) {
	reference := metav1.GetControllerOf(object)
	if reference == nil || reference.Kind != "Machine" {
		return nil, nil
	}
	machine := p.there.Object(reference.Kind, reference.Name)
	return machine, p.there.Client.Get(ctx, client.ObjectKeyFromObject(machine), machine)
}

func (p *provider) bootstrap(ctx context.Context, config *unstructured.Unstructured) error {
	if machine, err := p.owner(ctx, config); machine == nil || err != nil || capi.Field(config, "status") != "null" {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.there.Name, Name: config.GetName(), OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(config, config.GroupVersionKind())}},
		StringData: map[string]string{"value": capi.Field(config, "spec.taints")},
	}
	if err := p.there.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return capi.Merge(ctx, p.there.Client, config, fmt.Sprintf(`{"status": {"dataSecretName": %q, "initialization": {"dataSecretCreated": true}}}`, secret.Name))
}

func (p *provider) provision(ctx context.Context, object *unstructured.Unstructured) error {
	kube := p.there.Client
	if object.GetDeletionTimestamp() != nil {
		if off, ok := p.running[object.GetName()]; ok {
			off()
		}
		controllerutil.RemoveFinalizer(object, finalizer)
		return kube.Update(ctx, object)
	}
	if controllerutil.AddFinalizer(object, finalizer) {
		return kube.Update(ctx, object)
	}
	machine, err := p.owner(ctx, object)
	if machine == nil || err != nil || capi.Field(object, "spec.providerID") != "null" || !lo.HasKey(object.GetAnnotations(), approved) {
		return err
	}
	data, ready, err := unstructured.NestedString(machine.Object, "spec", "bootstrap", "dataSecretName")
	if !ready {
		return err
	}
	spec := fleet.Machine{Name: object.GetName(), ProviderID: "fleet://" + string(object.GetUID())}
	if err := p.boot(ctx, spec, data); err != nil {
		return err
	}
	return capi.Merge(ctx, kube, object, fmt.Sprintf(`{"spec": {"providerID": %q}, "status": {"initialization": {"provisioned": true}}}`, spec.ProviderID))
}

func (p *provider) boot(ctx context.Context, spec fleet.Machine, data string) error {
	secret := &corev1.Secret{}
	if err := p.there.Client.Get(ctx, client.ObjectKey{Namespace: p.there.Name, Name: data}, secret); err != nil {
		return err
	}
	if err := json.Unmarshal(secret.Data["value"], &spec.Taints); err != nil || lo.HasKey(p.running, spec.Name) {
		return err
	}
	on, cut := context.WithCancel(context.WithoutCancel(ctx))
	var life sync.WaitGroup
	life.Go(func() { p.power(on, spec) })
	p.running[spec.Name] = func() { cut(); life.Wait() }
	return nil
}
