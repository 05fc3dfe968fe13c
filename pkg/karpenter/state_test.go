package karpenter_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/garbagecollection"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/controllers/state/informer"
	"sigs.k8s.io/karpenter/pkg/state/cost"

	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestTheClusterStateDoesNotWaitForAnUnlaunchedClaim(t *testing.T) {
	claims, health, _ := stock()
	cloud := &testenv.Cloud{}
	known := state.NewCluster(clk, cluster.Client, cloud)
	copier := informer.NewNodeClaimController(cluster.Client, cloud, known, cost.NewClusterCost(t.Context(), cloud, cluster.Client))
	swapped, err := karpenter.SwapLifecycle([]controller.Controller{copier, claims, health}, clk, cluster.Client, cloud, &testenv.Recorder{})
	expect.NoError(t, err)
	subject, _ := swapped[0].(reconcile.Reconciler)

	claim := testenv.Claim()
	cluster.Create(t, claim)
	copyClaim := func() error {
		_, err := subject.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(claim)})
		return errors.Join(err, lo.Ternary(known.Synced(t.Context()), nil, errors.New("the cluster state is not synced")))
	}
	nodes := func() string {
		return fmt.Sprint(lo.Map(slices.Collect(known.Nodes()), func(n *state.StateNode, _ int) string { return n.ProviderID() }))
	}
	testenv.Eventually(t, copyClaim)
	expect.Contains(t, nodes(), "placeholder://")
	expect.Equal(t, "the stored providerID", testenv.Current(t, &cluster, claim).Status.ProviderID, "")

	t.Log("no placeholder is left behind, even if the provisioner's own write comes late")
	known.UpdateNodeClaim(claim)
	testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.Status.ProviderID = "cloud://1" })
	expect.NoError(t, copyClaim())
	expect.Equal(t, "nodes", nodes(), "[cloud://1]")
}

func TestKarpentersGarbageCollectorIsLeftOut(t *testing.T) {
	claims, health, _ := stock()
	collector := garbagecollection.NewController(clk, cluster.Client, &testenv.Cloud{})
	swapped, err := karpenter.SwapLifecycle([]controller.Controller{claims, collector, health}, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{})
	expect.NoError(t, err)
	expect.Equal(t, "it is there", slices.Contains(swapped, controller.Controller(collector)), false)
}
