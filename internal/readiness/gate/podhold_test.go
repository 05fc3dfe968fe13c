package gate

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestAGateHoldsThePodsThatItsTaintKeepsAway(t *testing.T) {
	const key = "example.com/cni"
	tolerating := func(toleration corev1.Toleration) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Spec.Tolerations = []corev1.Toleration{toleration} }
	}
	for _, tc := range []struct {
		name string
		edit func(*corev1.Pod)
		held bool
	}{
		{name: "an ordinary pod is held", edit: func(*corev1.Pod) {}, held: true},
		{name: "so is one that tolerates another key", edit: tolerating(corev1.Toleration{Key: "other", Operator: "Exists"}), held: true},
		{name: "or another value", edit: tolerating(corev1.Toleration{Key: key, Value: "false"}), held: true},
		{name: "or only NoExecute", edit: tolerating(corev1.Toleration{Operator: "Exists", Effect: "NoExecute"}), held: true},
		{name: "one that tolerates the value is not", edit: tolerating(corev1.Toleration{Key: key, Value: "true"})},
		{name: "nor one that tolerates everything", edit: tolerating(corev1.Toleration{Operator: "Exists"})},
		{name: "nor a static pod", edit: func(pod *corev1.Pod) { pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"} }},
		{name: "nor Slipway's own", edit: func(pod *corev1.Pod) { pod.Labels = map[string]string{"app.kubernetes.io/name": "slipway"} }},
		{name: "nor one that has finished", edit: func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, pod := &v1alpha1.ReadinessGate{Spec: v1alpha1.ReadinessGateSpec{Taint: v1alpha1.GateTaint{Key: key, Value: "true"}}}, &corev1.Pod{}
			tc.edit(pod)
			expect.Equal(t, "held without holdPods", Holds(g, pod), false)
			g.Spec.HoldPods = &v1alpha1.HoldPods{}
			expect.Equal(t, "held", Holds(g, pod), tc.held)
		})
	}
}
