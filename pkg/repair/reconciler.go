// Package repair is the controller for RepairPolicies. It watches Nodes for faults, and takes a policy's steps by creating
// NodeMaintenances, which package maintenance carries out. It goes by the Nodes' state alone, and keeps each one's history on that Node.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// pollInterval is the time between reconciles while any Node is unhealthy or under repair.
	pollInterval    = 2 * time.Second
	maxMessageBytes = 512
)

// Reconciler reconciles all RepairPolicies at once, since they compete for Nodes. Only Client is required.
//
// Run only one in a cluster, beside a maintenance.NodeMaintenanceReconciler. It must not be copied after first use.
type Reconciler struct {
	client.Client
	// Machines, if it is set, is asked whether the machine of an unreachable Node is off.
	Machines MachineChecker
	// APIReader reads directly from the API server. It defaults to the manager's API reader, or to Client if there is no manager.
	APIReader client.Reader
	// Recorder records events. It defaults to a recorder from the manager. With neither, no events are recorded.
	Recorder record.EventRecorder
	// Clock defaults to the real clock.
	Clock clock.PassiveClock

	unhealthyPeriods map[unhealthyPeriodKey]*unhealthyPeriod
	// storms has the policies whose storm or cooldown goes on, in case their status could not be written.
	storms map[types.UID]bool
	// shutdowns has the Nodes with the cloud's shutdown taint that have been unreachable, and whether they have answered since.
	shutdowns map[types.UID]bool
	// answers has what Machines has last said, by the UID of the request.
	answers    map[types.UID]answer
	waits      observed.Times[types.UID, string]
	waitStarts observed.Starts
	meters     *meters
	pace       watches.Pace
}

// A pass is one reconcile.
type pass struct {
	*Reconciler
	now time.Time
	// policies is sorted by name, which decides between those that overlap.
	policies []*policyState
	nodes    map[string]*corev1.Node
	// requestsOf has the NodeMaintenances of each Node's name, whoever has made them.
	requestsOf map[string][]*v1alpha1.NodeMaintenance
}

// Reconcile looks at every policy and Node, whatever the request names.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	p, err := r.survey(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	var failures []error
	busy := false
	for _, name := range slices.Sorted(maps.Keys(p.requestsOf)) {
		for _, request := range p.requestsOf[name] {
			if attempt, is := progress.AttemptOf(request); is {
				busy, failures = true, append(failures, p.follow(ctx, request.DeepCopy(), attempt))
			}
		}
	}
	for _, node := range p.nodes {
		failures = append(failures, p.tidyHistory(ctx, node))
	}
	for _, w := range p.policies {
		failures = append(failures, p.startDue(ctx, w), p.saveStatus(ctx, w))
		busy = busy || len(w.unhealthy) > 0 || w.storm.Reason != v1alpha1.ReasonCalm
	}
	r.meters.set(p.policies)
	// An error is logged and not returned, since the backoff for one Node would delay all the others.
	failures = lo.Compact(failures)
	if err := errors.Join(lo.Reject(failures, func(err error, _ int) bool { return apierrors.IsConflict(err) })...); err != nil {
		log.FromContext(ctx).Error(err, "repairing nodes; will try again")
	}
	return reconcile.Result{RequeueAfter: lo.Ternary(busy || len(failures) > 0, r.pace.Delay(pollInterval), 0)}, nil
}

func (r *Reconciler) survey(ctx context.Context) (*pass, error) {
	var policies v1alpha1.RepairPolicyList
	var requests v1alpha1.NodeMaintenanceList
	var nodes corev1.NodeList
	if err := errors.Join(r.List(ctx, &policies), r.List(ctx, &requests, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, fmt.Errorf("listing repairpolicies and nodemaintenances: %w", err)
	}
	p := &pass{
		Reconciler: r, now: cmp.Or[clock.PassiveClock](r.Clock, clock.RealClock{}).Now(),
		requestsOf: lo.GroupBy(lo.ToSlicePtr(requests.Items), func(request *v1alpha1.NodeMaintenance) string { return request.Spec.NodeName }),
	}
	// A cluster that repairs nothing is spared the walk over its Nodes.
	if len(policies.Items) > 0 || lo.SomeBy(requests.Items, func(request v1alpha1.NodeMaintenance) bool { return request.Spec.Repair != nil }) {
		if err := r.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing nodes: %w", err)
		}
	}
	p.nodes = lo.KeyBy(lo.ToSlicePtr(nodes.Items), (*corev1.Node).GetName)
	r.pace.Observe(len(nodes.Items))
	r.noteShutdowns(nodes.Items)
	slices.SortFunc(policies.Items, func(a, b v1alpha1.RepairPolicy) int { return cmp.Compare(a.Name, b.Name) })
	r.storms = lo.PickByKeys(r.storms, lo.Map(policies.Items, func(policy v1alpha1.RepairPolicy, _ int) types.UID { return policy.UID }))
	unhealthyPeriods := map[unhealthyPeriodKey]*unhealthyPeriod{}
	for _, policy := range lo.ToSlicePtr(policies.Items) {
		if policy.DeletionTimestamp == nil {
			p.policies = append(p.policies, p.observePolicy(policy, unhealthyPeriods))
		}
	}
	uids := lo.Keyify(lo.Map(requests.Items, func(request v1alpha1.NodeMaintenance, _ int) types.UID { return request.UID }))
	r.unhealthyPeriods, r.answers = unhealthyPeriods, lo.PickBy(r.answers, func(uid types.UID, _ answer) bool { return lo.HasKey(uids, uid) })
	return p, nil
}

func (r *Reconciler) live() client.Reader {
	return cmp.Or[client.Reader](r.APIReader, r.Client)
}

func (r *Reconciler) event(on runtime.Object, kind, reason, message string) {
	if r.Recorder != nil {
		r.Recorder.Event(on, kind, reason, text.Truncate(message, maxMessageBytes))
	}
}

// waitedFor returns for how long this process has seen the object wait for the same thing.
func (p *pass) waitedFor(object types.UID, what string) time.Duration {
	return p.now.Sub(p.waits.Since(object, what, p.now))
}
