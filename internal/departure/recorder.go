package departure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	pageSize = 500
	// flushTimeout limits the last write, when the controller stops.
	flushTimeout = 3 * time.Second
)

// Limits bound a Recorder.
type Limits struct {
	// Nodes is how many records are kept of nodes that had joined, and NeverJoined how many of NodeClaims that had no Node. They are
	// counted apart, so that a pool that cannot launch does not push out the history of real nodes.
	Nodes, NeverJoined int
	// Interval is how often departures are written. Each waits at least as long for its events, which are sent in the background.
	Interval time.Duration
}

// DefaultLimits returns the limits of slipway-controller.
func DefaultLimits() Limits {
	return Limits{Nodes: 2000, NeverJoined: 200, Interval: 5 * time.Second}
}

// A Recorder writes a NodeDeparture for each node that it sees go. It holds no finalizer, so it can never keep a node.
type Recorder struct {
	limits Limits
	cache  cache.Informers
	live   client.Reader
	writer client.Writer

	watchesClaims atomic.Bool
	// claimedNodes has the last state of each deleted Node by the UID of its NodeClaim, which goes later.
	claimedNodes *lru.Cache
	// causes has the events that say why a subject is being removed. A drain can outlast them, so they are read when a deletion begins.
	causes        *lru.Cache
	deletionBegan atomic.Bool

	mu      sync.Mutex
	pending []Traces
}

// NewRecorder returns a Recorder. live must not be a cache.
func NewRecorder(informers cache.Informers, live client.Reader, writer client.Writer, limits Limits) *Recorder {
	return &Recorder{limits: limits, cache: informers, live: live, writer: writer, claimedNodes: lru.New(limits.Nodes), causes: lru.New(2*limits.Nodes + limits.NeverJoined)}
}

// Start watches Nodes, and writes the records until ctx ends.
func (r *Recorder) Start(ctx context.Context) error {
	if err := watch(ctx, r, &corev1.Node{}, r.nodeGone); err != nil {
		return err
	}
	var due []Traces
	var hasCausesToRead bool
	round := func(ctx context.Context) {
		var err error
		if len(due) > 0 || hasCausesToRead {
			due, err = r.write(ctx, due)
		}
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "recording the nodes that have left; will try again")
		}
		due, hasCausesToRead = r.withPending(due), r.deletionBegan.Swap(false) || err != nil
	}
	wait.UntilWithContext(ctx, round, r.limits.Interval)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	due, hasCausesToRead = r.withPending(due), false
	round(last)
	return nil
}

// WatchClaims adds NodeClaims to what is recorded. A node that has one is then recorded when that goes.
func (r *Recorder) WatchClaims(ctx context.Context) error {
	err := watch(ctx, r, &v1.NodeClaim{}, r.claimGone)
	r.watchesClaims.Store(err == nil)
	return err
}

func watch[T client.Object](ctx context.Context, r *Recorder, kind T, gone func(T)) error {
	isDeleted := func(object any) bool {
		typed, is := object.(T)
		return is && typed.GetDeletionTimestamp() != nil
	}
	changed := func(before, after any) {
		if isDeleted(after) && !isDeleted(before) {
			r.deletionBegan.Store(true)
		}
	}
	informer, err := r.cache.GetInformer(ctx, kind)
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { changed(nil, object) }, UpdateFunc: changed,
			DeleteFunc: func(object any) {
				if missed, is := object.(toolscache.DeletedFinalStateUnknown); is {
					object = missed.Obj
				}
				if last, is := object.(T); is {
					gone(last)
				}
			},
		})
	}
	return lo.Ternary(ctx.Err() == nil, err, nil)
}

func (r *Recorder) nodeGone(node *corev1.Node) {
	if owner, owned := nodestate.OwningClaim(node); owned && r.watchesClaims.Load() {
		r.claimedNodes.Add(owner.UID, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, DeletionTimestamp: node.DeletionTimestamp}})
		return
	}
	r.add(Traces{Node: node})
}

func (r *Recorder) claimGone(claim *v1.NodeClaim) {
	r.add(Traces{Claim: claim})
}

func (r *Recorder) add(t Traces) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t.Gone = time.Now()
	r.pending = append(r.pending, t)
}

// withPending takes the pending departures. It keeps only the newest, to bound the memory while no record can be written.
func (r *Recorder) withPending(due []Traces) []Traces {
	r.mu.Lock()
	defer r.mu.Unlock()
	due, r.pending = append(due, r.pending...), nil
	return due[max(0, len(due)-r.limits.Nodes-r.limits.NeverJoined):]
}

// write returns the departures that it could not record.
func (r *Recorder) write(ctx context.Context, due []Traces) (left []Traces, _ error) {
	err := r.readCauses(ctx)
	if err != nil || len(due) == 0 {
		return due, err
	}
	for _, t := range due {
		if failure := client.IgnoreAlreadyExists(r.writer.Create(ctx, r.recordOf(t))); failure != nil {
			left, err = append(left, t), failure
		}
	}
	return left, cmp.Or(r.prune(ctx), err)
}

type subject struct{ kind, name string }

// readCauses lists once for all departures, because the API server has no index of events, and reads them all for any list.
func (r *Recorder) readCauses(ctx context.Context) error {
	for _, kind := range []string{"Node", "NodeClaim"} {
		for next, more := "", true; more; more = next != "" {
			var page corev1.EventList
			err := r.live.List(ctx, &page, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.kind": kind}, client.Limit(pageSize), client.Continue(next))
			if err != nil {
				return fmt.Errorf("listing events: %w", err)
			}
			for _, e := range page.Items {
				if about := (subject{kind, e.InvolvedObject.Name}); isCause(&e) || e.Reason == scaleDownFailed {
					all := append(r.causesOf(about), &e)
					slices.SortStableFunc(all, func(a, b *corev1.Event) int { return kube.EventTime(b).Compare(kube.EventTime(a)) })
					r.causes.Add(about, lo.UniqBy(all, func(e *corev1.Event) string { return e.Reason }))
				}
			}
			next = page.Continue
		}
	}
	return nil
}

func (r *Recorder) causesOf(about subject) []*corev1.Event {
	entry, _ := r.causes.Get(about)
	known, _ := entry.([]*corev1.Event)
	return known
}

// recordOf names the record by a UID, so that a write whose answer was lost can be repeated.
func (r *Recorder) recordOf(t Traces) *v1alpha1.NodeDeparture {
	var uid types.UID
	if t.Claim == nil {
		uid, t.Events = t.Node.UID, r.causesOf(subject{"Node", t.Node.Name})
	} else {
		node, _ := r.claimedNodes.Get(t.Claim.UID)
		t.Node, _ = node.(*corev1.Node)
		uid, t.Events = t.Claim.UID, slices.Concat(r.causesOf(subject{"NodeClaim", t.Claim.Name}), r.causesOf(subject{"Node", lo.FromPtr(t.Node).Name}))
	}
	record := &v1alpha1.NodeDeparture{ObjectMeta: metav1.ObjectMeta{Name: string(uid)}, Spec: t.Record()}
	if record.Spec.NodeName == "" {
		record.Labels = map[string]string{v1alpha1.NeverJoinedLabel: "true"}
	}
	return record
}

// prune deletes the oldest records beyond the limits.
func (r *Recorder) prune(ctx context.Context) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: v1alpha1.Group, Version: v1alpha1.Version, Kind: "NodeDepartureList"})
	if err := r.live.List(ctx, &list); err != nil {
		return fmt.Errorf("listing nodedepartures: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b metav1.PartialObjectMetadata) int {
		// A record is never updated, so its resourceVersion orders those of one second.
		later, _ := resourceversion.CompareResourceVersion(b.ResourceVersion, a.ResourceVersion)
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), later)
	})
	neverJoined, joined := lo.FilterReject(list.Items, func(record metav1.PartialObjectMetadata, _ int) bool {
		return record.Labels[v1alpha1.NeverJoinedLabel] == "true"
	})
	for _, old := range slices.Concat(lo.Drop(joined, r.limits.Nodes), lo.Drop(neverJoined, r.limits.NeverJoined)) {
		if err := r.writer.Delete(ctx, &v1alpha1.NodeDeparture{ObjectMeta: metav1.ObjectMeta{Name: old.Name}}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting nodedeparture %s: %w", old.Name, err)
		}
	}
	return nil
}
