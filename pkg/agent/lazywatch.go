package agent

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// firstSync is how long the first probe that needs a watch waits for the cache to sync. If the probe failed
// immediately, each restart of the agent could shut an open gate.
const firstSync = 30 * time.Second

// A lazyWatch is an informer that starts when it is first needed. If no gate needs it, it puts no load on the API
// server.
type lazyWatch struct {
	toolscache.SharedIndexInformer
	resource string
	// lastAnswer is the result of the last request to list or to watch.
	lastAnswer atomic.Pointer[error]

	need   sync.Once
	needed chan struct{}
	since  time.Time
}

func newLazyWatch(source *toolscache.ListWatch, resource string, example runtime.Object) (*lazyWatch, error) {
	w := &lazyWatch{resource: resource, needed: make(chan struct{})}
	w.SharedIndexInformer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc:  recordingAnswer[runtime.Object](w, source.ListWithContext),
		WatchFuncWithContext: recordingAnswer[watch.Interface](w, source.WatchWithContext),
	}, example, 0, nil)
	return w, w.SetTransform(trim)
}

func recordingAnswer[T comparable](w *lazyWatch, request func(context.Context, metav1.ListOptions) (T, error)) func(context.Context, metav1.ListOptions) (T, error) {
	return func(ctx context.Context, options metav1.ListOptions) (T, error) {
		answer, err := request(ctx, options)
		w.lastAnswer.Store(&err)
		return answer, err
	}
}

// trim is an informer transform that drops the parts of a pod that neither probes nor holds read.
func trim(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields, pod.Annotations, pod.Spec = nil, lo.PickByKeys(pod.Annotations, []string{corev1.MirrorPodAnnotationKey}), corev1.PodSpec{Tolerations: pod.Spec.Tolerations}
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

func (w *lazyWatch) want() {
	w.need.Do(func() {
		w.since = time.Now()
		close(w.needed)
	})
}

// await starts the watch if needed, and waits for its cache to sync. It returns an error if the cache has not synced
// within firstSync of the start, or if the watch is forbidden. A cache that has synced goes stale once its watch is forbidden.
func (w *lazyWatch) await() error {
	w.want()
	if !w.HasSynced() {
		ctx, cancel := context.WithDeadline(context.Background(), w.since.Add(firstSync))
		defer cancel()
		toolscache.WaitForCacheSync(ctx.Done(), func() bool { return w.HasSynced() || w.forbidden() })
	}
	if !w.HasSynced() || w.forbidden() {
		return fmt.Errorf("the agent cannot list %s; see its log", w.resource)
	}
	return nil
}

func (w *lazyWatch) lastFailure() error {
	return lo.FromPtr(w.lastAnswer.Load())
}

func (w *lazyWatch) forbidden() bool {
	return apierrors.IsForbidden(w.lastFailure())
}

func all[T metav1.Object](w *lazyWatch) []T {
	typed, _ := lo.FromAnySlice[T](w.GetStore().List())
	return typed
}
