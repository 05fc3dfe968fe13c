package nodestate_test

import (
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestWhatANodeCountsAs(t *testing.T) {
	tainted := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	annotated := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Annotations = map[string]string{key: "{garbled"} }
	}
	ready := func(status corev1.ConditionStatus) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Status.Conditions[0].Status = status }
	}
	questions := []lo.Tuple2[string, func(*corev1.Node) bool]{
		{A: "held", B: nodestate.Held}, {A: "leaving", B: nodestate.Leaving}, {A: "unreachable", B: nodestate.Unreachable},
		{A: "withdrawn", B: nodestate.Withdrawn}, {A: "unavailable", B: nodestate.Unavailable},
	}
	for name, tc := range map[string]struct {
		change func(*corev1.Node)
		want   []string
	}{
		"with someone else's taint":        {tainted("example.com/gpu"), []string{}},
		"cordoned":                         {func(n *corev1.Node) { n.Spec.Unschedulable = true }, []string{"withdrawn", "unavailable"}},
		"under maintenance":                {annotated("slipway.sh/maintenance"), []string{"held", "withdrawn", "unavailable"}},
		"being deleted":                    {func(n *corev1.Node) { n.DeletionTimestamp = new(metav1.Now()) }, []string{"leaving", "withdrawn", "unavailable"}},
		"disrupted by Karpenter":           {tainted("karpenter.sh/disrupted"), []string{"leaving", "withdrawn", "unavailable"}},
		"chosen by the Cluster Autoscaler": {tainted("ToBeDeletedByClusterAutoscaler"), []string{"leaving", "withdrawn", "unavailable"}},
		"rebooted by Karpenter":            {tainted("karpenter.sh/rebooting"), []string{"withdrawn", "unavailable"}},
		"tainted again by the guard":       {annotated("slipway.sh/restored-taints"), []string{"unavailable"}},
		"not ready":                        {ready(corev1.ConditionFalse), []string{"unavailable"}},
		"silent":                           {ready(corev1.ConditionUnknown), []string{"unreachable", "unavailable"}},
		"with no conditions":               {func(n *corev1.Node) { n.Status.Conditions = nil }, []string{"unavailable"}},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
		tc.change(node)
		expect.Equal(t, "a node "+name, lo.FilterMap(questions, func(q lo.Tuple2[string, func(*corev1.Node) bool], _ int) (string, bool) { return q.A, q.B(node) }), tc.want)
	}
}

func TestWhichPodsAreWorkloads(t *testing.T) {
	owned := func(kind string, controller bool) corev1.Pod {
		return corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: kind, Controller: &controller}}}}
	}
	inPhase := func(phase corev1.PodPhase) corev1.Pod { return corev1.Pod{Status: corev1.PodStatus{Phase: phase}} }
	for name, tc := range map[string]struct {
		pod  corev1.Pod
		want bool
	}{
		"of a ReplicaSet":                   {owned("ReplicaSet", true), true},
		"that has not started":              {inPhase(corev1.PodPending), true},
		"that is terminating":               {corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}, true},
		"that a DaemonSet does not control": {owned("DaemonSet", false), true},
		"of a DaemonSet":                    {owned("DaemonSet", true), false},
		"that mirrors a static pod":         {corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"kubernetes.io/config.mirror": "hash"}}}, false},
		"that has succeeded":                {inPhase(corev1.PodSucceeded), false},
		"that has failed":                   {inPhase(corev1.PodFailed), false},
	} {
		expect.Equal(t, "a pod "+name, nodestate.IsWorkload(&tc.pod), tc.want)
	}
}

func TestAPercentageRoundsDownToAtLeastOneNode(t *testing.T) {
	for _, tc := range []struct {
		limit       string
		total, want int
	}{{"10%", 19, 1}, {"10%", 20, 2}, {"10%", 3, 1}, {"100%", 7, 7}, {"0%", 50, 0}, {"0", 50, 0}, {"3", 50, 3}} {
		allowed, err := nodestate.Limit(intstr.Parse(tc.limit), tc.total)
		expect.NoError(t, err)
		expect.Equal(t, tc.limit, allowed, tc.want)
	}
	_, err := nodestate.Limit(intstr.Parse("some"), 10)
	expect.ErrorHas(t, err, "not a percentage")
	expect.Equal(t, "storm limits", lo.Map([]int{1, 14, 15}, func(total, _ int) int { return nodestate.StormLimit(total) }), []int{2, 2, 3})
}
