package integrity

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/integrity/status"
	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// retrySoon is the requeue delay after a conflict.
const retrySoon = 100 * time.Millisecond

// NodeReconciler maintains the NodeIntegrity, the scanned label and the FilesIntact condition of each Node that a
// FileIntegrity selects. Only Client is required.
type NodeReconciler struct {
	// Client reads and writes Nodes, NodeIntegrities and FileIntegrities.
	Client client.Client
	// Scheme is optional. SetupWithManager adds Slipway's kinds to it, and to the manager's scheme.
	Scheme *runtime.Scheme
	// Metrics receives the file integrity metrics. If it is nil, none are recorded.
	Metrics *Metrics

	// APIReader reads directly from the API server. It defaults to the manager's API reader, or to Client if there is
	// no manager.
	APIReader client.Reader
	// Recorder records events. It defaults to a recorder from the manager. With neither, no events are recorded.
	Recorder record.EventRecorder
	// Clock defaults to the real clock.
	Clock clock.PassiveClock

	// watching is true when the NodeIntegrity watch updates the metrics, in event order, so that Reconcile must not.
	watching   bool
	waitStarts observed.Starts
	pace       watches.Pace
}

// A view holds the stored objects for one node. A field is nil if its object does not exist.
type view struct {
	node   *corev1.Node
	record *v1alpha1.NodeIntegrity
	policy *v1alpha1.FileIntegrity
}

// Reconcile updates the NodeIntegrity, label and condition of the Node that req names. It requeues after a conflict,
// for the deadlines of an update, and for when the next scan is overdue.
func (r *NodeReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	now := r.now()
	v, err := read(ctx, r.Client, req.Name)
	if err == nil && r.APIReader != nil && !v.settled(r.timing(ctx, v, now)) {
		// Read from the API server before writing. A stale Node would look like another update, and cause a new
		// baseline.
		v, err = read(ctx, r.APIReader, req.Name)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	t := r.timing(ctx, v, now)
	wanted, next := v.wanted(t)
	if err = r.saveRecord(ctx, v, wanted); err == nil {
		if !r.watching {
			r.Metrics.observe(req.Name, wanted)
		}
		err = r.saveNode(ctx, v.node, wanted, t)
	}
	if !t.overdue(wanted) {
		next = sooner(next, t.overdueAt(wanted))
	}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err):
		return reconcile.Result{RequeueAfter: retrySoon}, nil
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("node %s: %w", req.Name, err)
	}
	return reconcile.Result{RequeueAfter: max(next.Sub(now), 0)}, nil
}

func (r *NodeReconciler) now() time.Time {
	if r.Clock == nil {
		return time.Now()
	}
	return r.Clock.Now()
}

func read(ctx context.Context, from client.Reader, name string) (v view, err error) {
	if v.node, err = get[corev1.Node](ctx, from, name); err != nil {
		return v, fmt.Errorf("reading node %s: %w", name, err)
	}
	if v.record, err = get[v1alpha1.NodeIntegrity](ctx, from, name); err != nil {
		return v, fmt.Errorf("reading nodeintegrity %s: %w", name, err)
	}
	var policies v1alpha1.FileIntegrityList
	if err := from.List(ctx, &policies); err != nil {
		return v, fmt.Errorf("listing fileintegrities: %w", err)
	}
	if v.node != nil {
		v.policy = oldest(selecting(policies.Items, v.node))
	}
	return v, nil
}

func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, from client.Reader, name string) (P, error) {
	object := P(new(T))
	if err := from.Get(ctx, client.ObjectKey{Name: name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func selecting(all []v1alpha1.FileIntegrity, node *corev1.Node) []*v1alpha1.FileIntegrity {
	return lo.Filter(lo.ToSlicePtr(all), func(p *v1alpha1.FileIntegrity, _ int) bool {
		return p.DeletionTimestamp.IsZero() && kube.SelectorMatches(p.Spec.NodeSelector, node.Labels)
	})
}

func oldest(policies []*v1alpha1.FileIntegrity) *v1alpha1.FileIntegrity {
	return lo.MinBy(policies, func(a, b *v1alpha1.FileIntegrity) bool {
		return a.CreationTimestamp.Before(&b.CreationTimestamp) || a.CreationTimestamp.Equal(&b.CreationTimestamp) && a.Name < b.Name
	})
}

// wanted returns the desired NodeIntegrity, or nil if there should be none, and the time at which to reconcile again.
// A NodeIntegrity that belongs to an earlier Node of the same name is deleted first.
func (v view) wanted(t timing) (wanted *v1alpha1.NodeIntegrity, next time.Time) {
	if v.policy == nil || v.record != nil && !ownedBy(v.record, v.node) {
		return nil, lo.Ternary(v.policy == nil, next, t.now.Add(retrySoon))
	}
	stored := v.record
	if stored == nil {
		stored = &v1alpha1.NodeIntegrity{ObjectMeta: metav1.ObjectMeta{
			Name: v.node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: v.node.Name, UID: v.node.UID}},
		}}
		status.ReadUpdateState(v.node).NoteCurrent(&stored.Spec)
	}
	wanted = stored.DeepCopy()
	wanted.Spec.FileIntegrity, wanted.Spec.ScanSettings = v.policy.Name, *v.policy.Spec.ScanSettings.DeepCopy()
	return wanted, holdPlanner{record: stored, spec: &wanted.Spec, node: status.ReadUpdateState(v.node), timing: t, maxHold: v.policy.Spec.MaxHold.Duration}.updateSpec()
}

// ownedBy reports whether the NodeIntegrity belongs to this Node. A NodeIntegrity with no owner, as after a restore
// from a backup, also does.
func ownedBy(record *v1alpha1.NodeIntegrity, node *corev1.Node) bool {
	return lo.NoneBy(record.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "Node" && o.UID != node.UID })
}

func (v view) settled(t timing) bool {
	wanted, _ := v.wanted(t)
	return equality.Semantic.DeepEqual(wanted, v.record) && (v.node == nil || equality.Semantic.DeepEqual(v.node, marked(v.node, wanted, t)))
}

func (r *NodeReconciler) saveRecord(ctx context.Context, v view, wanted *v1alpha1.NodeIntegrity) (err error) {
	before := lo.FromPtr(v.record).Spec
	switch {
	case equality.Semantic.DeepEqual(wanted, v.record):
		return nil
	case wanted == nil:
		return guarded.Delete(ctx, r.Client, v.record)
	case v.record == nil:
		err = r.Client.Create(ctx, wanted)
	default:
		err = guarded.Patch(ctx, r.Client, v.record, wanted)
	}
	if err == nil {
		r.announce(v.node, before, wanted.Spec)
	}
	return err
}

// announce records an event and a metric when a hold begins or ends. It is called after the write, so that a retried
// reconcile does not report twice.
func (r *NodeReconciler) announce(node *corev1.Node, before, after v1alpha1.NodeIntegritySpec) {
	paused := func(s v1alpha1.NodeIntegritySpec) bool { return s.Hold != nil && !s.Hold.Expired }
	switch {
	case paused(before) == paused(after):
		return
	case paused(after):
		r.event(node, corev1.EventTypeNormal, "ScansHeld", "File scans are held off for "+status.UpdateName(after.Hold.Update))
	case after.Hold != nil:
		r.event(node, corev1.EventTypeWarning, "HoldExpired", "File scans resume by the old baseline, since "+status.UpdateName(after.Hold.Update)+" has outlasted maxHold")
	default:
		r.event(node, corev1.EventTypeNormal, "ScansResumed", "File scans resume after "+status.UpdateName(before.Hold.Update))
	}
	r.Metrics.countHold(paused(after))
}

func (r *NodeReconciler) event(node *corev1.Node, kind, reason, message string) {
	if r.Recorder != nil {
		r.Recorder.Event(node, kind, reason, message)
	}
}
