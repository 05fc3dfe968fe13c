package testenv

import (
	"context"
	"fmt"
	"testing"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// Name returns a name that no other test uses.
func Name(prefix string) string {
	return prefix + "-" + rand.String(8)
}

// ClassRef refers to a RemoteNodeClass.
func ClassRef(name string) *v1.NodeClassReference {
	return &v1.NodeClassReference{Group: v1alpha1.Group, Kind: "RemoteNodeClass", Name: name}
}

// Claim returns the least that the API server accepts as a NodeClaim.
func Claim(startupTaints ...corev1.Taint) *v1.NodeClaim {
	return &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: Name("claim")},
		Spec: v1.NodeClaimSpec{
			NodeClassRef:  ClassRef("default"),
			Requirements:  []v1.NodeSelectorRequirementWithMinValues{},
			StartupTaints: startupTaints,
		},
	}
}

// Pool returns the least that the API server accepts as a NodePool.
func Pool() *v1.NodePool {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: Name("pool")}}
	pool.Spec.Template.Spec.NodeClassRef = ClassRef("default")
	pool.Spec.Template.Spec.Requirements = []v1.NodeSelectorRequirementWithMinValues{}
	return pool
}

// InPool makes the claim the pool's, as the scheduler would. The pool must have been created.
func InPool(claim *v1.NodeClaim, pool *v1.NodePool) *v1.NodeClaim {
	metav1.SetMetaDataLabel(&claim.ObjectMeta, v1.NodePoolLabelKey, pool.Name)
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: pool.Name, UID: pool.UID}}
	return claim
}

// Node returns a Ready Node.
func Node(providerID string, taints ...corev1.Taint) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name("node")},
		Spec:       corev1.NodeSpec{ProviderID: providerID, Taints: taints},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// Pod returns a pod that is bound to the Node.
func Pod(nodeName string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: Name("pod"), Namespace: metav1.NamespaceDefault},
		Spec:       corev1.PodSpec{NodeName: nodeName, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}
}

// Create creates the objects, and removes them by force when the test ends.
func (e *Env) Create(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		expect.NoError(t, e.Client.Create(t.Context(), object))
		created := copyOf(object)
		t.Cleanup(func() { e.ForceDelete(t, created) })
	}
}

// ForceDelete removes the object whatever its finalizers. It works during cleanup too.
func (e *Env) ForceDelete(t *testing.T, object client.Object) {
	t.Helper()
	ctx, object := context.WithoutCancel(t.Context()), copyOf(object)
	expect.NoError(t, client.IgnoreNotFound(e.Client.Delete(ctx, object, client.GracePeriodSeconds(0))))
	expect.NoError(t, client.IgnoreNotFound(e.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
}

// Current returns the object as the API server has it now.
func Current[T client.Object](t *testing.T, e *Env, object T) T {
	t.Helper()
	// Decoding over a copy would keep the fields that the server has dropped.
	blank, err := e.Client.Scheme().New(lo.Must(e.Client.GroupVersionKindFor(object)))
	expect.NoError(t, err)
	current, _ := blank.(T)
	expect.NoError(t, e.Client.Get(context.WithoutCancel(t.Context()), client.ObjectKeyFromObject(object), current))
	return current
}

// Edit changes the object as another writer would.
func Edit[T client.Object](t *testing.T, e *Env, object T, change func(T)) {
	t.Helper()
	edit(t, e, object, change, func(o T) error { return e.Client.Update(t.Context(), o) })
}

// EditStatus is Edit for the status subresource.
func EditStatus[T client.Object](t *testing.T, e *Env, object T, change func(T)) {
	t.Helper()
	edit(t, e, object, change, func(o T) error { return e.Client.Status().Update(t.Context(), o) })
}

func edit[T client.Object](t *testing.T, e *Env, object T, change func(T), save func(T) error) {
	t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	expect.NoError(t, retry.RetryOnConflict(backoff, func() error {
		current := Current(t, e, object)
		change(current)
		return save(current)
	}))
}

// Gone returns nil if the object does not exist.
func (e *Env) Gone(t *testing.T, object client.Object) error {
	current := copyOf(object)
	err := e.Client.Get(t.Context(), client.ObjectKeyFromObject(object), current)
	if err == nil {
		return fmt.Errorf("%T %s exists, with finalizers %v", object, object.GetName(), current.GetFinalizers())
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Condition returns the object's condition of that type, or an empty one.
func Condition(object status.Object, conditionType string) status.Condition {
	if found := object.StatusConditions(status.WithObservedOnly()).Get(conditionType); found != nil {
		return *found
	}
	return status.Condition{}
}

// AwaitReason waits until the condition has the reason, and returns the object
// then. A True condition's reason is its type.
func AwaitReason[T status.Object](t *testing.T, e *Env, object T, conditionType, reason string) T {
	t.Helper()
	Eventually(t, func() error {
		object = Current(t, e, object)
		if got := Condition(object, conditionType); got.Reason != reason {
			return fmt.Errorf("%s of %s has reason %q (%s), want %q", conditionType, object.GetName(), got.Reason, got.Message, reason)
		}
		return nil
	})
	return object
}

func copyOf(object client.Object) client.Object {
	copied, _ := object.DeepCopyObject().(client.Object)
	return copied
}

// TaintKeys returns the keys of the Node's taints, in their order.
func TaintKeys(node *corev1.Node) []string {
	return lo.Map(node.Spec.Taints, func(t corev1.Taint, _ int) string { return t.Key })
}
