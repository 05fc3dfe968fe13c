// Package drain evicts pods from a node in rounds, and reports what blocks each pod that stays. It never waits for a
// pod: the caller requeues and runs another round.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// overdue is how long a terminating pod may outlast its grace period before it counts as stuck.
const overdue = 30 * time.Second

// PodsOn returns the node's pods, sorted by namespace and name. If reader is a cache, it needs
// an index on spec.nodeName.
func PodsOn(ctx context.Context, reader client.Reader, node string) ([]*corev1.Pod, error) {
	var list corev1.PodList
	if err := reader.List(ctx, &list, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return nil, fmt.Errorf("listing the pods of node %s: %w", node, err)
	}
	pods := lo.ToSlicePtr(list.Items)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods, nil
}

// stuck returns the blocker for a terminating pod that is overdue, or nil if the pod still has time.
func stuck(pod *corev1.Pod, graceEnd, now time.Time) *v1alpha1.BlockingPod {
	switch {
	case now.Before(graceEnd.Add(overdue)):
		return nil
	case len(pod.Finalizers) > 0:
		return blocker(pod, v1alpha1.ReasonStuckTerminating, "it is past its grace period, and has the finalizers "+strings.Join(pod.Finalizers, ", "),
			"see why the controllers of those finalizers do not remove them")
	}
	return blocker(pod, v1alpha1.ReasonStuckTerminating,
		"it is past its grace period, and its kubelet has not confirmed its end", "if the machine is off, run: "+ForceDeleteCommand(pod.Namespace, pod.Name))
}

// ForceDeleteCommand returns the command that removes pods without waiting for their kubelet.
func ForceDeleteCommand(namespace string, pods ...string) string {
	return "kubectl delete pod -n " + namespace + " " + strings.Join(pods, " ") + " --force"
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func referenceTo(pod *corev1.Pod) v1alpha1.PodReference {
	return v1alpha1.PodReference{Namespace: pod.Namespace, Name: pod.Name}
}

func blocker(pod *corev1.Pod, reason, message, advice string, budgets ...string) *v1alpha1.BlockingPod {
	return &v1alpha1.BlockingPod{PodReference: referenceTo(pod), Reason: reason, Message: message, Advice: advice, Budgets: budgets}
}

// Describe returns why the pod stays, followed by any advice.
func Describe(b v1alpha1.BlockingPod) string {
	return strings.Join(lo.Compact([]string{b.Message, b.Advice}), "; ")
}

func warning(pod *corev1.Pod, reason, message string) v1alpha1.PodWarning {
	return v1alpha1.PodWarning{PodReference: referenceTo(pod), Reason: reason, Message: message}
}

// shorten prepares another program's text for a message.
func shorten(s string) string {
	return text.Truncate(text.OneLine(s), maxMessageBytes)
}
