package drain_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/maintenance/drain"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestAPodIsStuckThirtySecondsAfterItsGracePeriod(t *testing.T) {
	for _, tc := range []struct {
		name string
		pod  *corev1.Pod
		want hold
	}{
		{"a pod within its grace period is not stuck", pod(pastGrace(-time.Minute)), hold{}},
		{"29 seconds after it, a pod is not stuck", pod(pastGrace(29*time.Second, "example.com/a")), hold{}},
		{"30 seconds after it, the kubelet is named", pod(pastGrace(30 * time.Second)), heldBy("StuckTerminating", "kubelet")},
		{"finalizers are named if there are any", pod(pastGrace(time.Hour, "example.com/a", "example.com/b")),
			heldBy("StuckTerminating", "example.com/a, example.com/b")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// The budget has no say over a pod that is already deleted.
			expectHold(t, drain.Predict(tc.pod, budgets{budget("web", 2, 2)}, now), tc.want)
		})
	}
}

func TestPodsOnListsOneNodesPodsByNamespaceAndName(t *testing.T) {
	cluster := newCluster(t).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
		WithObjects(pod(named("b")), pod(named("a")), pod(named("z"), inNamespace("auth")), pod(func(p *corev1.Pod) { p.Spec.NodeName = "worker-2" })).
		Build()
	pods, err := drain.PodsOn(t.Context(), cluster, "worker-1")
	expect.NoError(t, err)
	expect.Equal(t, "pods", lo.Map(pods, func(p *corev1.Pod, _ int) string { return p.Namespace + "/" + p.Name }), []string{"auth/z", "shop/a", "shop/b"})
}

func TestPodsOnFailsIfItCannotList(t *testing.T) {
	// Without the index, the list fails.
	_, err := drain.PodsOn(t.Context(), newCluster(t).Build(), "worker-1")
	expect.ErrorHas(t, err, "listing the pods of node worker-1")
}
