// Package maintenance is the controller for NodeMaintenance requests. When the limits on unavailable Nodes allow it,
// the controller acquires the Node's Lease, cordons the Node and drains it. It then holds, reboots or replaces it. When the
// request is deleted or has completed, the controller undoes its own changes to the Node, and no others.
package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/lease"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// LeaseDuration is the duration of a Node's maintenance Lease. The Lease is renewed every five minutes.
	LeaseDuration = time.Hour
	// LeaseHolderIdentity is the default holderIdentity of the maintenance Leases.
	LeaseHolderIdentity = "node-maintenance"
	// LeaseNamespaceDefault is the default namespace of the maintenance Leases.
	LeaseNamespaceDefault = "node-maintenance"
	// MaxAllowedErrorToUpdateOwnedLease is the number of consecutive Lease errors that a running drain tolerates. One
	// more fails the request. A Node that is already drained stays in maintenance after any number of errors.
	MaxAllowedErrorToUpdateOwnedLease = 3
	// DrainerTimeout is the timeout for one eviction request. It does not cover the termination of the pod.
	DrainerTimeout = drain.RequestTimeout
	// WaitDurationOnDrainError is the requeue delay after a blocked round of evictions, or a failure to get the Lease.
	WaitDurationOnDrainError = 5 * time.Second

	// steadyInterval is the requeue delay for a drained Node, a request that waits for admission, and a dry run.
	steadyInterval = 30 * time.Second
	// conflictRetry is the requeue delay after a conflict.
	conflictRetry = 100 * time.Millisecond
)

// NodeMaintenanceReconciler reconciles NodeMaintenances. Only Client is required.
//
// Run only one active reconciler per cluster, because it enforces the budget with an in-memory lock. It must not be
// copied after first use.
type NodeMaintenanceReconciler struct {
	client.Client
	// Scheme is optional. SetupWithManager adds Slipway's kinds to it, and to the manager's scheme.
	Scheme *runtime.Scheme

	// Budget limits how many Nodes may be unavailable. The zero value allows 10% of all Nodes.
	Budget Budget
	// LeaseNamespace is the namespace of the Leases. It defaults to LeaseNamespaceDefault, and is created if it does
	// not exist.
	LeaseNamespace string
	// LeaseNamePrefix is put before a Node's name to form the name of its Lease. It is empty by default.
	LeaseNamePrefix string
	// LeaseHolder is the holderIdentity that is written to the Leases. It defaults to LeaseHolderIdentity.
	LeaseHolder string

	// RebootAgents enables the reboot method Agent, and Rebooter the method Provider. A request for a method that is not enabled fails
	// before its Node is cordoned.
	RebootAgents *RebootAgents
	Rebooter     MachineRebooter
	// TaskNamespace has the PodTemplates of tasks, and their Jobs. If it is empty, a request with a task fails in the same way.
	TaskNamespace string

	// ExpiryWaits says that Karpenter's expiry spares a Node under maintenance, as it does with karpenter.SwapLifecycle.
	// Otherwise a request warns of the time at which its Node expires.
	ExpiryWaits bool

	// APIReader reads directly from the API server. It defaults to the manager's API reader, or to Client if there is
	// no manager.
	APIReader client.Reader
	// Recorder records events. It defaults to a recorder from the manager. With neither, no events are recorded.
	Recorder record.EventRecorder
	// Clock defaults to the real clock.
	Clock clock.PassiveClock

	ledger     guarded.Ledger
	leases     lease.Memory
	waitStarts observed.Starts
	// emptiness has whether each request's Node is empty.
	emptiness   observed.Times[types.UID, bool]
	attachments drain.Attachments
	evictions   runningEvictions
	// watchesPolicies is set once the manager's cache has the MaintenancePolicies.
	watchesPolicies atomic.Bool
	meters          *meters
	// cache and watchedFleet are nil without a manager.
	cache            client.Reader
	watchedFleet     *census.Fleet
	lastSweep        lastSweep
	recentAdmissions recentAdmissions
	// admitting serializes admissions. It is held from counting the unavailable Nodes until the admission is saved. It also
	// serializes the launches of replacements.
	admitting sync.Mutex
}

// Validate returns an error if the Lease settings or the Budget are invalid. SetupWithManager also calls it.
func (r *NodeMaintenanceReconciler) Validate() error {
	locker := r.locker()
	if problems := validation.IsDNS1123Label(locker.Namespace); len(problems) > 0 {
		return fmt.Errorf("the leases' namespace %q is no namespace's name: %s", locker.Namespace, problems[0])
	}
	if len(validation.IsDNS1123Subdomain(locker.Prefix+"node")) > 0 {
		return fmt.Errorf("the leases' prefix %q cannot begin a name; use lower-case letters, digits and dashes", locker.Prefix)
	}
	if strings.TrimSpace(locker.Holder) == "" {
		return errors.New("the leases' holder may not be blank")
	}
	return r.Budget.validate()
}

// Reconcile runs every step that the NodeMaintenance is ready for. It never waits for a pod or a Lease, and requeues
// instead.
func (r *NodeMaintenanceReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	request, err := r.read(ctx, req.Name)
	if apierrors.IsNotFound(err) {
		r.meters.forget(req.Name)
		r.evictions.cancel(req.Name)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("reading nodemaintenance %s: %w", req.Name, err)
	}
	if r.lastSweep.defersToNextSweep(request) {
		return reconcile.Result{RequeueAfter: steadyInterval}, nil
	}
	p := &pass{NodeMaintenanceReconciler: r, saved: request, observation: observation{request: request.DeepCopy()}, now: r.now()}
	err = p.run(ctx)
	r.meters.set(p.saved, p.queuedFor)
	return retryConflict(reconcile.Result{RequeueAfter: p.requeue}, err)
}

// retryConflict turns a conflict into a quick requeue, because it is no failure.
func retryConflict(result reconcile.Result, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return result, nil
}

// read returns the request. It reads an admitted or stale request from the API server. The cache is enough for any
// other request, because every write for it is conditional on its resourceVersion.
func (r *NodeMaintenanceReconciler) read(ctx context.Context, name string) (*v1alpha1.NodeMaintenance, error) {
	request := &v1alpha1.NodeMaintenance{}
	err := r.Get(ctx, client.ObjectKey{Name: name}, request)
	if err == nil && (progress.Holds(request) || r.ledger.Stale(request)) {
		request = &v1alpha1.NodeMaintenance{}
		err = r.live().Get(ctx, client.ObjectKey{Name: name}, request)
	}
	return request, err
}

func (r *NodeMaintenanceReconciler) live() client.Reader {
	if r.APIReader == nil {
		return r.Client
	}
	return r.APIReader
}

func (r *NodeMaintenanceReconciler) now() time.Time {
	if r.Clock == nil {
		return time.Now()
	}
	return r.Clock.Now()
}

func (r *NodeMaintenanceReconciler) locker() lease.Locker {
	return lease.Locker{
		Writer: r.Client, Reader: r.live(), Term: LeaseDuration, Memory: &r.leases,
		Namespace: cmp.Or(r.LeaseNamespace, LeaseNamespaceDefault), Prefix: r.LeaseNamePrefix, Holder: cmp.Or(r.LeaseHolder, LeaseHolderIdentity),
	}
}
