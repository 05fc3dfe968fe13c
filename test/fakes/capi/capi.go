// Package capi gives a test's API server Cluster API's own CRDs, and those of
// "fleet", a provider that exists only in tests.
package capi

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// Kind returns the group and version of one of Cluster API's kinds, kubeadm's or fleet's.
func Kind(kind string) schema.GroupVersionKind {
	group := "cluster.x-k8s.io"
	switch {
	case strings.Contains(kind, "Config"):
		group = "bootstrap." + group
	case kind == "FleetControlPlane":
		group = "controlplane." + group
	case strings.HasPrefix(kind, "Fleet"):
		group = "infrastructure." + group
	}
	return schema.GroupVersionKind{Group: group, Version: "v1beta2", Kind: kind}
}

// Install takes the folder of Cluster API's source.
func Install(env *testenv.Env, source string) error {
	_, err := envtest.InstallCRDs(env.Config, envtest.CRDInstallOptions{
		Paths: []string{filepath.Join(source, "config/crd/bases"), filepath.Join(source, "bootstrap/kubeadm/config/crd/bases")},
		CRDs: lo.Map([]string{"FleetCluster", "FleetControlPlane", "FleetConfig", "FleetConfigTemplate", "FleetMachine", "FleetMachineTemplate"},
			func(kind string, _ int) *apiextensionsv1.CustomResourceDefinition { return fleetCRD(Kind(kind)) }),
		ErrorIfPathMissing: true, MaxTime: time.Minute,
	})
	return err
}

// fleetCRD takes any content, except that spec.disks is at most 8.
func fleetCRD(kind schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	type properties = map[string]apiextensionsv1.JSONSchemaProps
	open := func(known properties) apiextensionsv1.JSONSchemaProps {
		return apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true), Properties: known}
	}
	plural := strings.ToLower(kind.Kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group, Labels: map[string]string{"cluster.x-k8s.io/v1beta2": kind.Version}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: new(open(properties{"spec": open(properties{"disks": {Type: "integer", Maximum: new(8.0)}})})),
				},
			}},
		},
	}
}

// Namespace is one namespace of a management cluster.
type Namespace struct {
	*testenv.Env
	Name string
}

// Object returns an empty one of that kind and name.
func (n Namespace) Object(kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(Kind(kind))
	object.SetNamespace(n.Name)
	object.SetName(name)
	return object
}

// Add creates an object with the content, which is JSON.
func (n Namespace) Add(t *testing.T, kind, name, content string) {
	t.Helper()
	object := &unstructured.Unstructured{}
	expect.NoError(t, json.Unmarshal([]byte(content), &object.Object))
	object.SetGroupVersionKind(Kind(kind))
	object.SetName(name)
	object.SetNamespace(n.Name)
	expect.NoError(t, n.Client.Create(t.Context(), object))
}

// Patch merges the JSON into the object, and into its status where that is a subresource.
func (n Namespace) Patch(t *testing.T, kind, name, content string) {
	t.Helper()
	expect.NoError(t, Merge(t.Context(), n.Client, n.Object(kind, name), content))
}

// Merge is [Namespace.Patch] for a controller.
func Merge(ctx context.Context, kube client.Client, object *unstructured.Unstructured, content string) error {
	patch := client.RawPatch(types.MergePatchType, []byte(content))
	if err := kube.Patch(ctx, object, patch); err != nil {
		return err
	}
	return client.IgnoreNotFound(kube.Status().Patch(ctx, object, patch))
}

// Get fails the test if there is no such object.
func (n Namespace) Get(t *testing.T, kind, name string) *unstructured.Unstructured {
	t.Helper()
	object := n.Object(kind, name)
	expect.NoError(t, n.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

// List returns the objects of these kinds, as "Kind/name".
func (n Namespace) List(t *testing.T, kinds ...string) (found []string) {
	t.Helper()
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(Kind(kind + "List"))
		expect.NoError(t, n.Client.List(t.Context(), list, client.InNamespace(n.Name)))
		for _, item := range list.Items {
			found = append(found, kind+"/"+item.GetName())
		}
	}
	return found
}

// Field returns the value at a path such as "spec.version", as JSON. One that is absent is null.
func Field(object *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return string(lo.Must(json.Marshal(value)))
}
