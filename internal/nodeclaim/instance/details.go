package instance

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/awslabs/operatorpkg/object"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// Populate copies the providerID, image ID, resources, labels and annotations of an instance to the NodeClaim, and
// returns the NodeClaim. The NodeClaim's labels win over the instance's, and the instance's annotations win over the
// NodeClaim's.
func Populate(claim, instance *v1.NodeClaim) *v1.NodeClaim {
	from, to := instance.Status, &claim.Status
	to.ProviderID, to.ImageID = from.ProviderID, from.ImageID
	to.Capacity, to.Allocatable = from.Capacity.DeepCopy(), from.Allocatable.DeepCopy()
	claim.SetLabels(lo.Assign(instance.GetLabels(), claim.GetLabels()))
	claim.SetAnnotations(lo.Assign(claim.GetAnnotations(), WithoutBookkeeping(instance.GetAnnotations())))
	return claim
}

// essentialLabels are the labels by which Karpenter prices, consolidates and drifts a node.
func essentialLabels() []string {
	return []string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, v1.CapacityTypeLabelKey}
}

// Fill gives the NodeClaim the details of from that it does not have yet. It changes none that the NodeClaim has.
func Fill(claim, from *v1.NodeClaim) {
	claim.SetLabels(lo.Assign(from.Labels, claim.Labels))
	claim.SetAnnotations(lo.Assign(WithoutBookkeeping(from.Annotations), claim.Annotations))
	claim.Status.ImageID = lo.CoalesceOrEmpty(claim.Status.ImageID, from.Status.ImageID)
	if len(claim.Status.Capacity) == 0 {
		claim.Status.Capacity = from.Status.Capacity.DeepCopy()
	}
	if len(claim.Status.Allocatable) == 0 {
		claim.Status.Allocatable = from.Status.Allocatable.DeepCopy()
	}
}

// FillFromProvider completes a NodeClaim whose instance was adopted, since List may describe an instance less fully than
// Create. It uses only what is certain: the answer of Get, requirements that allow a single value, and the provider's
// description of the instance type. pool may be nil. A provider's error is logged, and leaves the details missing.
func (t *Tracker) FillFromProvider(ctx context.Context, claim *v1.NodeClaim, pool *v1.NodePool) {
	if instance, err := t.Get(ctx, claim.Status.ProviderID); err != nil {
		log.FromContext(ctx).Error(err, "completing an adopted nodeclaim")
	} else if instance != nil {
		Fill(claim, instance)
	}
	required := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	claim.SetLabels(lo.Assign(lo.PickByKeys(singleValues(required), essentialLabels()), claim.Labels))

	name := claim.Labels[corev1.LabelInstanceTypeStable]
	if name == "" {
		return
	}
	if pool == nil {
		pool = PoolLike(claim)
	}
	offered, err := t.provider.GetInstanceTypes(ctx, pool)
	if err != nil {
		log.FromContext(ctx).Error(err, "completing an adopted nodeclaim")
	}
	if instanceType, found := lo.Find(offered, func(it *cloudprovider.InstanceType) bool { return it.Name == name }); found {
		Fill(claim, &v1.NodeClaim{
			ObjectMeta: metav1.ObjectMeta{Labels: singleValues(instanceType.Requirements)},
			Status:     v1.NodeClaimStatus{Capacity: instanceType.Capacity, Allocatable: instanceType.Allocatable()},
		})
	}
}

// PoolLike returns a NodePool with the NodeClaim's NodeClass and requirements. A provider needs one to find instance types.
func PoolLike(claim *v1.NodeClaim) *v1.NodePool {
	pool := &v1.NodePool{}
	pool.Spec.Template.Spec = v1.NodeClaimTemplateSpec{NodeClassRef: claim.Spec.NodeClassRef, Requirements: claim.Spec.Requirements}
	return pool
}

// Satisfies reports whether the instance's type, zone and capacity type, as far as it has them, are ones that the NodeClaim
// allows.
func Satisfies(claim, instance *v1.NodeClaim) bool {
	required := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	return required.Intersects(scheduling.NewLabelRequirements(lo.PickByKeys(instance.Labels, essentialLabels()))) == nil
}

// singleValues returns a label for each requirement that allows exactly one value.
func singleValues(requirements scheduling.Requirements) map[string]string {
	labels := map[string]string{}
	for key, requirement := range requirements {
		if requirement.Operator() == corev1.NodeSelectorOpIn && requirement.Len() == 1 {
			labels[key] = requirement.Values()[0]
		}
	}
	return labels
}

// FillFromNode completes a NodeClaim whose instance was adopted with what its Node reports.
func FillFromNode(claim *v1.NodeClaim, node *corev1.Node) {
	Fill(claim, &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Labels: lo.PickByKeys(node.Labels, append(essentialLabels(), corev1.LabelArchStable, corev1.LabelOSStable))},
		Status:     v1.NodeClaimStatus{Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable},
	})
}

// FillFromClass completes a NodeClaim whose instance was adopted with the hash of its NodeClass, and names the details
// that the NodeClaim still lacks.
//
// Providers keep the hash in an annotation of the NodeClass, copy it to the NodeClaim in Create, and compare the two to
// detect drift. It is copied here only if the NodeClass has never changed, because only then is it known to describe
// the instance.
func (t *Tracker) FillFromClass(ctx context.Context, claim *v1.NodeClaim) (missing []string) {
	class := t.readClass(ctx, claim)
	for _, key := range slices.Sorted(maps.Keys(class.GetAnnotations())) {
		switch {
		case !strings.HasSuffix(strings.TrimSuffix(key, "-version"), "class-hash") || metav1.HasAnnotation(claim.ObjectMeta, key):
		case class.GetGeneration() <= 1 && !class.GetCreationTimestamp().After(claim.CreationTimestamp.Time):
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, class.GetAnnotations()[key])
		default:
			missing = append(missing, "annotation "+key)
		}
	}
	for _, key := range essentialLabels() {
		if claim.Labels[key] == "" {
			missing = append(missing, "label "+key)
		}
	}
	if len(claim.Status.Capacity) == 0 {
		missing = append(missing, "capacity")
	}
	if len(claim.Status.Allocatable) == 0 {
		missing = append(missing, "allocatable")
	}
	return missing
}

// readClass returns the metadata of the NodeClaim's NodeClass, or empty metadata if it cannot be read.
func (t *Tracker) readClass(ctx context.Context, claim *v1.NodeClaim) metav1.Object {
	ref := claim.Spec.NodeClassRef
	prototype, _ := lo.Find(t.provider.GetSupportedNodeClasses(), func(c status.Object) bool { return object.GVK(c).GroupKind() == ref.GroupKind() })
	class, _ := prototype.DeepCopyObject().(client.Object)
	// A cache that may not watch the kind would wait for ever.
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := t.kube.Get(ctx, client.ObjectKey{Name: ref.Name}, class); err != nil {
		log.FromContext(ctx).V(1).Info("cannot read the nodeclass of an adopted nodeclaim", "err", err.Error())
		return &metav1.ObjectMeta{}
	}
	return class
}
