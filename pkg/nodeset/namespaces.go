package nodeset

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/slipway-sh/slipway/internal/kube/trim"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// syncRetry is how often a NodeSet checks whether its namespace's cache has synced.
const syncRetry = time.Second

// A namespaceCache holds what NodeSets create in one namespace. Nothing waits for it to sync, so a namespace that has been
// deleted, or whose Role is missing, stops no other.
type namespaceCache struct {
	objects cache.Cache
	synced  []toolscache.InformerSynced
	// forbidden is set once the API server has refused a list or a watch.
	forbidden atomic.Bool
}

// watchChildren returns the sources of events for the objects that NodeSets create.
func (r *NodeSetReconciler) watchChildren(mgr manager.Manager, w waker) ([]source.Source, error) {
	if r.Namespaces == nil {
		return childSources(mgr.GetCache(), w), nil
	}
	var sources []source.Source
	r.childCaches = map[string]*namespaceCache{}
	for _, namespace := range r.Namespaces {
		c, err := newNamespaceCache(mgr, namespace)
		if err != nil {
			return nil, fmt.Errorf("setting up the cache of namespace %s: %w", namespace, err)
		}
		r.childCaches[namespace] = c
		for _, s := range childSources(c.objects, w) {
			// A controller does not wait for a plain function to sync.
			sources = append(sources, source.Func(s.Start))
		}
	}
	return sources, nil
}

func childSources(objects cache.Cache, w waker) []source.Source {
	return []source.Source{
		watches.In(objects, &corev1.Pod{}, w.onPod),
		watches.In(objects, &corev1.PersistentVolumeClaim{}, onChild),
		watches.In(objects, &policyv1.PodDisruptionBudget{}, onChild),
		watches.In(objects, &appsv1.ControllerRevision{}, onChild),
	}
}

func newNamespaceCache(mgr manager.Manager, namespace string) (*namespaceCache, error) {
	c := &namespaceCache{}
	var err error
	c.objects, err = cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultNamespaces: map[string]cache.Config{namespace: {}}, DefaultTransform: trim.Object, NewInformer: trim.NewInformer,
		DefaultWatchErrorHandler: func(ctx context.Context, reflector *toolscache.Reflector, err error) {
			c.forbidden.CompareAndSwap(false, apierrors.IsForbidden(err))
			toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
		},
	})
	if err != nil {
		return nil, err
	}
	for _, kind := range []client.Object{&corev1.Pod{}, &corev1.PersistentVolumeClaim{}, &policyv1.PodDisruptionBudget{}, &appsv1.ControllerRevision{}} {
		informer, err := c.objects.GetInformer(context.Background(), kind)
		if err != nil {
			return nil, err
		}
		c.synced = append(c.synced, informer.HasSynced)
	}
	return c, mgr.Add(manager.RunnableFunc(c.objects.Start))
}

func (c *namespaceCache) hasSynced() bool {
	return !slices.ContainsFunc(c.synced, func(synced toolscache.InformerSynced) bool { return !synced() })
}

// findChildren sets p.children, and reports whether the NodeSet can be reconciled. If its namespace is not allowed, it says
// so in the status.
func (p *pass) findChildren(ctx context.Context) (served bool, err error) {
	namespace := p.set.Namespace
	switch c := p.childCaches[namespace]; {
	case p.Namespaces != nil && !slices.Contains(p.Namespaces, namespace):
		return false, p.reportNotAllowed(ctx, "the controller does not serve this namespace, so the pods stay as they are; add "+namespace+" to the chart's nodesets.namespaces")
	case c == nil:
		p.children = p.Client
	case c.hasSynced():
		p.children = c.objects
	default:
		p.after(syncRetry)
		if c.forbidden.Load() {
			err = p.reportNotAllowed(ctx, "the controller may not read this namespace, so the pods stay as they are; upgrade the chart to restore its Role in "+namespace)
		}
	}
	return p.children != nil, err
}

func (p *pass) reportNotAllowed(ctx context.Context, message string) error {
	return p.editStatus(ctx, func(s *v1alpha1.NodeSetStatus) {
		p.setCondition(s, v1alpha1.ConditionReady, v1alpha1.ReasonNamespaceNotAllowed, message)
	})
}
