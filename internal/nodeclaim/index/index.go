// Package index adds the cache indexes that Karpenter's helpers look objects up by.
package index

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Index is a cache index on one field of one kind.
type Index struct {
	object  client.Object
	field   string
	extract client.IndexerFunc
}

// Ensure adds each index unless the cache has one of that name already.
func Ensure(ctx context.Context, indexer client.FieldIndexer, indexes ...Index) error {
	for _, index := range indexes {
		err := indexer.IndexField(ctx, index.object, index.field, index.extract)
		// Match the text: client-go has no typed error for a duplicate index, and no way to check for it beforehand.
		if err != nil && !strings.Contains(err.Error(), "indexer conflict") {
			return fmt.Errorf("indexing %T by %s: %w", index.object, index.field, err)
		}
	}
	return nil
}

// NodeByProviderID indexes Nodes by spec.providerID, to find a NodeClaim's Nodes.
func NodeByProviderID() Index {
	return by(&corev1.Node{}, "spec.providerID", func(n *corev1.Node) string { return n.Spec.ProviderID })
}

// ClaimByProviderID indexes NodeClaims by status.providerID, to find a Node's NodeClaims.
func ClaimByProviderID() Index {
	return by(&v1.NodeClaim{}, "status.providerID", func(c *v1.NodeClaim) string { return c.Status.ProviderID })
}

// PodByNode indexes pods by spec.nodeName.
func PodByNode() Index {
	return by(&corev1.Pod{}, "spec.nodeName", func(p *corev1.Pod) string { return p.Spec.NodeName })
}

// VolumeAttachmentByNode indexes VolumeAttachments by spec.nodeName.
func VolumeAttachmentByNode() Index {
	return by(&storagev1.VolumeAttachment{}, "spec.nodeName", func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName })
}

// ByNodeClass indexes NodeClaims and NodePools by the group, kind and name of their nodeClassRef.
func ByNodeClass() []Index {
	var indexes []Index
	for name, part := range map[string]func(*v1.NodeClassReference) string{
		"group": func(ref *v1.NodeClassReference) string { return ref.Group },
		"kind":  func(ref *v1.NodeClassReference) string { return ref.Kind },
		"name":  func(ref *v1.NodeClassReference) string { return ref.Name },
	} {
		indexes = append(indexes,
			by(&v1.NodeClaim{}, "spec.nodeClassRef."+name,
				func(c *v1.NodeClaim) string { return part(c.Spec.NodeClassRef) }),
			by(&v1.NodePool{}, "spec.template.spec.nodeClassRef."+name,
				func(p *v1.NodePool) string { return part(p.Spec.Template.Spec.NodeClassRef) }),
		)
	}
	return indexes
}

func by[T client.Object](object T, field string, value func(T) string) Index {
	return Index{object: object, field: field, extract: func(o client.Object) []string {
		typed, ok := o.(T)
		if !ok {
			return nil
		}
		return []string{value(typed)}
	}}
}
