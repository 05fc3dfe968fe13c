package maintenance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/maintenance/replacement"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// replacementOverdue is how long the new node may take to start, and how long the old one and its pods may then take.
const replacementOverdue = 30 * time.Minute

func (p *pass) checkReplacement(ctx context.Context, node *corev1.Node) (delay, error) {
	if p.request.Spec.Action != v1alpha1.ActionReplace {
		return delay{}, nil
	}
	source, err := replacement.Find(ctx, p.live(), node)
	switch {
	case err != nil:
		return delay{}, err
	case source.Refusal() != "":
		return delay{v1alpha1.ReasonNotReplaceable, source.Refusal(), true}, nil
	case source.OverLimit() != "":
		return delay{reason: v1alpha1.ReasonPoolAtLimit, message: source.OverLimit()}, nil
	}
	pods, err := drain.PodsOn(ctx, p.live(), node.Name)
	if err != nil {
		return delay{}, err
	}
	return p.checkLocalVolumes(ctx, node, pods, v1alpha1.ReasonLocalVolume)
}

func (p *pass) checkLocalVolumes(ctx context.Context, node *corev1.Node, pods []*corev1.Pod, reason string) (delay, error) {
	blockers, err := drain.WithLocalVolumes(ctx, p.live(), node, pods)
	if len(blockers) == 0 {
		return delay{}, err
	}
	p.request.Status.BlockingPods = blockers
	return delay{reason: reason, message: describeBlockers(blockers)}, nil
}

// awaitNewNode comes before every round of evictions. A pod with a local volume may have come just before the cordon.
func (p *pass) awaitNewNode(ctx context.Context) error {
	p.request.Status.BlockingPods = nil
	d, err := firstDelay(ctx,
		func(ctx context.Context) (delay, error) {
			return p.checkLocalVolumes(ctx, p.node, p.plan.Pods, v1alpha1.ReasonDrainBlocked)
		},
		p.launchNewClaim, p.checkNewClaim,
	)
	p.newNode = &d
	return err
}

func (p *pass) launchNewClaim(ctx context.Context) (delay, error) {
	if lo.FromPtr(p.request.Status.Replacement).NewNodeClaim != "" {
		return delay{}, nil
	}
	source, err := replacement.Find(ctx, p.live(), p.node)
	if err != nil {
		return delay{}, err
	}
	if refusal := source.Refusal(); refusal != "" {
		return delay{v1alpha1.ReasonNotReplaceable, refusal, true}, nil
	}
	// The lock keeps two replacements from counting on the same room.
	p.admitting.Lock()
	defer p.admitting.Unlock()
	if overLimit, err := source.OverLimitNow(ctx, p.live(), p.request); overLimit != "" || err != nil {
		return delay{reason: lo.Ternary(p.drainTime >= replacementOverdue, v1alpha1.ReasonReplacementStalled, v1alpha1.ReasonPoolAtLimit), message: overLimit}, err
	}
	running := lo.Reject(p.plan.Pods, func(pod *corev1.Pod, _ int) bool {
		return nodestate.PodFinished(pod)
	})
	claim, err := source.New(p.request, running)
	if err == nil {
		err = client.IgnoreAlreadyExists(p.Create(ctx, claim))
	}
	if err != nil {
		return delay{}, fmt.Errorf("creating the replacement of nodeclaim %s: %w", source.Claim.Name, err)
	}
	p.request.Status.Replacement = &v1alpha1.ReplacementStatus{
		OldNodeClaim: source.Claim.Name, OldNodeClaimUID: string(source.Claim.UID), NewNodeClaim: claim.GetName(),
		NodeLabels: p.node.Labels, Workloads: workloadsOf(running),
	}
	p.announce(corev1.EventTypeNormal, "ReplacementCreated", "Nodeclaim "+claim.GetName()+" is to replace node "+p.node.Name)
	return delay{}, p.save(ctx)
}

func workloadsOf(pods []*corev1.Pod) []v1alpha1.WorkloadReference {
	return lo.Uniq(lo.FilterMap(pods, func(pod *corev1.Pod, _ int) (v1alpha1.WorkloadReference, bool) {
		owner := lo.FromPtr(metav1.GetControllerOfNoCopy(pod))
		return v1alpha1.WorkloadReference{Namespace: pod.Namespace, UID: string(owner.UID)}, owner.UID != "" && nodestate.IsWorkload(pod)
	}))
}

// checkNewClaim lets the request go on if the replacement goes only after the drain, since the old Node is empty by then.
func (p *pass) checkNewClaim(ctx context.Context) (delay, error) {
	name := p.request.Status.Replacement.NewNodeClaim
	claim, err := replacement.ReadClaim(ctx, p.live(), name)
	switch {
	case err != nil || !p.request.Status.DrainEndTime.IsZero():
		return delay{}, err
	case claim == nil || !claim.DeletionTimestamp.IsZero():
		return delay{v1alpha1.ReasonReplacementFailed, "nodeclaim " + name + " was deleted before it could take over, so the node is given back; " +
			"see kubectl get events --all-namespaces --field-selector involvedObject.name=" + name, true}, nil
	case deadline.Condition(claim, v1.ConditionTypeInitialized).Status == metav1.ConditionTrue:
		return delay{}, nil
	}
	reason := lo.Ternary(p.drainTime >= replacementOverdue, v1alpha1.ReasonReplacementStalled, v1alpha1.ReasonWaitingForReplacement)
	return delay{reason: reason, message: "no pod is evicted until nodeclaim " + name + " is Initialized; see kubectl slipway explain nodeclaim/" + name}, nil
}

func (p *pass) deleteOldClaim(ctx context.Context) (delay, error) {
	if !progress.IsBeingReplaced(p.request) {
		p.request.Status.Replacement.DeleteTime = metav1.NewTime(p.now)
		if err := p.save(ctx); err != nil {
			return delay{}, err
		}
	}
	status := p.request.Status.Replacement
	claim, err := replacement.ReadClaim(ctx, p.live(), status.OldNodeClaim)
	if claim == nil || string(claim.UID) != status.OldNodeClaimUID {
		return delay{}, err
	}
	if claim.DeletionTimestamp.IsZero() {
		err = client.IgnoreNotFound(p.Delete(ctx, replacement.Object("NodeClaim", claim.Name), client.Preconditions{UID: new(types.UID(status.OldNodeClaimUID))}))
		if err == nil && p.node != nil {
			p.event(p.node, corev1.EventTypeNormal, v1alpha1.EventNodeReplaced, "nodemaintenance "+p.request.Name+" has deleted its nodeclaim "+claim.Name+", to replace it")
		}
	}
	return p.replacementDelay(ctx, v1alpha1.ReasonTerminating, "nodeclaim "+claim.Name+" is being deleted; see kubectl slipway explain nodeclaim/"+claim.Name), err
}

// awaitPlacement waits until no pod that replaces an evicted one is without a node. One that was pending before does not count.
func (p *pass) awaitPlacement(ctx context.Context) (delay, error) {
	status := p.request.Status
	for _, namespace := range lo.UniqMap(status.Replacement.Workloads, func(w v1alpha1.WorkloadReference, _ int) string { return w.Namespace }) {
		var pods corev1.PodList
		if err := p.live().List(ctx, &pods, client.InNamespace(namespace), client.MatchingFields{"spec.nodeName": ""}); err != nil {
			return delay{}, fmt.Errorf("listing the pending pods of namespace %s: %w", namespace, err)
		}
		unplaced := lo.Filter(lo.ToSlicePtr(pods.Items), func(pod *corev1.Pod, _ int) bool {
			return pod.DeletionTimestamp.IsZero() && !pod.CreationTimestamp.Before(&status.LatePodsAfter) &&
				slices.ContainsFunc(workloadsOf([]*corev1.Pod{pod}), func(w v1alpha1.WorkloadReference) bool { return slices.Contains(status.Replacement.Workloads, w) })
		})
		if len(unplaced) > 0 {
			return p.replacementDelay(ctx, v1alpha1.ReasonWaitingForPlacement, "pods that have no node yet: "+listPods(unplaced)), nil
		}
	}
	return delay{}, nil
}

func (p *pass) replacementDelay(ctx context.Context, reason, message string) delay {
	since := p.waitStarts.Resume(ctx, observed.Wait{Object: p.request.UID, For: "replacement"}, p.request.Status.Replacement.DeleteTime.Time, p.now)
	return delay{reason: lo.Ternary(p.now.Sub(since) >= replacementOverdue, v1alpha1.ReasonReplacementStalled, reason), message: message}
}

// releaseNewClaim hands the replacement over to its Karpenter. One that is no longer needed, and has not started, is deleted.
func (p *pass) releaseNewClaim(ctx context.Context, node *corev1.Node) error {
	if p.request.Spec.Action != v1alpha1.ActionReplace {
		return nil
	}
	name := lo.FromPtr(p.request.Status.Replacement).NewNodeClaim
	if name == "" && node != nil {
		// The process may have died before it could save the name.
		name = replacement.Name(node.Labels[v1.NodePoolLabelKey], p.request)
	}
	claim, err := replacement.ReadClaim(ctx, p.live(), name)
	if claim == nil {
		return err
	}
	if node != nil && !progress.IsBeingReplaced(p.request) && deadline.Condition(claim, v1.ConditionTypeInitialized).Status != metav1.ConditionTrue {
		return client.IgnoreNotFound(p.Delete(ctx, replacement.Object("NodeClaim", name), client.Preconditions{UID: &claim.UID}))
	}
	return replacement.Release(ctx, p.Client, p.live(), name)
}

// releaseStrayReplacement releases a replacement whose request is gone, for example because it was removed by force.
func (r *NodeMaintenanceReconciler) releaseStrayReplacement(ctx context.Context, node *corev1.Node) error {
	name := node.Annotations[v1alpha1.ReplacementAnnotation]
	if name == "" {
		return nil
	}
	request := &v1alpha1.NodeMaintenance{}
	if err := r.live().Get(ctx, client.ObjectKey{Name: name}, request); client.IgnoreNotFound(err) != nil || progress.Holds(request) {
		return err
	}
	owner, _ := nodestate.OwningClaim(node)
	if err := replacement.Release(ctx, r.Client, r.live(), owner.Name); err != nil {
		return err
	}
	return replacement.ReleaseObject(ctx, r.Client, node, node.Annotations)
}
