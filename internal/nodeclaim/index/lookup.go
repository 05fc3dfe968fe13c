package index

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Nodes returns the Nodes with the providerID. An empty providerID matches nothing.
func Nodes(ctx context.Context, reader client.Reader, providerID string) ([]*corev1.Node, error) {
	return lookUp[*corev1.Node](ctx, reader, NodeByProviderID(), &corev1.NodeList{}, providerID)
}

// Claims returns the NodeClaims with the providerID. An empty providerID matches nothing.
func Claims(ctx context.Context, reader client.Reader, providerID string) ([]*v1.NodeClaim, error) {
	return lookUp[*v1.NodeClaim](ctx, reader, ClaimByProviderID(), &v1.NodeClaimList{}, providerID)
}

// Pods returns the pods that are bound to the Node.
func Pods(ctx context.Context, reader client.Reader, nodeName string) ([]*corev1.Pod, error) {
	return lookUp[*corev1.Pod](ctx, reader, PodByNode(), &corev1.PodList{}, nodeName)
}

// lookUp returns copies of the objects whose indexed field equals value. If the index is missing, it lists all objects
// of the kind and filters them. That happens with an uncached client, and with a reconciler that was not registered
// with a manager. Each kind of client reports a missing index differently, so any error triggers the fallback.
func lookUp[T client.Object](ctx context.Context, reader client.Reader, index Index, list client.ObjectList, value string) ([]T, error) {
	if value == "" {
		return nil, nil
	}
	if reader.List(ctx, list, client.MatchingFields{index.field: value}, client.UnsafeDisableDeepCopy) != nil {
		if err := reader.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	var found []T
	err := meta.EachListItem(list, func(item runtime.Object) error {
		if shared, ok := item.(T); ok && index.extract(shared)[0] == value {
			own, _ := shared.DeepCopyObject().(T)
			found = append(found, own)
		}
		return nil
	})
	return found, err
}
