package lifecycletest

import (
	"context"
	"slices"

	"github.com/awslabs/operatorpkg/object"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/kube/taint"
)

// cluster holds one claim, and plays everyone in it but the controller.
type cluster struct {
	client.WithWatch
	// claim is the claim as it was last seen.
	claim       *v1.NodeClaim
	joined      bool
	prepareNode func(*corev1.Node)
}

func newClaim(provider cloudprovider.CloudProvider, template *v1.NodeClaim) *v1.NodeClaim {
	template = lo.CoalesceOrEmpty(template, &v1.NodeClaim{}).DeepCopy()
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "lifecycletest-" + rand.String(8), Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	if claim.Spec.NodeClassRef == nil {
		kind := object.GVK(provider.GetSupportedNodeClasses()[0])
		claim.Spec.NodeClassRef = &v1.NodeClassReference{Group: kind.Group, Kind: kind.Kind, Name: "default"}
	}
	claim.Spec.StartupTaints = append(claim.Spec.StartupTaints, corev1.Taint{Key: "example.com/starting", Effect: corev1.TaintEffectNoSchedule})
	return claim
}

func (c *cluster) refresh(ctx context.Context) error {
	claim := &v1.NodeClaim{}
	err := c.Get(ctx, client.ObjectKeyFromObject(c.claim), claim)
	if err == nil {
		c.claim = claim
	}
	return err
}

// playNode takes the next step that is due from the kubelet, the machine's daemons
// or Karpenter's node termination, and reports whether there was one.
func (c *cluster) playNode(ctx context.Context) (moved bool, err error) {
	node := &corev1.Node{}
	switch err := c.Get(ctx, client.ObjectKeyFromObject(c.claim), node); {
	case apierrors.IsNotFound(err):
		if c.joined || c.claim.Status.ProviderID == "" || !c.claim.DeletionTimestamp.IsZero() {
			return false, nil
		}
		if node, c.joined = c.newNode(), true; c.prepareNode != nil {
			c.prepareNode(node)
		}
		return true, c.Create(ctx, node)
	case err != nil:
		return false, err
	}

	isStartup := func(t corev1.Taint) bool { return slices.ContainsFunc(c.claim.Spec.StartupTaints, taint.Like(t)) }
	switch {
	case !node.DeletionTimestamp.IsZero():
		node.Finalizers = nil
	case taint.Has(node, isStartup):
		taint.Remove(node, isStartup)
	default:
		return false, nil
	}
	return true, c.Update(ctx, node)
}

func (c *cluster) newNode() *corev1.Node {
	resources := lo.Assign(c.claim.Spec.Resources.Requests, c.claim.Status.Allocatable)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: c.claim.Name, Labels: map[string]string{corev1.LabelHostname: c.claim.Name}},
		Spec:       corev1.NodeSpec{ProviderID: c.claim.Status.ProviderID, Taints: []corev1.Taint{v1.UnregisteredNoExecuteTaint}},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}
