package census_test

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// drawNode returns a name, and a Node of that name or nil.
func drawNode(t *rapid.T) (string, *corev1.Node) {
	node := testenv.Node("")
	node.Name, node.Spec.Unschedulable = fmt.Sprint("node-", rapid.IntRange(0, 9).Draw(t, "name")), rapid.IntRange(0, 3).Draw(t, "cordoned") == 3
	node.Labels = map[string]string{"zone": drawZone(t), "node-role.kubernetes.io/etcd": fmt.Sprint(rapid.IntRange(0, 5).Draw(t, "etcd") == 5)}
	return node.Name, lo.Ternary(rapid.IntRange(0, 5).Draw(t, "deleted") == 5, nil, node)
}

func drawZone(t *rapid.T) string {
	return rapid.SampledFrom([]string{"a", "b"}).Draw(t, "zone")
}

func TestAFleetThatFollowsChangesCountsLikeANewOne(t *testing.T) {
	limits := census.Limits{Limit: new(intstr.FromString("60%")), PerLabel: map[string]intstr.IntOrString{"zone": intstr.FromString("70%")}}
	rapid.Check(t, func(t *rapid.T) {
		fleet, nodes := census.NewFleet(nil), map[string]*corev1.Node{}
		for range 30 {
			name, node := drawNode(t)
			nodes[name] = node
			fleet.Set(name, node)

			policies := []*policy.Policy{policy.New(&v1alpha1.MaintenancePolicy{Spec: v1alpha1.MaintenancePolicySpec{
				NodeSelector:   v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"zone": v1alpha1.LabelValue(drawZone(t))}},
				MaxUnavailable: new(intstr.FromString("50%")),
			}})}
			name, node = drawNode(t)
			newer := map[string]*corev1.Node{name: node}
			current := lo.Compact(lo.Values(lo.Assign(nodes, newer)))
			got, want := fleet.Census(limits, policies, nil, newer), census.NewFleet(current).Census(limits, policies, nil, nil)
			for _, node := range current {
				if got.Refuse(node) != want.Refuse(node) {
					t.Fatalf("%s is refused with %+v, want %+v", node.Name, got.Refuse(node), want.Refuse(node))
				}
			}
		}
	})
}
