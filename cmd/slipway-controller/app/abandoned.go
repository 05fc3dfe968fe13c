package app

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state/informer"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
)

// abandoned claims are kept from Karpenter's cluster state, which stops all scheduling
// while any claim lacks a providerID. Such a claim stays until its launch is cancelled,
// and whatever made the launch fail can hold that up for as long as it lasts.
func abandoned(claim v1.NodeClaim) bool {
	return claim.DeletionTimestamp != nil && claim.Status.ProviderID == ""
}

// controllersClient is for Karpenter's controllers. One of them feeds claims to the cluster state.
type controllersClient struct{ client.Client }

func (c controllersClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, opts...)
	if claim, ok := object.(*v1.NodeClaim); ok && err == nil && abandoned(*claim) && injection.GetControllerName(ctx) == new(informer.NodeClaimController).Name() {
		return apierrors.NewNotFound(schema.GroupResource{Group: apis.Group, Resource: "nodeclaims"}, key.Name)
	}
	return err
}

// stateClient is for the cluster state, which at first waits to be fed every claim that it lists.
type stateClient struct{ client.Client }

func (c stateClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := c.Client.List(ctx, list, opts...)
	if claims, ok := list.(*v1.NodeClaimList); ok {
		claims.Items = slices.DeleteFunc(claims.Items, abandoned)
	}
	return err
}
