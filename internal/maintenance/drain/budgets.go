package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-sh/slipway/internal/nodeset/shield"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const maxMessageBytes = 512

type budgets []policyv1.PodDisruptionBudget

// Covers reports whether the PodDisruptionBudget selects the pod.
func Covers(b policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	return err == nil && b.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
}

func (all budgets) covering(pod *corev1.Pod) budgets {
	return lo.Filter(all, func(b policyv1.PodDisruptionBudget, _ int) bool { return Covers(b, pod) })
}

// Shielded reports whether a NodeSet protects the pod from eviction. The NodeSet releases the pod by itself, once the
// node is cordoned and the Slurm jobs there have ended.
func Shielded(pod *corev1.Pod) bool {
	return shield.Set(pod) != "" && pod.DeletionTimestamp.IsZero()
}

func (all budgets) haveShieldOf(pod *corev1.Pod) bool {
	return slices.ContainsFunc(all, func(b policyv1.PodDisruptionBudget) bool { return b.Name == shield.BudgetName(shield.Set(pod)) })
}

func awaitsSlurm(pod *corev1.Pod) *v1alpha1.BlockingPod {
	message := "nodeset " + shield.Set(pod) + " shields it until Slurm has drained its node"
	if drain := shield.Drain(pod); drain.WaitsFor != "" {
		message = shield.Describe(drain)
	}
	return blocker(pod, v1alpha1.ReasonSlurmDrain, text.Truncate(message, 2*maxMessageBytes), shield.BudgetName(shield.Set(pod)))
}

// knownBlocker returns a blocker if the pod's eviction should not even be requested, and otherwise nil. The receiver is the
// PodDisruptionBudgets that select the pod. If there are several, the API server would return an error that names none
// of them. If a budget's status is out of date, the API server would make the client wait and retry.
func (all budgets) knownBlocker(pod *corev1.Pod) *v1alpha1.BlockingPod {
	names := lo.Map(all, func(b policyv1.PodDisruptionBudget, _ int) string { return b.Name })
	slices.Sort(names)
	switch {
	// Check the shield first. The API server would evict a pod that is Pending because one container has not started,
	// even though its slurmd is running.
	case all.haveShieldOf(pod):
		return awaitsSlurm(pod)
	// PodDisruptionBudgets do not protect Pending pods.
	case pod.Status.Phase == corev1.PodPending || len(all) == 0:
	case len(all) > 1:
		return blocker(pod, v1alpha1.ReasonSeveralBudgets,
			"disruption budgets "+strings.Join(names, ", ")+" all select it, and Kubernetes evicts no such pod; narrow their selectors", names...)
	case all[0].Status.ObservedGeneration < all[0].Generation:
		return blocker(pod, v1alpha1.ReasonDisruptionBudget, "kube-controller-manager has not yet counted the pods of disruption budget "+names[0], names...)
	}
	return nil
}

// explain turns the error from a refused eviction or delete into a blocker.
func (all budgets) explain(pod *corev1.Pod, err error) *v1alpha1.BlockingPod {
	if len(all) != 1 || !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		return blocker(pod, v1alpha1.ReasonEvictionRefused, text.Truncate(text.OneLine(err.Error()), maxMessageBytes))
	}
	return budgetBlocker(pod, all[0])
}

func budgetBlocker(pod *corev1.Pod, b policyv1.PodDisruptionBudget) *v1alpha1.BlockingPod {
	return blocker(pod, v1alpha1.ReasonDisruptionBudget, fmt.Sprintf(
		"disruption budget %s allows no eviction: it needs %d healthy pods, and has %d; add a replica elsewhere, or relax the budget",
		b.Name, b.Status.DesiredHealthy, b.Status.CurrentHealthy), b.Name)
}
