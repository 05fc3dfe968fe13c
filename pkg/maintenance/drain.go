package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// detachOverdue is how long an unused volume may stay attached before it blocks the drain.
	detachOverdue = 2 * time.Minute
	// returnWait is how long a Node must stay empty after a pod that may come back. A Job waits ten seconds before it replaces one.
	returnWait = 15 * time.Second
	// attachmentsMaxAge is how long a manager's drains share one list of the cluster's VolumeAttachments.
	attachmentsMaxAge = 2 * time.Second
	// maxWarnings bounds status.warnings.
	maxWarnings = 256
	// A reconcile waits this long for the answers to its evictions. A manager's workers are shared by all requests.
	patienceWithManager, patienceAlone = 250 * time.Millisecond, 3 * time.Second
)

// takeSurvey lists the Node's pods and, near the end of the drain, its volumes.
func (p *pass) takeSurvey(ctx context.Context) error {
	pods, err := drain.PodsOn(ctx, p.live(), p.node.Name)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return isTaskOf(p.request, pod) })
	p.plan = drain.Plan{Pods: p.withoutUnconfirmed(pods), Now: p.now, Force: p.pastDeadline(v1alpha1.DeadlineForce)}
	if p.request.Status.DrainStartTime.IsZero() {
		if err := p.startDrain(ctx); err != nil {
			return err
		}
	}
	status, s := p.request.Status, &survey{}
	p.plan.LateAfter = cmp.Or(status.LatePodsAfter, status.DrainStartTime).Time
	p.plan.FindPinnedPods(ctx, p.live())
	s.leaving, s.spared = p.plan.Leaving(), p.plan.Spared()
	stillDrained := progress.IsDrained(p.request) && len(s.leaving) == 0
	s.settling = p.emptyFor(s.leaving) < returnWait && expectsReturn(p.request) && !stillDrained
	if len(s.leaving) > 0 {
		p.plan.Settings, s.unreadable = p.readSettings(ctx, p.node)
	}
	if s.unreadable == nil && p.plan.OnlyCriticalPodsRemain() && (!stillDrained || len(status.AttachedVolumes) > 0) {
		s.volumes, s.unreadable = p.attachments.Unused(ctx, p.live(), p.node.Name, pods)
	}
	s.overdue = lo.Filter(s.volumes, func(v drain.Volume, _ int) bool {
		since := p.waitStarts.FirstSeen(observed.Wait{Object: p.request.UID, For: "volume " + v.Name}, time.Time{}, p.now)
		return v.DetachError != "" || p.now.Sub(since) >= detachOverdue
	})
	p.survey = s
	return nil
}

// emptyFor returns for how long every survey has found no pod that must leave.
func (p *pass) emptyFor(leaving []*corev1.Pod) time.Duration {
	return p.now.Sub(p.emptiness.Since(p.request.UID, len(leaving) == 0, p.now))
}

func (p *pass) readSettings(ctx context.Context, node *corev1.Node) (v1alpha1.DrainSettings, error) {
	policies, err := p.readPolicies(ctx, p.policyReader(), p.now)
	return policy.DrainSettings(p.request.Spec.Drain, policy.On(node, policies)), err
}

// startDrain saves the pod counts and the start time before any pod is evicted.
func (p *pass) startDrain(ctx context.Context) error {
	status, pods := &p.request.Status, p.plan.Pods
	created := lo.Map(pods, func(pod *corev1.Pod, _ int) time.Time { return pod.CreationTimestamp.Time })
	status.DrainStartTime = metav1.NewTime(p.now.Truncate(time.Second))
	status.LatePodsAfter = metav1.NewTime(lo.Latest(append(created, p.request.CreationTimestamp.Time)...))
	status.TotalPods, status.EvictionPods = len(pods), lo.CountBy(pods, nodestate.IsWorkload)
	p.list(p.plan.Leaving(), nil)
	p.wait(v1alpha1.ReasonDraining, "the node is cordoned")
	return p.save(ctx)
}

// evict makes one round of evictions.
func (p *pass) evict(ctx context.Context) {
	round := p.newRound()
	round.AwaitsVolumes = p.awaitsVolumes()
	p.round = new(round.Run(ctx))
	if forced := p.round.Forced; len(forced) > 0 {
		p.event(p.saved, corev1.EventTypeWarning, "PodForced",
			fmt.Sprintf("Pods that were forced off the node after the deadline: %d. The controller's log has each: %s", len(forced), listPods(forced)))
	}
	p.list(p.survey.leaving, p.round.Blockers)
	status := &p.request.Status
	status.AttachedVolumes = volumeNames(p.survey.volumes)
	// A warning outlasts its pod.
	status.Warnings = lo.Slice(lo.Uniq(append(status.Warnings, p.round.Warnings...)), 0, maxWarnings)
}

func (p *pass) newRound() drain.Round {
	return drain.Round{
		Plan: p.plan, Client: p.Client, Reader: p.live(), WaitStarts: &p.waitStarts,
		Evictions: p.evictions.of(p.request.Name, func() *drain.Evictions { return drain.NewEvictions(p.Client, p.meters.countRemoved) }),
		Patience:  lo.Ternary(p.cache != nil, patienceWithManager, patienceAlone),
	}
}

func (p *pass) list(leaving []*corev1.Pod, blockers []v1alpha1.BlockingPod) {
	status := &p.request.Status
	status.PendingPods = lo.Map(leaving, func(pod *corev1.Pod, _ int) string { return pod.Name })
	status.PendingPodsRefs = lo.Map(leaving, func(pod *corev1.Pod, _ int) v1alpha1.PodReference {
		return v1alpha1.PodReference{Namespace: pod.Namespace, Name: pod.Name}
	})
	status.BlockingPods, status.LastError, status.DrainProgress = blockers, "", 100
	if len(leaving) > 0 {
		status.DrainProgress = 100 * max(0, status.EvictionPods-len(leaving)) / max(1, status.EvictionPods)
	}
}

// runningEvictions has the Evictions of each request that drains, by its name.
type runningEvictions struct {
	mu        sync.Mutex
	byRequest map[string]*drain.Evictions
}

func (r *runningEvictions) of(request string, create func() *drain.Evictions) *drain.Evictions {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byRequest[request] == nil {
		r.byRequest = lo.Assign(r.byRequest, map[string]*drain.Evictions{request: create()})
	}
	return r.byRequest[request]
}

func (r *runningEvictions) cancel(request string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if running := r.byRequest[request]; running != nil {
		running.Cancel()
		delete(r.byRequest, request)
	}
}

func (r *runningEvictions) cancelAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, running := range r.byRequest {
		running.Cancel()
	}
	r.byRequest = nil
}
