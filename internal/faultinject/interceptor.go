// Package faultinject lets tests fail, delay or count a controller's calls. An [Interceptor] wraps the controller's API
// writes and cloud provider calls, and [NewMemoryCluster] provides a client that needs no API server.
package faultinject

import (
	"context"
	"path"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

// The values of Call.Name for cloud provider calls.
const (
	Create = "Create"
	Delete = "Delete"
	Get    = "Get"
	List   = "List"
)

// Call is one intercepted API write or cloud provider call.
type Call struct {
	// Name is the name of a provider method, or describes a write, such as "patch NodeClaim/status".
	Name string
	// Object is the object being written, or nil for a provider call. After Do, it contains the API server's reply.
	Object client.Object
	// Do makes the real call.
	Do func() error
}

// Interceptor runs in place of each call, and decides whether to make the real call with Call.Do. If it returns an
// error, the caller gets that error and no result, even if the real call was made.
type Interceptor func(Call) error

// Client returns kube with its writes intercepted.
func (f Interceptor) Client(kube client.WithWatch) client.WithWatch {
	write := func(verb, subresource string, object client.Object, do func() error) error {
		kind := reflect.TypeOf(object).Elem().Name()
		return f(Call{Name: verb + " " + path.Join(kind, subresource), Object: object, Do: do})
	}
	return interceptor.NewClient(kube, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return write("create", "", o, func() error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			return write("update", "", o, func() error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			return write("patch", "", o, func() error { return c.Patch(ctx, o, p, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return write("delete", "", o, func() error { return c.Delete(ctx, o, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, sub string, o client.Object, opts ...client.SubResourceUpdateOption) error {
			return write("update", sub, o, func() error { return c.SubResource(sub).Update(ctx, o, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, sub string, o client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
			return write("patch", sub, o, func() error { return c.SubResource(sub).Patch(ctx, o, p, opts...) })
		},
	})
}

// Provider returns inner with its Create, Delete, Get and List calls intercepted.
func (f Interceptor) Provider(inner cloudprovider.CloudProvider) cloudprovider.CloudProvider {
	return provider{CloudProvider: inner, intercept: f}
}

type provider struct {
	cloudprovider.CloudProvider
	intercept Interceptor
}

func (p provider) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	return through(p.intercept, Create, func() (*v1.NodeClaim, error) { return p.CloudProvider.Create(ctx, claim) })
}

func (p provider) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	return through(p.intercept, Get, func() (*v1.NodeClaim, error) { return p.CloudProvider.Get(ctx, providerID) })
}

func (p provider) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	return through(p.intercept, List, func() ([]*v1.NodeClaim, error) { return p.CloudProvider.List(ctx) })
}

func (p provider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	return p.intercept(Call{Name: Delete, Do: func() error { return p.CloudProvider.Delete(ctx, claim) }})
}

func through[T *v1.NodeClaim | []*v1.NodeClaim](f Interceptor, name string, call func() (T, error)) (T, error) {
	var result T
	err := f(Call{Name: name, Do: func() (err error) {
		result, err = call()
		return err
	}})
	if err != nil {
		return nil, err
	}
	return result, nil
}
