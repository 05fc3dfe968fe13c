package gate_test

import (
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestAGateAppliesToTheNodesThatItSelects(t *testing.T) {
	gpu, notExempt := named("gpu"), named("not-exempt")
	gpu.Spec.NodeSelector.MatchLabels = map[string]v1alpha1.LabelValue{"pool": "gpu"}
	notExempt.Spec.NodeSelector.MatchExpressions = []v1alpha1.SelectorRequirement{{Key: "exempt", Operator: metav1.LabelSelectorOpDoesNotExist}}
	for _, tc := range []struct {
		name   string
		labels map[string]string
		want   []string
	}{
		{"a gate with no selector applies to a node with no labels", nil, []string{"everywhere", "not-exempt"}},
		{"a matching label adds a gate, in the given order", map[string]string{"pool": "gpu"}, []string{"gpu", "everywhere", "not-exempt"}},
		{"another value of the label does not", map[string]string{"pool": "web"}, []string{"everywhere", "not-exempt"}},
		{"a label can exempt a node", map[string]string{"exempt": ""}, []string{"everywhere"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			found := gate.On(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: tc.labels}}, gates{gpu, named("everywhere"), notExempt})
			expect.Equal(t, "gates", lo.Map(found, func(g *v1alpha1.ReadinessGate, _ int) string { return g.Name }), tc.want)
		})
	}
}

func TestHasKeyFindsAGateByItsTaint(t *testing.T) {
	onTaint := func(key string) *v1alpha1.ReadinessGate {
		return &v1alpha1.ReadinessGate{Spec: v1alpha1.ReadinessGateSpec{Taint: v1alpha1.GateTaint{Key: key, Value: "true"}}}
	}
	for _, tc := range []struct {
		name  string
		gates gates
		want  bool
	}{
		{"no gate has no key", nil, false},
		{"any one of the gates may have it", gates{onTaint("example.com/csi"), onTaint("example.com/cni")}, true},
		{"a longer key is another key", gates{onTaint("example.com/cni-2")}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "has the key", gate.HasKey(tc.gates, "example.com/cni"), tc.want)
		})
	}
}
