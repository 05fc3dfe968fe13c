package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle/lifecycletest"
)

func TestSteps(t *testing.T) {
	for _, tc := range []struct {
		name   string
		labels map[string]string
		want   lifecycletest.Conditions
	}{
		{"a node without a rack stays closed", nil, lifecycletest.Conditions{"Registered": "RackUnknown"}},
		{"one with a rack registers", map[string]string{"example.com/rack": "r7"}, lifecycletest.Conditions{"Registered": "True"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cluster := lifecycletest.NewCluster(t)
			cluster.Run(nil, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: tc.labels}}, lifecycleOptions()...)
			cluster.Expect(tc.want)
		})
	}
}

func TestTheBurnInTaintIsLiftedOnceTheTestHasPassed(t *testing.T) {
	claim := &v1.NodeClaim{Spec: v1.NodeClaimSpec{StartupTaints: []corev1.Taint{{Key: "example.com/burn-in", Effect: corev1.TaintEffectNoSchedule}}}}
	cluster := lifecycletest.NewCluster(t)
	cluster.Run(claim, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"example.com/rack": "r7"}}}, lifecycleOptions()...)
	cluster.Expect(lifecycletest.Conditions{"Initialized": "BurnInPending"})

	cluster.EditNode(func(node *corev1.Node) { node.Labels["example.com/burn-in"] = "passed" })
	cluster.Expect(lifecycletest.Conditions{"Initialized": "True"})
}

func TestUploadsHoldTheInstance(t *testing.T) {
	cluster := lifecycletest.NewCluster(t)
	cluster.Run(nil, &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{"example.com/rack": "r7"}, Annotations: map[string]string{"example.com/uploading": "true"},
	}}, lifecycleOptions()...)
	cluster.Delete()
	cluster.Expect(lifecycletest.Conditions{"Drained": "True", "slipway.sh/DeletionWaiting": "Uploading"})

	cluster.EditNode(func(node *corev1.Node) { node.Annotations = nil })
	if cluster.Instances() > 0 {
		t.Error("the instance is still running")
	}
}
