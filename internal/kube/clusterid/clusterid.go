// Package clusterid identifies a cluster, so that a machine can record which cluster it was launched for.
package clusterid

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Source reads the ID of one cluster, and remembers it.
type Source struct {
	Reader client.Reader
	known  atomic.Pointer[string]
}

// Get returns the UID of the namespace kube-system, which survives a restore of etcd. It returns "" if the client may not
// read that namespace. No machine then counts as this cluster's.
func (s *Source) Get(ctx context.Context) (string, error) {
	if known := s.known.Load(); known != nil {
		return *known, nil
	}
	// A manager's client reads an unstructured object directly, and so needs no permission to watch namespaces.
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	switch err := s.Reader.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, namespace); {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("reading namespace %s, whose UID identifies this cluster: %w", metav1.NamespaceSystem, err)
	}
	id := string(namespace.GetUID())
	s.known.Store(&id)
	return id, nil
}
