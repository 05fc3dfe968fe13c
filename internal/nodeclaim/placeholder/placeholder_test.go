package placeholder_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/slipway-sh/slipway/internal/nodeclaim/placeholder"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func cpus(count int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(count, resource.DecimalSI)}
}

// instanceType is offered in the zones a and b. Each CPU costs 1 in a, and 2 in b.
func instanceType(name string, cpu int64, available bool) *cloudprovider.InstanceType {
	in := func(zone string, price int64) *cloudprovider.Offering {
		return &cloudprovider.Offering{
			Requirements: scheduling.NewLabelRequirements(map[string]string{corev1.LabelTopologyZone: zone}), Price: float64(price), Available: available,
		}
	}
	return &cloudprovider.InstanceType{
		Name: name, Capacity: cpus(cpu), Overhead: &cloudprovider.InstanceTypeOverhead{}, Offerings: cloudprovider.Offerings{in("a", cpu), in("b", 2*cpu)},
		Requirements: scheduling.NewRequirements(
			scheduling.NewRequirement(corev1.LabelInstanceTypeStable, corev1.NodeSelectorOpIn, name),
			scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, "a", "b")),
	}
}

func TestWhichPodsMayCountOnAPlaceholder(t *testing.T) {
	created := time.Now()
	pool := func(name string, weight int32, taints ...corev1.Taint) *v1.NodePool {
		p := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		p.Spec.Weight, p.Spec.Template.Spec.Taints = &weight, taints
		p.StatusConditions().SetTrue(v1.ConditionTypeValidationSucceeded)
		p.StatusConditions().SetTrue(v1.ConditionTypeNodeClassReady)
		return p
	}
	for _, tc := range []struct {
		name       string
		other      *v1.NodePool
		podAge     time.Duration
		selector   map[string]string
		plannedFor string
		want       bool
	}{
		{name: "not a later one that another pool would serve", other: pool("other", 2)},
		{name: "one that is older than the claim", other: pool("other", 2), podAge: time.Second, want: true},
		{name: "one that was planned for it", other: pool("other", 2), plannedFor: "claim", want: true},
		{name: "one that selects the pool", other: pool("other", 2), selector: map[string]string{v1.NodePoolLabelKey: "stuck"}, want: true},
		{name: "one that the other pool keeps off", other: pool("other", 2, corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}), want: true},
		{name: "any, if the other pool comes later", other: pool("other", 0), want: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created), Labels: map[string]string{v1.NodePoolLabelKey: "stuck"}}}
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created.Add(-tc.podAge))}, Spec: corev1.PodSpec{NodeSelector: tc.selector}}
			reserved := map[string]placeholder.Reservation{"claim": placeholder.Reserve(claim)}
			placeholder.NewAdmission(reserved, []*v1.NodePool{pool("stuck", 1), tc.other}).Tolerate(pod, tc.plannedFor)
			expect.Equal(t, "it may", scheduling.Taints(claim.Spec.Taints).ToleratesPod(pod) == nil, tc.want)
		})
	}
}

func TestPredict(t *testing.T) {
	type types = []*cloudprovider.InstanceType
	for _, tc := range []struct {
		name    string
		offered types
		zones   []string
		want    string
	}{
		{"the cheapest that fits", types{instanceType("large", 8, true), instanceType("medium", 4, true), instanceType("small", 2, true)}, []string{"a", "b"}, "medium a 4"},
		{"in a zone that the claim allows", types{instanceType("medium", 4, true)}, []string{"b"}, "medium b 4"},
		{"one that is available comes first", types{instanceType("large", 8, true), instanceType("medium", 4, false)}, []string{"a"}, "large a 8"},
		{"a launch may have taken the last machine", types{instanceType("medium", 4, false)}, []string{"a"}, "medium a 4"},
		{"without instance types, what the claim asks for", nil, []string{"b"}, " b 3"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			claim := &v1.NodeClaim{}
			claim.Spec.Resources.Requests = cpus(3)
			claim.Spec.Requirements = []v1.NodeSelectorRequirementWithMinValues{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: tc.zones}}
			got := placeholder.Predict(claim, tc.offered).On(claim)
			expect.Equal(t, "type, zone and CPUs", fmt.Sprint(got.Labels[corev1.LabelInstanceTypeStable], " ", got.Labels[corev1.LabelTopologyZone], " ", got.Status.Allocatable.Cpu()), tc.want)
			expect.Equal(t, "providerID of the claim itself", claim.Status.ProviderID, "")
		})
	}
}
