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

// abandoned reports whether the NodeClaim was deleted before it had a providerID. Such claims are hidden
// from Karpenter's cluster state, which stops all scheduling while any claim lacks a providerID. The claim
// stays until its launch is cancelled, and that can take as long as the provider's outage lasts.
func abandoned(claim v1.NodeClaim) bool {
	return claim.DeletionTimestamp != nil && claim.Status.ProviderID == ""
}

// controllersClient is the client of Karpenter's controllers. It hides abandoned claims from
// the one controller that copies claims into the cluster state.
type controllersClient struct{ client.Client }

func (c controllersClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, opts...)
	if claim, ok := object.(*v1.NodeClaim); ok && err == nil && abandoned(*claim) && injection.GetControllerName(ctx) == new(informer.NodeClaimController).Name() {
		return apierrors.NewNotFound(schema.GroupResource{Group: apis.Group, Resource: "nodeclaims"}, key.Name)
	}
	return err
}

// stateClient is the client of the cluster state. It leaves abandoned claims out of lists, because
// at startup the state waits until it has been given every claim that it can list.
type stateClient struct{ client.Client }

func (c stateClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := c.Client.List(ctx, list, opts...)
	if claims, ok := list.(*v1.NodeClaimList); ok {
		claims.Items = slices.DeleteFunc(claims.Items, abandoned)
	}
	return err
}
