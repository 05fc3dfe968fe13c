package deadline

import (
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

// ConditionRebooting is Karpenter's from v1.15, which has a constant that v1.14 lacks.
const ConditionRebooting = "Rebooting"

// Condition returns the claim's condition of that type, or an empty one.
func Condition(claim *v1.NodeClaim, conditionType string) status.Condition {
	found, _ := lo.Find(claim.Status.Conditions, func(c status.Condition) bool { return c.Type == conditionType })
	return found
}

// Start returns the time from which the wait for a condition counts.
func Start(claim *v1.NodeClaim, awaited string) time.Time {
	at := func(conditionType string) time.Time { return Condition(claim, conditionType).LastTransitionTime.Time }
	switch awaited {
	case v1.ConditionTypeRegistered:
		// Counting from the launch keeps a slow one from using up the time to register.
		return lo.Latest(at(v1.ConditionTypeLaunched), at(awaited))
	case v1.ConditionTypeInitialized:
		return at(v1.ConditionTypeRegistered)
	}
	return at(awaited)
}

// EverInitialized also knows a claim whose condition was reset, as a reboot does.
func EverInitialized(claim *v1.NodeClaim) bool {
	initialized := Condition(claim, v1.ConditionTypeInitialized)
	return initialized.IsTrue() || Condition(claim, ConditionRebooting).Type != "" ||
		initialized.LastTransitionTime.After(Start(claim, v1.ConditionTypeInitialized))
}

// InUse holds for a Node that the initialization deadline spares.
func InUse(node *corev1.Node, pods []*corev1.Pod) bool {
	return node.Labels[v1.NodeInitializedLabelKey] == "true" || slices.ContainsFunc(pods, isWorkload)
}

// isWorkload leaves out the pods that every node has: DaemonSets' and static ones.
func isWorkload(pod *corev1.Pod) bool {
	return !podutils.IsTerminal(pod) && !podutils.IsOwnedByDaemonSet(pod) && !podutils.IsOwnedByNode(pod)
}
