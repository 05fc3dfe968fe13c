package clusterapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	defaultPods = 110
	// The default memory overhead is evictionMiB, the kubelet's default eviction threshold, plus hiddenMemory, the
	// share of a machine's memory that the kubelet does not see. Too low an estimate launches nodes that are too small
	// for their pod.
	evictionMiB, hiddenMemory = 100, 0.075
	cpuPrice, gibPrice        = 0.03, 0.004
)

// An instanceType is an instance type of a class, with its template's values and the defaults applied.
type instanceType struct {
	v1alpha1.ClusterAPIInstanceType
	template *template
	hash     string
}

func newInstanceType(spec v1alpha1.ClusterAPIInstanceType, from *template) instanceType {
	spec.Capacity = lo.Assign(corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultPods, resource.DecimalSI)}, from.Status.Capacity, spec.Capacity)
	mib := spec.Capacity.Memory().AsApproximateFloat64() / (1 << 20)
	spec.Overhead = lo.Assign(corev1.ResourceList{
		corev1.ResourceMemory: *resource.NewQuantity(int64(evictionMiB+mib*hiddenMemory)<<20, resource.BinarySI),
	}, spec.Overhead)
	spec.Price = cmp.Or(spec.Price, new(cpuPrice*spec.Capacity.Cpu().AsApproximateFloat64()+gibPrice*mib/1024))
	spec.Labels = lo.Assign(map[string]string{
		corev1.LabelArchStable:  cmp.Or(from.Status.NodeInfo.Architecture, v1.ArchitectureAmd64),
		corev1.LabelOSStable:    cmp.Or(from.Status.NodeInfo.OperatingSystem, string(corev1.Linux)),
		v1.CapacityTypeLabelKey: v1.CapacityTypeOnDemand,
	}, spec.Labels)
	return instanceType{ClusterAPIInstanceType: spec, template: from}
}

func (t instanceType) allocatable() corev1.ResourceList {
	return resources.Subtract(t.Capacity, t.Overhead)
}

// resourceFaults returns the errors in the instance type's capacity and overhead.
func (t instanceType) resourceFaults() (faults []string) {
	left := t.allocatable()
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
		switch has, free := t.Capacity[name], left[name]; {
		case has.IsZero():
			faults = append(faults, fmt.Sprintf("has no %s in its capacity, nor in the status.capacity of %s %s", name, t.template.reference.Kind, t.template.reference.Name))
		case has.Sign() > 0 && free.Sign() <= 0:
			faults = append(faults, fmt.Sprintf("has %s of %s, and its overhead leaves none", has.String(), name))
		}
	}
	for _, list := range []corev1.ResourceList{t.Capacity, t.Overhead} {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			if amount := list[name]; amount.Sign() < 0 {
				faults = append(faults, fmt.Sprintf("has a negative amount of %s", name))
			}
		}
	}
	return faults
}

// labelFaults returns an error message for each label that cannot be put on a NodeClaim.
func (t instanceType) labelFaults() (faults []string) {
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		value, canonical := t.Labels[key], cmp.Or(v1.NormalizedLabels[key], key)
		switch invalid := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); {
		case len(invalid) > 0:
			faults = append(faults, fmt.Sprintf("has the label %s=%s: %s", key, value, strings.Join(invalid, ", ")))
		case key == v1.CapacityTypeLabelKey:
			if value != v1.CapacityTypeOnDemand && value != v1.CapacityTypeSpot {
				faults = append(faults, fmt.Sprintf("has the label %s=%s, which must be on-demand or spot", key, value))
			}
		case key == corev1.LabelTopologyZone && value != "" && len(t.Zones) == 0:
		case canonical != key:
			faults = append(faults, fmt.Sprintf("has the label %s, an old name of %s", key, canonical))
		case strings.HasPrefix(key, "karpenter.sh/") || slices.Contains([]string{
			corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, corev1.LabelHostname, v1alpha1.ClusterAPINodeClassLabel,
		}, key):
			faults = append(faults, fmt.Sprintf("has the label %s, which the launch sets", key))
		}
	}
	return faults
}

// convert returns the instance type in the form that Karpenter's scheduler uses.
func (t instanceType) convert(available func(zone string) bool) *cloudprovider.InstanceType {
	zones := lo.CoalesceSliceOrEmpty(t.Zones, lo.Compact([]string{t.Labels[corev1.LabelTopologyZone]}))
	requirements := scheduling.NewLabelRequirements(lo.Assign(t.Labels, map[string]string{corev1.LabelInstanceTypeStable: t.Name}))
	requirements.Add(inZones(zones...))
	var offerings cloudprovider.Offerings
	for _, zone := range lo.CoalesceSliceOrEmpty(zones, []string{""}) {
		offered := scheduling.NewLabelRequirements(map[string]string{v1.CapacityTypeLabelKey: t.Labels[v1.CapacityTypeLabelKey]})
		offered.Add(inZones(lo.Compact([]string{zone})...))
		offerings = append(offerings, &cloudprovider.Offering{Requirements: offered, Price: *t.Price, Available: available(zone)})
	}
	return &cloudprovider.InstanceType{
		Name: t.Name, Requirements: requirements, Offerings: offerings,
		Capacity: t.Capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: t.Overhead},
	}
}

// inZones returns the zone requirement. With no zones it returns DoesNotExist, because the scheduler treats a missing
// requirement as any zone.
func inZones(zones ...string) *scheduling.Requirement {
	operator := lo.Ternary(len(zones) == 0, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpIn)
	return scheduling.NewRequirement(corev1.LabelTopologyZone, operator, slices.Clone(zones)...)
}
