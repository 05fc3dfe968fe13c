package property

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// everything is more events than a history has.
const everything = math.MaxInt32

// A history has every version of every object of one kind.
type history[T client.Object] struct {
	source watch.Interface
	// changed[i] is the name of the object that differs between states[i] and the next.
	states  []map[string]T
	changed []string
}

func follow[T client.Object](ctx context.Context, store client.WithWatch, kind client.ObjectList) *history[T] {
	return &history[T]{source: lo.Must(store.Watch(ctx, kind)), states: []map[string]T{{}}}
}

func (h *history[T]) now() map[string]T {
	return h.states[len(h.states)-1]
}

// record takes in the latest writes, and reports each. An object that does not exist is nil.
func (h *history[T]) record(report func(was, is T)) {
	for len(h.source.ResultChan()) > 0 {
		event := <-h.source.ResultChan()
		object, _ := event.Object.DeepCopyObject().(T)
		name, before, after := object.GetName(), h.now(), maps.Clone(h.now())
		if after[name] = object; event.Type == watch.Deleted {
			delete(after, name)
		}
		h.states, h.changed = append(h.states, after), append(h.changed, name)
		report(before[name], after[name])
	}
}

// A view is an informer: a history as of some earlier moment.
type view[T client.Object] struct {
	*history[T]
	at int
}

func viewOf[T client.Object](h *history[T], behind int) *view[T] {
	return &view[T]{history: h, at: max(0, len(h.changed)-behind)}
}

// advance moves on by some events, and returns the names of their objects.
func (v *view[T]) advance(events int) []string {
	from := v.at
	v.at = min(from+events, len(v.changed))
	return v.changed[from:v.at]
}

func (v *view[T]) objects() map[string]T {
	return v.states[v.at]
}

func (v *view[T]) sorted() []T {
	return lo.Map(slices.Sorted(maps.Keys(v.objects())), func(name string, _ int) T { return v.objects()[name] })
}

// cache reads claims and Nodes from views that lag each on its own, as a manager's client does.
type cache struct {
	client.WithWatch
	claims *view[*v1.NodeClaim]
	nodes  *view[*corev1.Node]
}

func (c cache) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	switch into := into.(type) {
	case *v1.NodeClaim:
		if claim := c.claims.objects()[key.Name]; claim != nil {
			claim.DeepCopyInto(into)
			return nil
		}
	case *corev1.Node:
		if node := c.nodes.objects()[key.Name]; node != nil {
			node.DeepCopyInto(into)
			return nil
		}
	default:
		return c.WithWatch.Get(ctx, key, into, opts...)
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (c cache) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if (&client.ListOptions{}).ApplyOptions(opts).FieldSelector != nil {
		return errors.New("this cache has no indexes")
	}
	switch into := into.(type) {
	case *v1.NodeClaimList:
		into.Items = lo.FromSlicePtr(c.claims.sorted())
	case *corev1.NodeList:
		into.Items = lo.FromSlicePtr(c.nodes.sorted())
	default:
		return c.WithWatch.List(ctx, into, opts...)
	}
	return nil
}
