package deadline_test

import (
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// minute counts from the claim's creation.
func minute(n int) time.Time {
	return time.Date(2030, time.January, 1, 12, n, 0, 0, time.UTC)
}

func reached(conditionType string, at int) status.Condition {
	return status.Condition{Type: conditionType, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(minute(at))}
}

func awaited(conditionType string, since int) status.Condition {
	return status.Condition{Type: conditionType, Status: metav1.ConditionUnknown, LastTransitionTime: metav1.NewTime(minute(since))}
}

func claimWith(conditions ...status.Condition) *v1.NodeClaim {
	return &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(minute(0))}, Status: v1.NodeClaimStatus{Conditions: conditions}}
}

func TestEachDeadlineCountsFromItsOwnStart(t *testing.T) {
	const nodeMissing = "slipway.sh/NodeMissing"
	for _, tc := range []struct {
		name, awaited string
		claim         *v1.NodeClaim
		want          time.Time
	}{
		{"launch counts from the creation", "Launched", claimWith(awaited("Launched", 0)), minute(0)},
		{"registration counts from the launch", "Registered", claimWith(reached("Launched", 4), awaited("Registered", 0)), minute(4)},
		{"registration counts anew when its condition changes", "Registered", claimWith(reached("Launched", 4), awaited("Registered", 9)), minute(9)},
		{"initialization counts from the registration", "Initialized",
			claimWith(reached("Launched", 4), reached("Registered", 6), awaited("Initialized", 0)), minute(6)},
		{"rejoin counts from when the Node was found gone", nodeMissing, claimWith(reached("Registered", 6), reached(nodeMissing, 40)), minute(40)},
		{"rejoin has no start while the Node is there", nodeMissing, claimWith(reached("Registered", 6)), time.Time{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "start", deadline.Start(tc.claim, tc.awaited), tc.want)
		})
	}
}

func TestAClaimThatWasEverInitializedIsRecognized(t *testing.T) {
	registered := reached("Registered", 6)
	for _, tc := range []struct {
		name  string
		claim *v1.NodeClaim
		want  bool
	}{
		{"a new claim was not", claimWith(), false},
		{"a claim that has waited since its creation was not", claimWith(registered, awaited("Initialized", 0)), false},
		{"a claim that has waited since its registration was not", claimWith(registered, awaited("Initialized", 6)), false},
		{"a claim that initialized as it registered was", claimWith(registered, reached("Initialized", 6)), true},
		{"a claim whose condition was reset later was", claimWith(registered, awaited("Initialized", 7)), true},
		{"a claim that Karpenter reboots was", claimWith(registered, awaited("Initialized", 0), reached("Rebooting", 50)), true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "ever initialized", deadline.EverInitialized(tc.claim), tc.want)
		})
	}
}

func TestTheInitializationDeadlineSparesANodeInUse(t *testing.T) {
	pod := func(apiVersion, ownerKind string, phase corev1.PodPhase) *corev1.Pod {
		owners := []metav1.OwnerReference{{APIVersion: apiVersion, Kind: ownerKind, Name: "owner", Controller: new(true)}}
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}, Status: corev1.PodStatus{Phase: phase}}
	}
	daemon, static := pod("apps/v1", "DaemonSet", corev1.PodRunning), pod("v1", "Node", corev1.PodRunning)
	static.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
	for _, tc := range []struct {
		name, initializedLabel string
		pods                   []*corev1.Pod
		want                   bool
	}{
		{name: "an empty node is not in use"},
		{name: "a node labelled initialized is", initializedLabel: "true", want: true},
		{name: "another value of that label does not count", initializedLabel: "false"},
		{name: "a DaemonSet's pod and a static pod do not count", pods: []*corev1.Pod{daemon, static}},
		{name: "one workload among them does", pods: []*corev1.Pod{daemon, pod("apps/v1", "ReplicaSet", corev1.PodRunning), static}, want: true},
		{name: "a workload that is still starting counts", pods: []*corev1.Pod{pod("batch/v1", "Job", corev1.PodPending)}, want: true},
		{name: "a pod with no owner counts", pods: []*corev1.Pod{{Status: corev1.PodStatus{Phase: corev1.PodRunning}}}, want: true},
		{name: "finished pods do not count", pods: []*corev1.Pod{pod("batch/v1", "Job", corev1.PodSucceeded), pod("batch/v1", "Job", corev1.PodFailed)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"karpenter.sh/initialized": tc.initializedLabel}}}
			expect.Equal(t, "in use", deadline.InUse(node, tc.pods), tc.want)
		})
	}
}
