package nodeset

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	kind       = "NodeSet"
	apiVersion = v1alpha1.Group + "/" + v1alpha1.Version
)

func controllerRef(set *v1alpha1.NodeSet) metav1.OwnerReference {
	return *metav1.NewControllerRef(set, schema.FromAPIVersionAndKind(apiVersion, kind))
}

func isSet(owner metav1.OwnerReference) bool {
	return owner.Kind == kind && owner.APIVersion == apiVersion
}

// childMeta returns the metadata for an object that the NodeSet creates and controls.
func childMeta(set *v1alpha1.NodeSet, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: set.Namespace, Name: name, Labels: map[string]string{v1alpha1.NodeSetLabel: set.Name}, OwnerReferences: []metav1.OwnerReference{controllerRef(set)},
	}
}

// takeOver makes the NodeSet the controller of child, in memory. It returns an error unless child was created by this
// NodeSet, or by an earlier NodeSet with the same name.
func takeOver(set *v1alpha1.NodeSet, child client.Object) error {
	owner := metav1.GetControllerOf(child)
	if owner != nil && owner.UID == set.UID {
		return nil
	}
	if child.GetLabels()[v1alpha1.NodeSetLabel] != set.Name || owner != nil && (!isSet(*owner) || owner.Name != set.Name) {
		return fmt.Errorf("%s exists and is not this set's; delete it, or name the set otherwise", child.GetName())
	}
	child.SetOwnerReferences(append(slices.DeleteFunc(child.GetOwnerReferences(), isSet), controllerRef(set)))
	return nil
}

// save patches an object if edited differs from read. For pods, use editPod.
func (p *pass) save(ctx context.Context, read, edited client.Object) error {
	if equality.Semantic.DeepEqual(read, edited) {
		return nil
	}
	if err := guarded.Patch(ctx, p.Client, read, edited); err != nil {
		return notFoundAsConflict(err)
	}
	p.ledger.Wrote(edited)
	return nil
}

// editPod applies change to the pod's metadata, patches the pod, and updates m.pod to the result.
func (p *pass) editPod(ctx context.Context, m *member, change func(*corev1.Pod)) error {
	edited := m.pod.DeepCopy()
	change(edited)
	if equality.Semantic.DeepEqual(m.pod.ObjectMeta, edited.ObjectMeta) {
		return nil
	}
	if err := guarded.Patch(ctx, p.Client, m.pod, edited); err != nil {
		return fmt.Errorf("updating pod %s: %w", m.pod.Name, notFoundAsConflict(err))
	}
	m.pod = edited
	p.expected.expect(keyOf(p.set).NamespacedName, edited, false)
	return nil
}
