package lineup

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/replacement"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Prospect says when a Node's drain would end.
type Prospect int

// Values of Prospect.
const (
	// DrainsNow means that nothing is known to hold a pod.
	DrainsNow Prospect = iota
	// DrainsLater means that the drain would wait for something that passes by itself, such as a Job.
	DrainsLater
	// BlocksForGood means that someone must change something first.
	BlocksForGood
)

// A Forecast says how a Node's drain would go if it began now.
type Forecast struct {
	Prospect Prospect
	// Cause is what the drain would wait for. It is empty for DrainsNow.
	Cause string
}

// Forecast only reads, so it cannot know whether an admission webhook would refuse an eviction.
func (l Lineup) Forecast(ctx context.Context, reader client.Reader, node *corev1.Node) (Forecast, error) {
	pods, err := drain.PodsOn(ctx, reader, node.Name)
	if err != nil {
		return Forecast{}, err
	}
	spec := l.Rollout.Spec
	if spec.Action == v1alpha1.ActionReplace {
		if cause, err := replacementObstacle(ctx, reader, node, pods); cause != "" || err != nil {
			return Forecast{BlocksForGood, cause}, err
		}
	}
	plan := drain.Plan{Pods: pods, Settings: policy.DrainSettings(spec.Drain, policy.On(node, l.Policies)), Now: l.Now}
	budgets, err := drain.BudgetsOf(ctx, reader, plan.Leaving())
	if err != nil {
		return Forecast{}, err
	}
	outlook := plan.LookAhead(ctx, reader, l.Nodes, budgets)
	if spec.Action == v1alpha1.ActionReboot && slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return strandsController(pod, outlook) }) {
		return Forecast{BlocksForGood, "the node runs Slipway's controller, which fits on no other node, so nothing would give this one back"}, nil
	}
	blockers := outlook.Amend(lo.FilterMap(plan.Leaving(), func(pod *corev1.Pod, _ int) (v1alpha1.BlockingPod, bool) {
		b := plan.Predict(pod, budgets)
		return lo.FromPtr(b), b != nil
	}))
	lasting := lo.Filter(blockers, func(b v1alpha1.BlockingPod, _ int) bool { return !passes(b, node, budgets) })
	switch {
	case len(blockers) == 0:
		return Forecast{}, nil
	case len(lasting) == 0 || lo.FromPtr(spec.Deadline).Then == v1alpha1.DeadlineForce:
		return Forecast{DrainsLater, describe(blockers)}, nil
	}
	return Forecast{BlocksForGood, describe(lasting)}, nil
}

// strandsController knows the controller's pods by the chart's labels.
func strandsController(pod *corev1.Pod, outlook drain.Outlook) bool {
	return pod.Labels["app.kubernetes.io/name"] == "slipway" && pod.Labels["app.kubernetes.io/component"] == "controller" &&
		slices.ContainsFunc(outlook.Warnings, func(w v1alpha1.PodWarning) bool {
			return w.Reason == v1alpha1.ReasonFitsNowhere && w.Namespace == pod.Namespace && w.Name == pod.Name
		})
}

func replacementObstacle(ctx context.Context, reader client.Reader, node *corev1.Node, pods []*corev1.Pod) (string, error) {
	source, err := replacement.Find(ctx, reader, node)
	switch {
	case err != nil:
		return "", err
	case source.Refusal() != "":
		return source.Refusal(), nil
	case source.OverLimit() != "":
		return source.OverLimit(), nil
	}
	blockers, err := drain.WithLocalVolumes(ctx, reader, node, pods)
	return describe(blockers), err
}

// passes reports whether the blocker can go away with nobody's help.
func passes(b v1alpha1.BlockingPod, node *corev1.Node, budgets []policyv1.PodDisruptionBudget) bool {
	switch b.Reason {
	case v1alpha1.ReasonDisruptionBudget:
		return slices.ContainsFunc(budgets, func(budget policyv1.PodDisruptionBudget) bool {
			status := budget.Status
			return budget.Namespace == b.Namespace && slices.Contains(b.Budgets, budget.Name) &&
				(status.ObservedGeneration < budget.Generation || len(status.DisruptedPods) > 0 || status.DesiredHealthy < status.ExpectedPods)
		})
	case v1alpha1.ReasonSurge:
		// The Node's Karpenter would make room for the pod's replacement.
		_, owned := nodestate.OwningClaim(node)
		return owned
	}
	return b.OnPurpose
}

func describe(blockers []v1alpha1.BlockingPod) string {
	if len(blockers) == 0 {
		return ""
	}
	first := blockers[0]
	return fmt.Sprintf("pod %s/%s: %s", first.Namespace, first.Name, drain.Describe(first)) + lo.Ternary(len(blockers) > 1, fmt.Sprintf(" (and %d more pods)", len(blockers)-1), "")
}
