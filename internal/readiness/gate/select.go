package gate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// On returns the gates whose nodeSelector matches the Node.
func On(node *corev1.Node, gates []*v1alpha1.ReadinessGate) (selecting []*v1alpha1.ReadinessGate) {
	for _, g := range gates {
		if kube.SelectorMatches(g.Spec.NodeSelector, node.Labels) {
			selecting = append(selecting, g)
		}
	}
	return selecting
}

// HasKey reports whether any of the gates manages a taint with the given key.
func HasKey(gates []*v1alpha1.ReadinessGate, key string) bool {
	return slices.ContainsFunc(gates, func(g *v1alpha1.ReadinessGate) bool { return g.Spec.Taint.Key == key })
}

// RestoredTaint returns a gate's taint as the guard puts it back on a Node. The effect is always NoSchedule, because NoExecute
// would evict running pods.
func RestoredTaint(t v1alpha1.GateTaint) corev1.Taint {
	return corev1.Taint{Key: t.Key, Value: string(t.Value), Effect: corev1.TaintEffectNoSchedule}
}
