// Package watches lets a controller handle the create, update and delete events of a kind in a single function, and
// batch them by the size of the cluster.
package watches

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Of returns a source that calls on with the old and the new object for each event of the kind. was is nil for a create
// event, and now is nil for a delete event.
func Of[T client.Object](mgr manager.Manager, kind T, on func(_ context.Context, q Queue, was, now T)) source.Source {
	return In(mgr.GetCache(), kind, on)
}

// In is like [Of], for a cache other than the manager's.
func In[T client.Object](objects cache.Cache, kind T, on func(_ context.Context, q Queue, was, now T)) source.Source {
	var none T
	return source.Kind(objects, kind, handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[T], q Queue) { on(ctx, q, none, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[T], q Queue) { on(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[T], q Queue) { on(ctx, q, e.Object, none) },
	})
}
