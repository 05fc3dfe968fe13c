// Package maintenance carries out NodeMaintenance requests. Within a fleet-wide budget
// it takes a node's lease, cordons the node and drains it. When the request is
// deleted, it undoes what it did and nothing else.
package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/maintenance/lease"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// LeaseDuration is the term of a node's lease. It is renewed every five minutes.
	LeaseDuration = time.Hour
	// LeaseHolderIdentity is the default holder of that lease.
	LeaseHolderIdentity = "node-maintenance"
	// LeaseNamespaceDefault is its default namespace.
	LeaseNamespaceDefault = "node-maintenance"
	// MaxAllowedErrorToUpdateOwnedLease is how many failures in a row a drain outlasts. A drained node is kept through any number.
	MaxAllowedErrorToUpdateOwnedLease = 3
	// DrainerTimeout bounds one round of evictions. No round waits for pods to end.
	DrainerTimeout = 30 * time.Second
	// WaitDurationOnDrainError is the time until the next round, or the next try at the lease.
	WaitDurationOnDrainError = 5 * time.Second

	// steadyInterval is the time between looks at a drained node's pods and lease, and between dry runs.
	steadyInterval = 30 * time.Second
	// conflictRetry is the wait after another writer got in first.
	conflictRetry = 100 * time.Millisecond
)

// NodeMaintenanceReconciler runs NodeMaintenances. Only Client is required. A cluster
// may have one at work, since the budget is kept under its lock. Do not copy it.
type NodeMaintenanceReconciler struct {
	client.Client
	// Scheme, if set, gets Slipway's kinds from SetupWithManager, as the manager's does.
	Scheme *runtime.Scheme

	// Budget limits how many nodes may be unavailable.
	Budget Budget
	// LeaseNamespace is LeaseNamespaceDefault if empty. It is created if it is missing.
	LeaseNamespace string
	// LeaseNamePrefix goes before the node's name.
	LeaseNamePrefix string
	// LeaseHolder is LeaseHolderIdentity if empty.
	LeaseHolder string

	// APIReader reads past any cache. If it is nil, that is the manager's, or Client where there is no manager.
	APIReader client.Reader
	// Recorder gets the events. If it is nil, that is the manager's, or none.
	Recorder record.EventRecorder
	// Clock may be nil, which means the real one.
	Clock clock.PassiveClock

	ledger guarded.Ledger
	meters *meters
	// admitting is held from the count of unavailable nodes until the admission is stored.
	admitting sync.Mutex
}

// Validate returns what is wrong with the settings, as SetupWithManager would.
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

// Reconcile takes one request as far as it can go now. It waits for nothing but the API server.
func (r *NodeMaintenanceReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	request, err := r.read(ctx, req.Name)
	if apierrors.IsNotFound(err) {
		r.meters.forget(req.Name)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("reading nodemaintenance %s: %w", req.Name, err)
	}
	p := &pass{NodeMaintenanceReconciler: r, saved: request, request: request.DeepCopy(), now: r.now()}
	err = p.run(ctx)
	r.meters.set(p.saved)
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.requeue}, nil
}

// read trusts the cache only for a request that holds no node, on which every write is guarded.
func (r *NodeMaintenanceReconciler) read(ctx context.Context, name string) (*v1alpha1.NodeMaintenance, error) {
	request := &v1alpha1.NodeMaintenance{}
	err := r.Get(ctx, client.ObjectKey{Name: name}, request)
	if err == nil && (holds(request) || r.ledger.Stale(request)) {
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
		Writer: r.Client, Reader: r.live(), Term: LeaseDuration,
		Namespace: cmp.Or(r.LeaseNamespace, LeaseNamespaceDefault), Prefix: r.LeaseNamePrefix, Holder: cmp.Or(r.LeaseHolder, LeaseHolderIdentity),
	}
}
