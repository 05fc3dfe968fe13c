package nodeset

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// ControllerName is in logs, metrics and events.
	ControllerName = "nodeset-controller"
	// BackoffGCInterval is the time between sweeps of the records of failed pods.
	BackoffGCInterval = time.Minute

	firstBackoff, lastBackoff = time.Second, 15 * time.Minute
)

// Reasons of events on a NodeSet.
const (
	// SelectingAllReason means that the selector is empty, so the set does nothing.
	SelectingAllReason = v1alpha1.ReasonSelectingAll
	// FailedPlacementReason means that a pod fits no node, or that two nodes would have one name in Slurm.
	FailedPlacementReason = "FailedPlacement"
	// FailedNodeSetPodReason means that a numbered pod has ended, and is replaced.
	FailedNodeSetPodReason = "FailedNodeSetPod"
	// FailedDaemonPodReason means that a node's pod has failed, and is replaced.
	FailedDaemonPodReason = "FailedDaemonPod"
	// SucceededDaemonPodReason means that a node's pod has ended without an error, and is replaced.
	SucceededDaemonPodReason = "SucceededDaemonPod"
)

// NodeSetReconciler runs NodeSets. It needs a Client, and for sets with Slurm a ClientMap. Do not copy it.
type NodeSetReconciler struct { //nolint:revive // Programs that move here know it by this name.
	client.Client
	// Scheme, if set, gets Slipway's kinds from SetupWithManager, as the manager's does.
	Scheme *runtime.Scheme
	// ClientMap holds the connections to Slurm. Without it, a set with Slurm gets no answer and keeps its pods.
	ClientMap *ClientMap

	// APIReader reads past any cache. If it is nil, that is the manager's, or Client where there is no manager.
	APIReader client.Reader
	// Recorder gets the events. If it is nil, that is the manager's, or none.
	Recorder record.EventRecorder
	// Clock may be nil, which means the real one.
	Clock clock.Clock

	ledger   guarded.Ledger
	expected expectations
	wakeups  wakeups
	meters   *meters

	backoffOnce sync.Once
	backoff     *flowcontrol.Backoff
}

// NewReconciler returns one with the client's scheme.
func NewReconciler(c client.Client, clients *ClientMap) *NodeSetReconciler {
	return &NodeSetReconciler{Client: c, Scheme: c.Scheme(), ClientMap: clients}
}

// Reconcile takes one set as far as it can go now, and says when to look again. It waits for no job and no pod.
func (r *NodeSetReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	after, err := r.syncOnce(ctx, req)
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: sooner(after, r.wakeups.take(req, r.clock().Now()))}, nil
}

// Sync is Reconcile, but passes the time of the next look to EnqueueNodeSetAfter.
func (r *NodeSetReconciler) Sync(ctx context.Context, req reconcile.Request) error {
	after, err := r.syncOnce(ctx, req)
	if after > 0 {
		r.wakeups.add(req, r.clock().Now(), after)
	}
	return err
}

// EnqueueNodeSetAfter has the set reconciled after that time, or sooner if that is due anyway.
// Where no manager runs the reconciler, the time comes back in the result of the next Reconcile.
func (r *NodeSetReconciler) EnqueueNodeSetAfter(set *v1alpha1.NodeSet, after time.Duration) {
	r.wakeups.add(keyOf(set), r.clock().Now(), after)
}

func (r *NodeSetReconciler) syncOnce(ctx context.Context, req reconcile.Request) (time.Duration, error) {
	set := &v1alpha1.NodeSet{}
	err := r.Get(ctx, req.NamespacedName, set)
	if err == nil && r.ledger.Stale(set) {
		set = &v1alpha1.NodeSet{}
		err = r.live().Get(ctx, req.NamespacedName, set)
	}
	if apierrors.IsNotFound(err) {
		r.expected.forget(req.NamespacedName)
		r.ClientMap.forget(req.NamespacedName)
		r.meters.forget(req.String())
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("reading nodeset %s: %w", req, err)
	}
	p := &pass{NodeSetReconciler: r, set: set, now: r.clock().Now()}
	err = p.run(ctx)
	return p.requeue, err
}

func (r *NodeSetReconciler) live() client.Reader {
	if r.APIReader == nil {
		return r.Client
	}
	return r.APIReader
}

func (r *NodeSetReconciler) clock() clock.Clock {
	if r.Clock == nil {
		return clock.RealClock{}
	}
	return r.Clock
}

func (r *NodeSetReconciler) failures() *flowcontrol.Backoff {
	r.backoffOnce.Do(func() {
		r.backoff = flowcontrol.NewBackOff(firstBackoff, lastBackoff)
		r.backoff.Clock = r.clock()
	})
	return r.backoff
}

func keyOf(set *v1alpha1.NodeSet) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(set)}
}
