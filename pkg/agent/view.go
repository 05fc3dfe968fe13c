package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// firstSync is how long the first probe that needs a watch waits for the cache to sync. If the probe failed
// immediately, each restart of the agent could shut an open gate.
const firstSync = 30 * time.Second

// view holds the caches that a Gatekeeper reads: the ReadinessGates, and this node's Node, pods and CSINode.
type view struct {
	node                  *nodeWatch
	gates, pods, csiNodes *lazyWatch
}

// A lazyWatch is an informer that starts when it is first needed. If no gate needs it, it puts no load on the API
// server.
type lazyWatch struct {
	toolscache.SharedIndexInformer
	resource string
	failure  atomic.Pointer[error]

	need   sync.Once
	needed chan struct{}
	since  time.Time
}

func newView(mgr manager.Manager, node *nodeWatch) (*view, error) {
	// Use a separate scheme, because the manager's scheme may lack Slipway's kinds.
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), storagev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	var errs []error
	watch := func(version schema.GroupVersion, resource string, example runtime.Object, which fields.Selector) *lazyWatch {
		api, err := apiutil.RESTClientForGVK(version.WithKind(""), false, false, mgr.GetConfig(), serializer.NewCodecFactory(scheme), mgr.GetHTTPClient())
		w := &lazyWatch{resource: resource, needed: make(chan struct{})}
		source := toolscache.NewFilteredListWatchFromClient(api, resource, "", func(options *metav1.ListOptions) {
			options.FieldSelector = which.String()
			// With "0" the first list may be old. The agent would remove the condition of a gate that it lacks.
			if options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
		})
		w.SharedIndexInformer = toolscache.NewSharedIndexInformer(reconnecting(source, resource, node.log), example, 0, nil)
		errs = append(errs, err, w.SetTransform(trim), w.SetWatchErrorHandlerWithContext(w.failed), mgr.Add(w))
		return w
	}
	v := &view{
		node:     node,
		gates:    watch(schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}, "readinessgates", &v1alpha1.ReadinessGate{}, fields.Everything()),
		pods:     watch(corev1.SchemeGroupVersion, "pods", &corev1.Pod{}, fields.OneTermEqualSelector("spec.nodeName", node.name)),
		csiNodes: watch(storagev1.SchemeGroupVersion, "csinodes", &storagev1.CSINode{}, fields.OneTermEqualSelector("metadata.name", node.name)),
	}
	v.gates.want()
	return v, errors.Join(errs...)
}

// trim is an informer transform that drops the parts of a pod that probes do not read.
func trim(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields, pod.Annotations, pod.Spec = nil, nil, corev1.PodSpec{}
	}
	return object, nil
}

func (w *lazyWatch) Start(ctx context.Context) error {
	select {
	case <-w.needed:
		w.RunWithContext(ctx)
	case <-ctx.Done():
	}
	return nil
}

func (*lazyWatch) NeedLeaderElection() bool {
	return false
}

func (w *lazyWatch) failed(ctx context.Context, reflector *toolscache.Reflector, err error) {
	w.failure.Store(&err)
	toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
}

func (w *lazyWatch) want() {
	w.need.Do(func() {
		w.since = time.Now()
		close(w.needed)
	})
}

// await starts the watch if needed, and waits for its cache to sync. It returns an error if the cache has not synced
// within firstSync of the start, or if the watch is forbidden.
func (w *lazyWatch) await() error {
	if w.want(); w.HasSynced() {
		return nil
	}
	ctx, cancel := context.WithDeadline(context.Background(), w.since.Add(firstSync))
	defer cancel()
	if toolscache.WaitForCacheSync(ctx.Done(), func() bool { return w.HasSynced() || apierrors.IsForbidden(w.lastFailure()) }) && w.HasSynced() {
		return nil
	}
	return fmt.Errorf("the agent cannot list %s; see its log", w.resource)
}

func (w *lazyWatch) lastFailure() error {
	return lo.FromPtr(w.failure.Load())
}

func all[T metav1.Object](w *lazyWatch) []T {
	typed, _ := lo.FromAnySlice[T](w.GetStore().List())
	return typed
}

// knowsGates reports whether the ReadinessGates have been read. It is also true if their CRD is not installed, because
// there are then no gates.
func (v *view) knowsGates() bool {
	return v.gates.HasSynced() || apierrors.IsNotFound(v.gates.lastFailure())
}

func (v *view) Gates() []*v1alpha1.ReadinessGate {
	return all[*v1alpha1.ReadinessGate](v.gates)
}

func (v *view) Node() (*corev1.Node, error) {
	return v.node.get()
}

func (v *view) Pods() ([]*corev1.Pod, error) {
	if err := v.pods.await(); err != nil {
		return nil, err
	}
	return all[*corev1.Pod](v.pods), nil
}

func (v *view) CSINode() (*storagev1.CSINode, error) {
	if err := v.csiNodes.await(); err != nil {
		return nil, err
	}
	return storagelisters.NewCSINodeLister(v.csiNodes.GetIndexer()).Get(v.node.name)
}
