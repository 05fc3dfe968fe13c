package lifecycletest

import (
	"cmp"
	"context"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
)

// simulator plays everyone but the controller, for one NodeClaim: the kubelet, the machine's daemons, and Karpenter's node
// termination.
type simulator struct {
	client.WithWatch
	clock clock.Clock
	// claim is the NodeClaim as it was last read.
	claim *v1.NodeClaim
	// newNode returns the Node that joins once the NodeClaim is launched. If it is nil, none does.
	newNode func(*v1.NodeClaim) *corev1.Node
	// removesStartupTaints makes the machine's daemons do their part.
	removesStartupTaints bool
	// nodeName is set once the Node has joined.
	nodeName string
}

func (s *simulator) refresh(ctx context.Context) error {
	claim := &v1.NodeClaim{}
	err := s.Get(ctx, client.ObjectKeyFromObject(s.claim), claim)
	if err == nil {
		s.claim = claim
	}
	return err
}

// act takes the next action that is due, and reports whether there was one.
func (s *simulator) act(ctx context.Context) (acted bool, err error) {
	if s.nodeName == "" {
		if s.newNode == nil || s.claim.Status.ProviderID == "" || !s.claim.DeletionTimestamp.IsZero() {
			return false, nil
		}
		node := s.newNode(s.claim)
		s.nodeName = node.Name
		return true, s.Create(ctx, node)
	}
	node := &corev1.Node{}
	if err := s.Get(ctx, client.ObjectKey{Name: s.nodeName}, node); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	isStartup := func(t corev1.Taint) bool { return slices.ContainsFunc(s.claim.Spec.StartupTaints, taint.Like(t)) }
	switch {
	case !node.DeletionTimestamp.IsZero():
		return s.terminateNode(ctx, node)
	case s.removesStartupTaints && taint.Has(node, isStartup):
		taint.Remove(node, isStartup)
		return true, s.Update(ctx, node)
	}
	return false, nil
}

// terminateNode drains the Node, and releases it once the deletion steps have passed. It leaves the instance to the controller.
func (s *simulator) terminateNode(ctx context.Context, node *corev1.Node) (acted bool, err error) {
	claim := s.claim.DeepCopy()
	switch conditions := claim.StatusConditions(status.WithClock(s.clock)); {
	case claim.DeletionTimestamp.IsZero():
		return true, s.Delete(ctx, claim)
	case !conditions.IsTrue(v1.ConditionTypeDrained):
		pods, err := index.Pods(ctx, s, node.Name)
		if err != nil {
			return false, err
		}
		for _, pod := range lo.Reject(pods, func(p *corev1.Pod, _ int) bool { return podutils.IsOwnedByNode(p) }) {
			if err := s.Delete(ctx, pod); err != nil && !apierrors.IsNotFound(err) {
				return false, err
			}
		}
		conditions.SetTrue(v1.ConditionTypeDrained)
		conditions.SetTrue(v1.ConditionTypeVolumesDetached)
		return true, s.Status().Update(ctx, claim)
	case !blocker.DeletionStepsPending(claim) && controllerutil.RemoveFinalizer(node, v1.TerminationFinalizer):
		return true, s.Update(ctx, node)
	}
	return false, nil
}

// joiningNode completes the template to a Node as the NodeClaim's kubelet would register it.
func joiningNode(template *corev1.Node, claim *v1.NodeClaim) *corev1.Node {
	node := template.DeepCopy()
	node.Name, node.Spec.ProviderID = cmp.Or(node.Name, claim.Name), claim.Status.ProviderID
	node.Labels = lo.Assign(map[string]string{corev1.LabelHostname: node.Name}, node.Labels)
	taint.Add(node, v1.UnregisteredNoExecuteTaint)
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = lo.Assign(claim.Spec.Resources.Requests, claim.Status.Allocatable)
	}
	if node.Status.Capacity == nil {
		node.Status.Capacity = node.Status.Allocatable.DeepCopy()
	}
	if nodeutils.GetCondition(node, corev1.NodeReady).Type == "" {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue})
	}
	return node
}
