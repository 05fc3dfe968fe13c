package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// maxNodesPerPass limits the Nodes written in one reconcile, so that a long backlog does not delay a Node that has
	// just rebooted.
	maxNodesPerPass = 50
	retryInterval   = time.Second
)

// sweeper is the running state of a Guard. Each reconcile evaluates all Nodes, so that the limit, the counts and the
// metrics come from the same snapshot.
type sweeper struct {
	Guard
	client       client.Client
	live, agents client.Reader
	recorder     record.EventRecorder
	meters       *meters
	ledger       guarded.Ledger

	// touched holds the Nodes that the guard has tried to taint, until the cache is known to show the outcome.
	touched     map[string]bool
	signsOfLife observed.Times[types.UID, signOfLife]
	// expiredPodless holds the Nodes whose gate conditions have expired since they last had an agent pod.
	expiredPodless map[types.UID]bool
	// announced maps each Node with a withheld taint to the cause that its last event gave.
	announced         map[string]string
	announcedReleases map[release]bool
	statusWritten     time.Time
	pace              watches.Pace
}

func (s *sweeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	gates, nodePlans, err := s.survey(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	limit, err := s.limit(len(nodePlans))
	if err != nil {
		return reconcile.Result{}, err
	}
	applyLimit(nodePlans, limit, s.DryRun)
	s.announce(nodePlans, limit)
	s.announceReleases(nodePlans)

	next := earliest{now: s.Clock.Now()}
	for _, r := range nodePlans {
		next.offer(r.review)
	}
	more, err := s.enforce(ctx, nodePlans)
	if more {
		next.offer(next.now.Add(batchDelay))
	}
	statuses := summarize(gates, nodePlans)
	s.meters.set(statuses, nodePlans)
	pending, statusErr := s.saveStatuses(ctx, gates, statuses, len(nodePlans))
	next.offer(pending)
	// Log the error instead of returning it. Otherwise the backoff for one Node would delay all the others.
	if err := errors.Join(err, statusErr); err != nil {
		log.FromContext(ctx).Error(err, "guarding the readiness gates; will try again")
		next.offer(next.now.Add(retryInterval))
	}
	if s.pace.Observe(len(nodePlans)); next.wait > 0 && !slices.ContainsFunc(nodePlans, isExposed) {
		next.wait = s.pace.Delay(next.wait)
	}
	return reconcile.Result{RequeueAfter: next.wait}, nil
}

// earliest finds the delay until the earliest of the times passed to offer. It ignores the zero time.
type earliest struct {
	now  time.Time
	wait time.Duration
}

func (e *earliest) offer(at time.Time) {
	if wait := max(at.Sub(e.now), time.Millisecond); !at.IsZero() && (e.wait == 0 || wait < e.wait) {
		e.wait = wait
	}
}

// survey returns the gates, and a plan for every Node. Both are sorted by name.
func (s *sweeper) survey(ctx context.Context) ([]*v1alpha1.ReadinessGate, []nodePlan, error) {
	var gateList v1alpha1.ReadinessGateList
	var nodes corev1.NodeList
	var pods corev1.PodList
	if err := errors.Join(
		s.client.List(ctx, &gateList), s.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy),
		s.agents.List(ctx, &pods, client.InNamespace(s.AgentNamespace), client.MatchingLabelsSelector{Selector: s.AgentSelector}, client.UnsafeDisableDeepCopy),
	); err != nil {
		return nil, nil, err
	}
	gates, agents := lo.ToSlicePtr(gateList.Items), map[string]agent{}
	slices.SortFunc(gates, func(a, b *v1alpha1.ReadinessGate) int { return cmp.Compare(a.Name, b.Name) })
	for _, pod := range lo.ToSlicePtr(pods.Items) {
		agents[pod.Spec.NodeName] = agents[pod.Spec.NodeName].with(pod)
	}
	nodePlans, touched, podless := make([]nodePlan, 0, len(nodes.Items)), map[string]bool{}, map[types.UID]bool{}
	for _, node := range lo.ToSlicePtr(nodes.Items) {
		// Read a recently tainted Node from the API server. Its taint must count towards the limit even if the cache
		// does not show it yet, or the write seemed to fail.
		if s.touched[node.Name] {
			current := &corev1.Node{}
			if err := s.live.Get(ctx, client.ObjectKeyFromObject(node), current); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, nil, fmt.Errorf("reading node %s: %w", node.Name, err)
			}
			touched[node.Name], node = current.ResourceVersion != node.ResourceVersion, current
		}
		a := agents[node.Name]
		a.unreadySince = s.signsOfLife.Since(node.UID, signOfLifeOf(node, a), s.Clock.Now())
		if !a.present && s.expiredPodless[node.UID] {
			a.unreadySince, podless[node.UID] = time.Time{}, true
		}
		nodePlans = append(nodePlans, judge(node, gates, a, s.Grace, s.Clock.Now()))
	}
	s.touched, s.expiredPodless = touched, podless
	slices.SortFunc(nodePlans, func(a, b nodePlan) int { return cmp.Compare(a.node.Name, b.node.Name) })
	return gates, nodePlans, nil
}

// A signOfLife changes whenever a node's agent pod changes, or the agent writes a gate's condition. The agent was alive at
// such a write, and its pod becomes Ready some seconds later.
type signOfLife struct {
	present, ready      bool
	podChanged, written int64
}

func signOfLifeOf(node *corev1.Node, a agent) signOfLife {
	sign := signOfLife{present: a.present, ready: a.ready, podChanged: a.changed.Unix()}
	for _, c := range node.Status.Conditions {
		if gate.IsReport(c) && c.Status == corev1.ConditionTrue {
			sign.written += c.LastHeartbeatTime.Unix()
		}
	}
	return sign
}

// enforce applies the plans, starting with those that restore a taint. more is true if some remain to be applied.
func (s *sweeper) enforce(ctx context.Context, nodePlans []nodePlan) (more bool, err error) {
	taints := func(r nodePlan, _ int) bool { return r.due() && r.withheldBy == "" }
	first, rest := lo.FilterReject(nodePlans, taints)
	work := slices.Concat(first, lo.Filter(rest, func(r nodePlan, _ int) bool {
		return len(r.forget) > 0 || r.unreadable || r.prune || r.expires() && !s.DryRun
	}))
	var done int
	for _, r := range work {
		if done == maxNodesPerPass {
			return true, err
		}
		if s.ledger.Stale(r.node) {
			continue
		}
		switch failure := s.applyPlan(ctx, r); {
		case failure == nil:
			done++
		case apierrors.IsConflict(failure) || apierrors.IsNotFound(failure) || errors.Is(failure, errAgentIsBack):
			more = true
		default:
			err = cmp.Or(err, failure)
		}
	}
	return more, err
}
