package clusterapi_test

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/lifecycle/lifecycletest"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestListReadsEveryPage(t *testing.T) {
	r := newRig(t, interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
		paged := new(client.ListOptions).ApplyOptions(opts).Limit > 0
		return c.List(ctx, list, append(opts, client.Limit(lo.Ternary[int64](paged, 2, 0)))...)
	}})
	for range 3 {
		r.launch(r.claim())
	}
	expect.Equal(t, "instances", len(lo.Must(r.List(t.Context()))), 3)
}

func TestListAndGetShowOnlyTheMachinesOfClaims(t *testing.T) {
	r := newRig(t)
	running, pending, failed, foreign := r.launch(r.claim()), r.start(r.claim()), r.start(r.claim()), r.launch(r.claim())
	r.patch("Machine", failed.Name, declaredFailed)
	r.patch("Machine", running.Name, declaredFailed)
	r.patch("Machine", foreign.Name, `{"metadata": {"labels": null}}`)

	type shown struct {
		ProviderID string
		Ending     bool
	}
	expect.Equal(t, "instances", lo.SliceToMap(lo.Must(r.List(t.Context())), func(i *v1.NodeClaim) (string, shown) {
		return i.Name + string(i.UID), shown{i.Status.ProviderID, i.DeletionTimestamp != nil}
	}), map[string]shown{
		running.Name + string(running.UID): {ProviderID: running.Status.ProviderID},
		pending.Name + string(pending.UID): {},
		failed.Name + string(failed.UID):   {Ending: true},
	})

	expect.Equal(t, "the one that runs", lo.Must(r.Get(t.Context(), running.Status.ProviderID)), running)
	_, err := r.Get(t.Context(), foreign.Status.ProviderID)
	expect.Equal(t, "another's is not found", cloudprovider.IsNodeClaimNotFoundError(err), true)
	_, err = r.Get(t.Context(), "")
	expect.ErrorHas(t, err, "needs a providerID")
}

func TestDeleteSparesClusterAPIItsDrain(t *testing.T) {
	r := newRig(t)
	claim := r.start(r.claim())
	r.patch("Machine", claim.Name, `{"metadata": {"finalizers": ["machine.cluster.x-k8s.io"]}}`)
	for range 2 {
		expect.NoError(t, r.Delete(t.Context(), claim))
	}
	machine := r.there.Get(t, "Machine", claim.Name)
	expect.Equal(t, "it is being deleted, with no drain and no wait for volumes", []bool{
		machine.GetDeletionTimestamp() != nil,
		lo.HasKey(machine.GetAnnotations(), "machine.cluster.x-k8s.io/exclude-node-draining"),
		lo.HasKey(machine.GetAnnotations(), "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"),
	}, []bool{true, true, true})

	r.drop("Machine", claim.Name)
	expect.Equal(t, "it is reported gone", cloudprovider.IsNodeClaimNotFoundError(r.Delete(t.Context(), claim)), true)
}

func TestDeleteFindsAMachineThatLostItsAnnotation(t *testing.T) {
	r := newRig(t)
	instance := r.launch(r.claim())
	r.patch("Machine", instance.Name, `{"metadata": {"annotations": null}}`)
	expect.NoError(t, r.Delete(t.Context(), instance))
	expect.Equal(t, "Machines", r.there.List(t, "Machine"), nil)
}

// slowClusterAPI plays Cluster API. What it has to do, it does once the provider has looked a few more times.
func slowClusterAPI() interceptor.Funcs {
	var chores []func() error
	later := func(chore func() error) { chores = append(chores, nil, nil, chore) }
	tick := func(object runtime.Object) (err error) {
		if len(chores) == 0 || !strings.HasPrefix(object.GetObjectKind().GroupVersionKind().Kind, "Machine") {
			return nil
		}
		if chores[0] != nil {
			err = client.IgnoreNotFound(chores[0]())
		}
		chores = chores[1:]
		return err
	}
	named := func(kind string, like client.Object) *unstructured.Unstructured {
		return capi.Namespace{Name: like.GetNamespace()}.Object(kind, like.GetName())
	}
	patch := func(c client.Client, like client.Object, content string) error {
		return c.Patch(context.Background(), named("Machine", like), client.RawPatch(types.MergePatchType, []byte(content)))
	}
	return interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
			return cmp.Or(tick(object), c.Get(ctx, key, object, opts...))
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return cmp.Or(tick(list), c.List(ctx, list, opts...))
		},
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.CreateOption) error {
			switch object.GetObjectKind().GroupVersionKind().Kind {
			case "Machine":
				object.SetFinalizers([]string{"machine.cluster.x-k8s.io"})
			case "FleetMachine":
				later(func() error {
					return patch(c, object, `{"spec": {"providerID": "fleet://`+string(object.GetUID())+`"}}`)
				})
			}
			return c.Create(ctx, object, opts...)
		},
		Delete: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.DeleteOption) error {
			later(func() error {
				return cmp.Or(c.Delete(context.Background(), named("KubeadmConfig", object)), c.Delete(context.Background(), named("FleetMachine", object)),
					patch(c, object, `{"metadata": {"finalizers": null}}`))
			})
			return c.Delete(ctx, object, opts...)
		},
	}
}

func TestSimulatedCrashesDuplicateAndLeakNothing(t *testing.T) {
	r := newRig(t, slowClusterAPI())
	lifecycletest.Run(t, r.Provider, lifecycletest.Config{Claim: r.claim(), Options: []lifecycle.Option{lifecycle.WithIdempotentCreate()}})
	expect.Equal(t, "objects", r.objects(), nil)
}
