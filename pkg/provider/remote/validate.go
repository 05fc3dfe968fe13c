package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/pretty"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

// Much of the service's data ends up in labels, so it is validated on receipt, where the error can name the field. An
// invalid value would otherwise make every later write of the NodeClaim fail.

func validateInstanceType(t remoteapi.InstanceType) error {
	err := cmp.Or(
		requireLabelValue("name", t.Name),
		labelValue("architecture", t.Architecture),
		labelValue("os", t.OS),
		validateLabels(t.Labels),
		validateResources(t),
		validateOfferings(t.Offerings),
	)
	if err != nil {
		return fmt.Errorf("instance type %q: %w", t.Name, err)
	}
	return nil
}

func validateDistinct(types []remoteapi.InstanceType) error {
	if twice := lo.FindDuplicatesBy(types, func(t remoteapi.InstanceType) string { return t.Name }); len(twice) > 0 {
		return fmt.Errorf("the service lists instance type %q twice", twice[0].Name)
	}
	return nil
}

func validateLabels(labels map[string]string) error {
	derived := []string{corev1.LabelInstanceTypeStable, corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelTopologyZone, v1.CapacityTypeLabelKey}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := content.IsLabelKey(key); len(problems) > 0 {
			return fmt.Errorf("label key %q: %s", key, problems[0])
		}
		if slices.Contains(derived, key) || key == v1.NodePoolLabelKey || v1.IsRestrictedLabel(key) != nil {
			return fmt.Errorf("label %s is set from other fields or by Karpenter; leave it out", key)
		}
		if err := labelValue("label "+key, labels[key]); err != nil {
			return err
		}
	}
	return nil
}

func validateResources(t remoteapi.InstanceType) error {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
		if amount := t.Capacity[name]; amount.Sign() <= 0 {
			return fmt.Errorf("capacity.%s must be above zero", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lo.Assign(t.Capacity, t.Overhead))) {
		if overhead := t.Overhead[name]; overhead.Sign() < 0 || overhead.Cmp(t.Capacity[name]) > 0 {
			return fmt.Errorf("overhead.%s must be between zero and capacity.%s", name, name)
		}
	}
	return nil
}

func validateOfferings(offerings []remoteapi.Offering) error {
	if len(offerings) == 0 {
		return errors.New("it has no offerings; mark one unavailable instead of leaving it out")
	}
	for _, o := range offerings {
		if err := cmp.Or(requireLabelValue("zone", o.Zone), validateCapacityType(o.CapacityType)); err != nil {
			return err
		}
		if o.Price == nil || *o.Price < 0 {
			return fmt.Errorf("its %s offering in zone %s needs a price of zero or more", o.CapacityType, o.Zone)
		}
	}
	if twice := lo.FindDuplicatesBy(offerings, func(o remoteapi.Offering) string { return o.Zone + "/" + o.CapacityType }); len(twice) > 0 {
		return fmt.Errorf("it has two %s offerings in zone %s", twice[0].CapacityType, twice[0].Zone)
	}
	return nil
}

// validateIdentity checks the fields without which an instance cannot be told from others.
func validateIdentity(i remoteapi.Instance) error {
	switch {
	case i.ClaimUID == "" || i.ClaimName == "":
		return inInstance(i, errors.New("claimUID and claimName are required"))
	case !slices.Contains([]remoteapi.State{remoteapi.StatePending, remoteapi.StateRunning, remoteapi.StateTerminating}, i.State):
		return inInstance(i, fmt.Errorf("state %q must be pending, running or terminating", i.State))
	case i.State == remoteapi.StateRunning && i.ProviderID == "":
		return inInstance(i, errors.New("a running instance needs a providerID"))
	}
	return nil
}

// validateDetails checks the fields of an instance that are copied to its NodeClaim.
func validateDetails(i remoteapi.Instance) error {
	switch {
	case labelValue("", i.ParametersHash) != nil:
		return inInstance(i, errors.New("parametersHash must be as in the request that created it"))
	case labelValue("", i.ClusterID) != nil:
		return inInstance(i, errors.New("clusterID must be as in the request that created it"))
	case i.State == remoteapi.StateRunning:
		return inInstance(i, validatePlacement(i.Placement))
	}
	return nil
}

func inInstance(i remoteapi.Instance, fault error) error {
	if fault == nil {
		return nil
	}
	return fmt.Errorf("instance %q: %w", cmp.Or(i.ProviderID, i.ClaimName), fault)
}

func validatePlacement(p remoteapi.Placement) error {
	return cmp.Or(
		requireLabelValue("placement.instanceType", p.InstanceType),
		requireLabelValue("placement.zone", p.Zone),
		validateCapacityType(p.CapacityType),
	)
}

// validateOffered checks that the instance has one of the placements that fit its NodeClaim. They include unavailable
// ones, because the instance may come from an earlier request.
func validateOffered(i remoteapi.Instance, fitting []remoteapi.Placement) error {
	for _, field := range []struct {
		name string
		of   func(remoteapi.Placement) string
	}{
		{"instanceType", func(p remoteapi.Placement) string { return p.InstanceType }},
		{"zone", func(p remoteapi.Placement) string { return p.Zone }},
		{"capacityType", func(p remoteapi.Placement) string { return p.CapacityType }},
	} {
		allowed := lo.UniqMap(fitting, func(p remoteapi.Placement, _ int) string { return field.of(p) })
		if got := field.of(i.Placement); !slices.Contains(allowed, got) {
			return inInstance(i, fmt.Errorf("placement.%s is %q, which was not offered; the candidates have %s", field.name, got, pretty.Slice(allowed, 10)))
		}
		fitting = lo.Filter(fitting, func(p remoteapi.Placement, _ int) bool { return field.of(p) == field.of(i.Placement) })
	}
	return nil
}

func validateCapacityType(capacityType string) error {
	if capacityType != v1.CapacityTypeOnDemand && capacityType != v1.CapacityTypeSpot {
		return fmt.Errorf("capacityType %q must be %s or %s", capacityType, v1.CapacityTypeOnDemand, v1.CapacityTypeSpot)
	}
	return nil
}

func requireLabelValue(field, value string) error {
	if value == "" {
		return fmt.Errorf("%s is required", field)
	}
	return labelValue(field, value)
}

func labelValue(field, value string) error {
	if problems := content.IsLabelValue(value); len(problems) > 0 {
		return fmt.Errorf("%s %q cannot be a label value: %s", field, value, problems[0])
	}
	return nil
}
