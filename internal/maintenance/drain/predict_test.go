package drain_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/slipway-sh/slipway/internal/maintenance/drain"
)

func TestPredictNamesTheBudgetThatHoldsAPod(t *testing.T) {
	elsewhere := budget("elsewhere", 2, 2)
	elsewhere.Namespace = "auth"
	for _, tc := range []struct {
		name    string
		pod     *corev1.Pod
		budgets budgets
		want    hold
	}{
		{"a pod with no budget may go", pod(), nil, hold{}},
		{"a budget with one pod to spare lets it go", pod(), budgets{budget("web", 3, 2)}, hold{}},
		{"a budget with none to spare holds it", pod(), budgets{budget("web", 2, 2)}, heldBy("DisruptionBudget", "budget web allows no eviction", "web")},
		{"the message has the budget's counts", pod(), budgets{budget("web", 1, 3)}, heldBy("DisruptionBudget", "needs 3 healthy pods, and has 1", "web")},
		{"a budget for other pods has no say", pod(), budgets{elsewhere, budget("web", 3, 2)}, hold{}},
		{"two budgets hold a pod though both have room", pod(), budgets{budget("web", 3, 2), budget("all", 9, 1)},
			heldBy("SeveralBudgets", "all, web", "all", "web")},
		{"two budgets hold a pod that is not Ready", pod(unready), budgets{budget("web", 3, 2), budget("all", 9, 1)},
			heldBy("SeveralBudgets", "all, web", "all", "web")},
		{"no budget holds a pod that has not started", pod(inPhase(corev1.PodPending)), budgets{budget("web", 1, 2)}, hold{}},
		{"nor do two budgets", pod(inPhase(corev1.PodPending)), budgets{budget("web", 1, 2), budget("all", 1, 2)}, hold{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expectHold(t, drain.Predict(tc.pod, tc.budgets, now), tc.want)
		})
	}
}

// The cases follow Kubernetes' unhealthyPodEvictionPolicy. None of the budgets has a pod to spare.
func TestPredictLetsAnUnreadyPodGoWhereKubernetesWould(t *testing.T) {
	held := heldBy("DisruptionBudget", "budget web", "web")
	for _, tc := range []struct {
		name            string
		pod             *corev1.Pod
		policy          *policyv1.UnhealthyPodEvictionPolicyType
		healthy, needed int32
		want            hold
	}{
		{"it may go while the budget is met", pod(unready), nil, 2, 2, hold{}},
		{"it stays while the budget is short", pod(unready), nil, 1, 2, held},
		{"a pod with no Ready condition is not Ready", pod(inPhase(corev1.PodRunning)), nil, 2, 2, hold{}},
		{"a budget that needs no pod does not count as met", pod(unready), nil, 0, 0, held},
		{"IfHealthyBudget is the default", pod(unready), new(policyv1.IfHealthyBudget), 1, 2, held},
		{"AlwaysAllow lets it go while the budget is short", pod(unready), new(policyv1.AlwaysAllow), 0, 2, hold{}},
		{"AlwaysAllow does not let a Ready pod go", pod(), new(policyv1.AlwaysAllow), 2, 2, held},
	} {
		t.Run(tc.name, func(t *testing.T) {
			b := budget("web", tc.healthy, tc.needed)
			b.Spec.UnhealthyPodEvictionPolicy = tc.policy
			expectHold(t, drain.Predict(tc.pod, budgets{b}, now), tc.want)
		})
	}
}
