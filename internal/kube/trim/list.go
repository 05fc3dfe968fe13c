package trim

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// NewInformer returns an informer that lists in pages, and trims each page before it reads the next. An ordinary informer
// holds all objects whole until its list is complete, unless the API server can stream them.
func NewInformer(source cache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	upstream := cache.ToListerWatcherWithContext(source)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := upstream.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := Object(item)
			return err
		})
	})
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		WatchFuncWithContext: upstream.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// The API server ignores the size of a page at resourceVersion 0. The latest state satisfies any resourceVersion.
			options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", 0
			list, _, err := pages.ListWithAlloc(ctx, options)
			return list, err
		},
	}, kind, resync, indexers)
}
