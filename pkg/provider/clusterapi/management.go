package clusterapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/fence"
)

// requestTimeout bounds each request to the management cluster.
const requestTimeout = 30 * time.Second

// management is a client for one namespace of the management cluster. Its reads are not cached, because a Machine that
// is not found may be treated as gone.
type management struct {
	namespace, kubeconfig string

	mu     sync.Mutex
	client client.Client
	// loaded is the content of the kubeconfig that client was made from.
	loaded []byte
}

func newManagement(kube client.Client, config Config) (*management, error) {
	if faults := validation.IsDNS1123Label(config.Namespace); len(faults) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", config.Namespace, strings.Join(faults, "; "))
	}
	m := &management{namespace: config.Namespace, kubeconfig: config.Kubeconfig, client: kube}
	_, err := m.connect()
	return m, err
}

// connect returns a client with the current credentials, and rebuilds it if the kubeconfig has changed. It makes no
// request.
func (m *management) connect() (client.Client, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kubeconfig == "" {
		return m.client, nil
	}
	content, err := os.ReadFile(m.kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading the management cluster's kubeconfig: %w", err)
	}
	if m.loaded != nil && bytes.Equal(content, m.loaded) {
		return m.client, nil
	}
	renewed, err := clientFor(m.kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("the management cluster's kubeconfig %s: %w", m.kubeconfig, err)
	}
	m.client, m.loaded = renewed, content
	return renewed, nil
}

// clientFor builds a client from a kubeconfig file. It avoids client-go's usual loader, which falls back to the
// in-cluster configuration if the file is empty.
func clientFor(kubeconfig string) (client.Client, error) {
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	if loaded.Contexts[loaded.CurrentContext] == nil {
		return nil, fmt.Errorf("its current-context is %q, and it has no such context", loaded.CurrentContext)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	// The timeout also covers discovery, which takes no context.
	config.Timeout, config.QPS = requestTimeout, -1
	return client.New(config, client.Options{})
}

func (m *management) do(ctx context.Context, request func(context.Context, client.Client) error) error {
	c, err := m.connect()
	if err := cmp.Or(err, fence.Check(ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx, c)
}

func (m *management) get(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := m.do(ctx, func(ctx context.Context, c client.Client) error {
		return c.Get(ctx, client.ObjectKey{Namespace: m.namespace, Name: name}, object)
	}); err != nil {
		return nil, fmt.Errorf("reading %s: %w", m.title(kind.Kind, name), err)
	}
	return object, nil
}

func (m *management) create(ctx context.Context, object *unstructured.Unstructured) error {
	object.SetNamespace(m.namespace)
	if err := m.do(ctx, func(ctx context.Context, c client.Client) error { return c.Create(ctx, object) }); err != nil {
		return fmt.Errorf("creating %s: %w", m.title(object.GetKind(), object.GetName()), err)
	}
	return nil
}

// title formats an object's kind, namespace and name for a message.
func (m *management) title(kind, name string) string {
	return kind + " " + m.namespace + "/" + name
}
