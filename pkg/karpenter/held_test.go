package karpenter_test

import (
	"context"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/expiration"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// heldClaim returns an expired NodeClaim whose Node is under maintenance, until release is called.
func heldClaim(t *testing.T) (claim *v1.NodeClaim, release func()) {
	claim, node := testenv.Claim(), testenv.Node(testenv.Name("cloud://held"))
	claim.Spec.ExpireAfter, claim.Finalizers = v1.MustParseNillableDuration("0s"), []string{v1.TerminationFinalizer}
	node.Annotations = map[string]string{v1alpha1.MaintenanceAnnotation: "{}"}
	cluster.Create(t, claim, node)
	testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.Status.ProviderID = node.Spec.ProviderID })
	return testenv.Current(t, &cluster, claim), func() {
		testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Annotations = nil })
	}
}

func deleting(t *testing.T, claim *v1.NodeClaim) bool {
	return !testenv.Current(t, &cluster, claim).DeletionTimestamp.IsZero()
}

// swap returns what SwapLifecycle puts in the place of one of Karpenter's controllers.
func swap(t *testing.T, theirs controller.Controller) controller.Controller {
	claims, pools, _ := stock()
	swapped, err := karpenter.SwapLifecycle([]controller.Controller{theirs, claims, pools}, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{})
	expect.NoError(t, err)
	return swapped[0]
}

func TestExpiryWaitsForMaintenance(t *testing.T) {
	subject, _ := swap(t, expiration.NewController(clk, cluster.Client, &testenv.Cloud{})).(reconcile.ObjectReconciler[*v1.NodeClaim])
	claim, release := heldClaim(t)
	result, err := subject.Reconcile(t.Context(), claim)
	expect.NoError(t, err)
	expect.Equal(t, "deleted while it is held", deleting(t, claim), false)
	expect.Equal(t, "the next look", result.RequeueAfter, 15*time.Second)

	release()
	_, err = subject.Reconcile(t.Context(), claim)
	expect.NoError(t, err)
	expect.Equal(t, "deleted afterwards", deleting(t, claim), true)
}

// recordingRepair stands for the repair controller of Karpenter v1.14, which v1.15 does not have. It records which Nodes it
// is given.
type recordingRepair struct {
	controller.Controller
	seen []string
}

func (*recordingRepair) Name() string { return "node.health" }

func (r *recordingRepair) Reconcile(_ context.Context, node *corev1.Node) (reconcile.Result, error) {
	r.seen = append(r.seen, node.Name)
	return reconcile.Result{}, nil
}

func TestRepairSkipsANodeUnderMaintenance(t *testing.T) {
	theirs := &recordingRepair{}
	subject, _ := swap(t, theirs).(reconcile.ObjectReconciler[*corev1.Node])
	for _, node := range []metav1.ObjectMeta{{Name: "held", Annotations: map[string]string{v1alpha1.MaintenanceAnnotation: "{}"}}, {Name: "free"}} {
		_, err := subject.Reconcile(t.Context(), &corev1.Node{ObjectMeta: node})
		expect.NoError(t, err)
	}
	expect.Equal(t, "nodes that Karpenter's repair saw", theirs.seen, []string{"free"})
}

func TestTheWrappedClientDeletesNoClaimUnderMaintenance(t *testing.T) {
	kube := karpenter.WrapClient(cluster.Client)
	claim, release := heldClaim(t)
	expect.ErrorHas(t, kube.Delete(t.Context(), claim), "while its node is under maintenance")
	expect.Equal(t, "deleted while it is held", deleting(t, claim), false)
	release()
	expect.NoError(t, kube.Delete(t.Context(), claim))
	expect.Equal(t, "deleted afterwards", deleting(t, claim), true)
}
