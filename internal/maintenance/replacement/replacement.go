// Package replacement makes the NodeClaim that takes over from another, for any Karpenter to launch.
//
// It reads and writes unstructured objects, so the caller's scheme need not have Karpenter's kinds, and fields of a newer Karpenter survive.
package replacement

import (
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Object returns an empty object of one of Karpenter's kinds.
func Object(kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: apis.Group, Version: "v1", Kind: kind})
	object.SetName(name)
	return object
}

func read[T v1.NodeClaim | v1.NodePool](ctx context.Context, reader client.Reader, stored *unstructured.Unstructured) (*T, error) {
	if stored.GetName() == "" {
		return nil, nil
	}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(stored), stored); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", strings.ToLower(stored.GetKind()), stored.GetName(), err)
	}
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, typed)
}

// ReadClaim returns nil if there is no such NodeClaim.
func ReadClaim(ctx context.Context, reader client.Reader, name string) (*v1.NodeClaim, error) {
	return read[v1.NodeClaim](ctx, reader, Object("NodeClaim", name))
}

// A Source is a Node with its NodeClaim and NodePool. Claim and Pool are nil if it has none.
type Source struct {
	Node  *corev1.Node
	Claim *v1.NodeClaim
	Pool  *v1.NodePool

	storedPool *unstructured.Unstructured
}

// Find reads the NodeClaim that owns the Node, and its NodePool.
func Find(ctx context.Context, reader client.Reader, node *corev1.Node) (*Source, error) {
	owner, _ := nodestate.OwningClaim(node)
	claim, err := ReadClaim(ctx, reader, owner.Name)
	if claim == nil || claim.UID != owner.UID || err != nil {
		return &Source{Node: node}, err
	}
	s := &Source{Node: node, Claim: claim, storedPool: Object("NodePool", claim.Labels[v1.NodePoolLabelKey])}
	s.Pool, err = read[v1.NodePool](ctx, reader, s.storedPool)
	return s, err
}

// Refusal says why the Node can never be replaced, or returns "".
func (s *Source) Refusal() string {
	switch {
	case s.Claim == nil:
		return "node " + s.Node.Name + " has no NodeClaim, so nothing could launch another or terminate it"
	case s.Pool == nil || !s.Pool.DeletionTimestamp.IsZero():
		return "nodeclaim " + s.Claim.Name + " has no NodePool to launch another from"
	case s.Pool.Spec.Replicas != nil:
		return "nodepool " + s.Pool.Name + " has a fixed number of nodes, so it would remove one that is launched first; drain the node, and delete its NodeClaim"
	}
	return ""
}

// OverLimit says which limit of the NodePool a second machine of the same size would exceed, or returns "". It goes by the
// NodePool's status, which lacks the machines that are being launched.
func (s *Source) OverLimit() string {
	return s.overLimit(s.Pool.Status.Resources)
}

// OverLimitNow is like OverLimit, and counts the NodePool's NodeClaims itself. One that is not launched counts as much as the old one.
func (s *Source) OverLimitNow(ctx context.Context, reader client.Reader, request *v1alpha1.NodeMaintenance) (string, error) {
	if len(s.Pool.Spec.Limits) == 0 {
		return "", nil
	}
	stored, claims := &unstructured.UnstructuredList{}, v1.NodeClaimList{}
	stored.SetGroupVersionKind(Object("NodeClaimList", "").GroupVersionKind())
	err := reader.List(ctx, stored, client.MatchingLabels{v1.NodePoolLabelKey: s.Pool.Name})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.UnstructuredContent(), &claims)
	}
	if err != nil {
		return "", fmt.Errorf("listing the nodeclaims of nodepool %s: %w", s.Pool.Name, err)
	}
	var used corev1.ResourceList
	for _, claim := range lo.ToSlicePtr(claims.Items) {
		if claim.Name == Name(s.Pool.Name, request) {
			return "", nil
		}
		if claim.DeletionTimestamp.IsZero() {
			used = resources.Merge(used, sizeOf(lo.Ternary(len(claim.Status.Capacity) > 0, claim, s.Claim)))
		}
	}
	return s.overLimit(used), nil
}

func (s *Source) overLimit(used corev1.ResourceList) string {
	if err := s.Pool.Spec.Limits.ExceededBy(resources.Merge(used, sizeOf(s.Claim))); err != nil {
		return fmt.Sprintf("nodepool %s has no room for a replacement (%v); raise its limit", s.Pool.Name, err)
	}
	return ""
}

func sizeOf(claim *v1.NodeClaim) corev1.ResourceList {
	return lo.Assign(claim.Status.Capacity, corev1.ResourceList{resources.Node: *resources.Quantity("1")})
}

// New returns the NodeClaim to create for a request. It is made from the NodePool as that is now, and has room for the pods.
// Karpenter may not disrupt it until [Release].
func (s *Source) New(request *v1alpha1.NodeMaintenance, pods []*corev1.Pod) (*unstructured.Unstructured, error) {
	template := s.Pool.Spec.Template
	requirements, labels := s.placement()
	spec, _, err := unstructured.NestedMap(s.storedPool.Object, "spec", "template", "spec")
	if err != nil {
		return nil, err
	}
	own, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1.NodeClaimSpec{
		Requirements: requirements, Resources: v1.ResourceRequirements{Requests: resources.RequestsForPods(pods...)},
	})
	if err != nil {
		return nil, err
	}
	claim := Object("NodeClaim", Name(s.Pool.Name, request))
	claim.Object["spec"] = lo.Assign(spec, lo.PickByKeys(own, []string{"requirements", "resources"}))
	claim.SetLabels(lo.Assign(template.Labels, labels, map[string]string{
		v1.NodePoolLabelKey: s.Pool.Name, v1.NodeClassLabelKey(template.Spec.NodeClassRef.GroupKind()): template.Spec.NodeClassRef.Name,
	}))
	// The hash is the one that the pool's own Karpenter has computed, and will compare with.
	annotations := lo.Assign(template.Annotations, progress.ReplacementAnnotations(request),
		lo.PickByKeys(s.Pool.Annotations, []string{v1.NodePoolHashAnnotationKey, v1.NodePoolHashVersionAnnotationKey}))
	if annotations[v1.DoNotDisruptAnnotationKey] == "" {
		annotations[v1.DoNotDisruptAnnotationKey], annotations[v1alpha1.ReplacementAnnotation] = "true", request.Name
	}
	claim.SetAnnotations(annotations)
	claim.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: s.storedPool.GetAPIVersion(), Kind: "NodePool", Name: s.Pool.Name, UID: s.Pool.UID}})
	return claim, nil
}

// Name is the same each time, so that a request launches one replacement.
func Name(pool string, request *v1alpha1.NodeMaintenance) string {
	const maxPoolName = 54
	return strings.TrimRight(pool[:min(len(pool), maxPoolName)], ".") + "-" + lo.Substring(string(request.UID), 0, 8)
}

// placement narrows the NodePool's requirements to the old Node's zone, size and labels, where the NodePool still allows them, so that
// the pods' selectors and volumes fit the new one. It also returns the labels that no provider would set.
func (s *Source) placement() ([]v1.NodeSelectorRequirementWithMinValues, map[string]string) {
	allowed, old := scheduling.NewNodeSelectorRequirementsWithMinValues(s.Pool.Spec.Template.Spec.Requirements...), s.Node.Labels
	keeps := func(key string) bool { return lo.HasKey(old, key) && allowed.Get(key).Has(old[key]) }
	pinned := lo.Filter([]string{corev1.LabelTopologyZone, corev1.LabelArchStable}, func(key string, _ int) bool { return keeps(key) })
	if keeps(corev1.LabelInstanceTypeStable) && lo.EveryBy(lo.Keys(allowed), func(key string) bool { return !lo.HasKey(old, key) || keeps(key) }) {
		allowed.Add(scheduling.NewRequirement(corev1.LabelInstanceTypeStable, corev1.NodeSelectorOpIn, s.instanceTypes()...))
	}
	if old[v1.CapacityTypeLabelKey] == v1.CapacityTypeOnDemand && keeps(v1.CapacityTypeLabelKey) {
		pinned = append(pinned, v1.CapacityTypeLabelKey)
	}
	labels := map[string]string{}
	for key, requirement := range allowed {
		requirement.MinValues = nil
		if domain := v1.GetLabelDomain(key); !v1.WellKnownLabels.Has(key) && !strings.Contains(domain, "karpenter") && !strings.HasSuffix(domain, "k8s.aws") {
			labels[key] = lo.Ternary(keeps(key), old[key], requirement.Any())
		}
	}
	labels = lo.OmitByValues(labels, []string{""})
	for key, value := range lo.Assign(labels, lo.PickByKeys(old, pinned)) {
		allowed.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, value))
	}
	return append([]v1.NodeSelectorRequirementWithMinValues{}, allowed.NodeSelectorRequirements()...), labels
}

// instanceTypes returns the old machine's type. Spot capacity of one type in one zone is often not to be had, so for a spot machine it
// adds the others that the scheduler had offered. Some providers launch nothing without such a list.
func (s *Source) instanceTypes() []string {
	own := []string{s.Node.Labels[corev1.LabelInstanceTypeStable]}
	offered, _ := lo.Find(s.Claim.Spec.Requirements, func(r v1.NodeSelectorRequirementWithMinValues) bool {
		return r.Key == corev1.LabelInstanceTypeStable && r.Operator == corev1.NodeSelectorOpIn
	})
	return lo.Ternary(s.Node.Labels[v1.CapacityTypeLabelKey] == v1.CapacityTypeSpot, append(own, offered.Values...), own)
}

// Release lets Karpenter disrupt a replacement's NodeClaim and Node again. The NodeClaim goes first, because registration copies
// its annotations to the Node.
func Release(ctx context.Context, writer client.Writer, reader client.Reader, name string) error {
	claim, err := ReadClaim(ctx, reader, name)
	if claim == nil {
		return err
	}
	if err := ReleaseObject(ctx, writer, Object("NodeClaim", name), claim.Annotations); err != nil || claim.Status.NodeName == "" {
		return err
	}
	node := &corev1.Node{}
	if err := reader.Get(ctx, client.ObjectKey{Name: claim.Status.NodeName}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	return ReleaseObject(ctx, writer, node, node.Annotations)
}

// ReleaseObject removes the annotations that New has added, if the object has them. A Node that maintenance holds needs its
// do-not-disrupt for that, and is released afterwards.
func ReleaseObject(ctx context.Context, writer client.Writer, object client.Object, annotations map[string]string) error {
	if !lo.HasKey(annotations, v1alpha1.ReplacementAnnotation) || lo.HasKey(annotations, v1alpha1.MaintenanceAnnotation) {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null, %q: null}}}`, v1alpha1.ReplacementAnnotation, v1.DoNotDisruptAnnotationKey)
	return client.IgnoreNotFound(writer.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)))
}
