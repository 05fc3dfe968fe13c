package nodeset

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// NodeSets are read as unstructured objects, and decoded one by one. The schema of a pod template allows values that its Go
// types do not, and one such NodeSet would make every typed list fail.

func newStoredSet() *unstructured.Unstructured {
	stored := &unstructured.Unstructured{}
	stored.SetAPIVersion(apiVersion)
	stored.SetKind(kind)
	return stored
}

// readSet returns a copy that is at least as new as this process's last write.
func (r *NodeSetReconciler) readSet(ctx context.Context, key client.ObjectKey) (*unstructured.Unstructured, error) {
	stored := newStoredSet()
	if err := lo.Ternary[client.Reader](r.cache != nil, r.cache, r.Client).Get(ctx, key, stored); err != nil {
		return nil, err
	}
	if set, err := decodeWithoutSpec(stored); err != nil || !r.ledger.Stale(set) {
		return stored, err
	}
	stored = newStoredSet()
	return stored, r.live().Get(ctx, key, stored)
}

func decodeWithoutSpec(stored *unstructured.Unstructured) (*v1alpha1.NodeSet, error) {
	return decodeSet(&unstructured.Unstructured{Object: lo.OmitByKeys(stored.Object, []string{"spec"})})
}

// decodeWithoutTemplates is for the handlers of events, which run often and need only the small fields.
func decodeWithoutTemplates(stored *unstructured.Unstructured) (*v1alpha1.NodeSet, error) {
	spec, _ := stored.Object["spec"].(map[string]any)
	small := &unstructured.Unstructured{Object: map[string]any{"spec": lo.OmitByKeys(spec, []string{"template", "volumeClaimTemplates"})}}
	small.SetNamespace(stored.GetNamespace())
	small.SetName(stored.GetName())
	return decodeSet(small)
}

// decodeSet goes through JSON, whose errors name the field.
func decodeSet(stored *unstructured.Unstructured) (*v1alpha1.NodeSet, error) {
	set := &v1alpha1.NodeSet{}
	encoded, err := stored.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return set, json.Unmarshal(encoded, set)
}

// reportUndecodable says in the status why the NodeSet is left as it is, with all its pods.
func (r *NodeSetReconciler) reportUndecodable(ctx context.Context, stored *unstructured.Unstructured, cause error) error {
	set, err := decodeWithoutSpec(stored)
	if err != nil {
		return fmt.Errorf("decoding nodeset %s: %w", keyOf(stored), err)
	}
	status, p := set.Status.DeepCopy(), &pass{NodeSetReconciler: r, set: set, now: r.clock().Now()}
	p.setCondition(status, v1alpha1.ConditionReady, v1alpha1.ReasonInvalidSpec, "the spec cannot be read, so the pods stay as they are: "+cause.Error())
	if equality.Semantic.DeepEqual(*status, set.Status) {
		return nil
	}
	if stored.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(status); err != nil {
		return err
	}
	if err := r.Status().Update(ctx, stored); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("updating the status: %w", err))
	}
	return nil
}
