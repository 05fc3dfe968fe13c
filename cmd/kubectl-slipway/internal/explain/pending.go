package explain

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/poolfit"
	"github.com/slipway-sh/slipway/internal/kube"
)

// PodReport is the result of "kubectl slipway explain pod/NAME". Like a [Report], it only ever gains fields.
type PodReport struct {
	Namespace string          `json:"namespace"`
	Pod       string          `json:"pod"`
	Phase     corev1.PodPhase `json:"phase"`
	Blockers  []Blocker       `json:"blockers"`
	// Node reports on the node that a Pending pod is bound to, or that Karpenter has chosen for it.
	Node *Report `json:"node,omitempty"`
	// NodePools says whether each pool can serve the pod. It is empty if the pod waits for Node.
	NodePools []PoolFit   `json:"nodePools,omitempty"`
	Recorded  []Record    `json:"recorded,omitempty"`
	Notes     []string    `json:"notes,omitempty"`
	Unchecked []Unchecked `json:"unchecked,omitempty"`
}

// PoolFit lists why a NodePool cannot serve a pod.
type PoolFit struct {
	NodePool string `json:"nodePool"`
	// Suits says that the pool's nodes would suit the pod, whether or not the pool can launch one.
	Suits    bool      `json:"suits"`
	Blockers []Blocker `json:"blockers"`
}

// ExplainPod says why a pod is Pending, or held after a reboot. It lists no pods but those of one node, and no Nodes unless that node has yet to register.
func (r *Reader) ExplainPod(ctx context.Context, key client.ObjectKey) (PodReport, error) {
	r.Cluster = cachedPods{r.Cluster}
	pod := &corev1.Pod{}
	if err := r.Cluster.Get(ctx, key, pod); Absent(err) {
		return PodReport{}, fmt.Errorf("there is no pod %q in namespace %s; name another with -n", key.Name, key.Namespace)
	} else if err != nil {
		return PodReport{}, fmt.Errorf("reading pod %s: %w", key, err)
	}
	report := PodReport{Namespace: pod.Namespace, Pod: pod.Name, Phase: pod.Status.Phase, Blockers: []Blocker{}}
	owner := ownerOf(pod.Namespace, pod)
	switch holds := r.podHolds(ctx, pod); {
	case len(holds) > 0:
		report.Blockers, report.Recorded = holds, warnings(r.podEvents(ctx, pod))
	case pod.Status.Phase != corev1.PodPending:
		report.Notes = lo.Ternary(pod.Spec.NodeName == "", nil, []string{"It has its node. To ask about that: kubectl slipway explain " + pod.Spec.NodeName})
	case pod.Spec.NodeName != "":
		report.Blockers = append(report.Blockers, pointAt(pod, Blocker{
			Kind: "NotStarted", Message: "it is bound to node " + pod.Spec.NodeName + ", and has not started", Owner: owner, Since: pod.CreationTimestamp,
			Details: lo.Compact([]string{lo.FromPtr(lo.FromPtr(waitingContainer(pod)).State.Waiting).Message}), Action: "See what its containers wait for:",
		}))
		report.Node, report.Recorded = r.nodeReport(ctx, Target{Name: pod.Spec.NodeName, Node: true}), warnings(r.podEvents(ctx, pod))
	case len(pod.Spec.SchedulingGates) > 0:
		report.Blockers = lo.Map(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate, _ int) Blocker {
			return Blocker{
				Kind: "SchedulingGate", Subject: g.Name, Message: "it has the scheduling gate " + g.Name + ", so no node is sought for it",
				Owner: "the controller that added the gate", Since: pod.CreationTimestamp, Action: "Ask that controller what it waits for.",
			}
		})
	default:
		r.explainUnscheduled(ctx, pod, &report)
	}
	report.Unchecked = r.Unchecked
	return report, ctx.Err()
}

func (r *Reader) podEvents(ctx context.Context, pod *corev1.Pod) []*corev1.Event {
	return r.events(ctx, pod.Namespace, fields.OneTermEqualSelector("involvedObject.uid", string(pod.UID)))
}

// nodeReport leaves out why the node stays, which does not concern a pod that waits for it. It is nil if the node cannot be read.
func (r *Reader) nodeReport(ctx context.Context, target Target) *Report {
	unchecked := len(r.Unchecked)
	f, err := r.find(ctx, target)
	if f == nil {
		if err != nil || len(r.Unchecked) > unchecked {
			return nil
		}
		history, known := r.History(ctx, target)
		if history.Unchecked = nil; !known {
			history = Report{Node: lo.Ternary(target.Node, target.Name, ""), NodeClaim: lo.Ternary(target.Claim, target.Name, ""), Stage: Gone, Timeline: []Step{}, Blockers: []Blocker{}}
		}
		return &history
	}
	r.gatherBlockers(ctx, f)
	report := Judge(f)
	report.Stays, report.IfDrained, report.Unchecked = nil, nil, nil
	return &report
}

// nominee matches the first object in Karpenter's Nominated event. Nothing else links a pod to the node that is meant for it.
var nominee = regexp.MustCompile(`\bnode(claim)?/[a-z0-9.-]+`)

// karpentersWord returns the latest of Karpenter's events that nominate a node for the pod, or say that there can be none.
func karpentersWord(pod *corev1.Pod, latestFirst []*corev1.Event) *corev1.Event {
	word, _ := lo.Find(latestFirst, func(e *corev1.Event) bool {
		return e.Reason == events.Nominated || e.Reason == events.FailedScheduling && kube.EventSource(e) != pod.Spec.SchedulerName
	})
	return word
}

func refusalBlocker(pod *corev1.Pod, refusal *corev1.Event) Blocker {
	return eventBlocker(refusal, ownerOf(pod.Namespace, pod), "Change the pod, or a pool.")
}

func (r *Reader) explainUnscheduled(ctx context.Context, pod *corev1.Pod, report *PodReport) {
	all := r.podEvents(ctx, pod)
	report.Recorded = warnings(lo.Reject(all, func(e *corev1.Event, _ int) bool { return e.Reason == events.FailedScheduling }))
	word := lo.FromPtr(karpentersWord(pod, all))
	if target, err := ParseTarget(nominee.FindString(word.Message)); word.Reason == events.Nominated && err == nil {
		report.Node = r.nodeReport(ctx, target)
		if stage := lo.FromPtr(report.Node).Stage; stage != Gone && stage != Terminating {
			b := eventBlocker(&word, "Karpenter", "See what that node waits for.")
			if b.Message = "it waits for " + target.String(); stage == Ready {
				b.Action = "That node is Ready. If the pod stays, the scheduler sees a cause that Karpenter does not."
			}
			report.Blockers = append(report.Blockers, b, unscheduled(pod))
			return
		}
	}
	if word.Reason == events.FailedScheduling {
		report.Blockers = append(report.Blockers, refusalBlocker(pod, &word))
	}
	report.Blockers = append(report.Blockers, unscheduled(pod))
	for _, state := range r.poolStates(ctx, r.pools(ctx), nil) {
		report.NodePools = append(report.NodePools, state.fit(pod, poolfit.Requirements(state.pool)))
	}
	if len(report.NodePools)+len(r.Unchecked) == 0 {
		report.Notes = []string{"The cluster has no NodePool, so no Karpenter launches a node for it."}
	}
}

// unscheduled passes on the scheduler's word.
func unscheduled(pod *corev1.Pod) Blocker {
	c, judged := lo.Find(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	if !judged {
		return Blocker{
			Kind: "AwaitingController", Message: "no scheduler has looked at it yet", Owner: pod.Spec.SchedulerName, Since: pod.CreationTimestamp,
			Action: "If this lasts, check that a scheduler of that name is running. Karpenter waits for its word.",
		}
	}
	return Blocker{
		Kind: "Unschedulable", Subject: c.Reason, Message: "no node takes it now: " + cmp.Or(c.Message, c.Reason), Since: c.LastTransitionTime,
		Owner: ownerOf(pod.Namespace, pod), RecordedBy: pod.Spec.SchedulerName, Action: "The scheduler tries again when the cluster changes.",
	}
}

// fit says whether the pool can serve the pod. offered is what the pool says about its nodes' labels.
func (s poolState) fit(pod *corev1.Pod, offered scheduling.Requirements) PoolFit {
	mismatch := func(kind, message, action string) Blocker {
		return Blocker{Kind: kind, Message: message, Owner: ownerOf(pod.Namespace, pod), InferredFrom: "the specs of the pod and the pool", Action: action}
	}
	found := lo.Map(poolfit.Mismatches(&pod.Spec, s.pool, offered), func(message string, _ int) Blocker {
		return mismatch("RequirementsConflict", message, "Correct the pod's nodeSelector or affinity, or the pool's requirements.")
	})
	if t, untolerated := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), s.pool.Spec.Template.Spec.Taints, pod.Spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, true); untolerated {
		found = append(found, mismatch("TaintNotTolerated", "the pod does not tolerate the pool's taint "+t.ToString(), "Add a toleration, if the pod is meant for this pool."))
	}
	if len(found) > 0 {
		return PoolFit{NodePool: s.pool.Name, Blockers: found}
	}
	if s.pool.Spec.Replicas != nil {
		found = []Blocker{{Kind: "StaticNodePool", Message: "the pool has a fixed number of nodes, and launches none for a pod", Owner: s.owner(), Action: "Raise its spec.replicas."}}
	}
	return PoolFit{NodePool: s.pool.Name, Suits: true, Blockers: append([]Blocker{}, slices.Concat(found, s.blockers(resources.RequestsForPods(pod)))...)}
}
