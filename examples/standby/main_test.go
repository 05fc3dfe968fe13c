package main

import (
	"fmt"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestTheProgramKeepsAMachineWarmAndReplacesIt(t *testing.T) {
	program := testenv.Build(t, "examples/standby")
	cluster := testenv.Start(t, testenv.Options{})
	simulator := fleet.Simulator{Cluster: kubernetes.NewForConfigOrDie(cluster.Config), Failed: func(err error) { t.Error(err) }}
	machines := fleet.New(fleet.Options{Boot: simulator.Boot})
	defer machines.Close()
	service := httptest.NewServer(machines)
	defer service.Close()
	standby := program.Start(t, "--kubeconfig="+cluster.Kubeconfig, "--remote-url="+service.URL)

	cluster.Create(t, &v1alpha1.RemoteNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}})
	claim := &v1.NodeClaim{}
	awaitLaunch := func(count int) {
		testenv.Eventually(t, func() error {
			if machines.Launches() < count {
				return fmt.Errorf("%d launches", machines.Launches())
			}
			return cluster.Client.Get(t.Context(), client.ObjectKey{Name: "standby-gpu"}, claim)
		})
		claim = testenv.AwaitReason(t, cluster, claim, v1.ConditionTypeInitialized, "BurnInPending")
	}
	awaitLaunch(1)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Status.NodeName}}
	testenv.Edit(t, cluster, node, func(n *corev1.Node) { n.Labels["example.com/burn-in"] = "passed" })
	testenv.AwaitReason(t, cluster, claim, v1.ConditionTypeInitialized, v1.ConditionTypeInitialized)

	expect.NoError(t, cluster.Client.Delete(t.Context(), claim))
	awaitLaunch(2)
	expect.Equal(t, "machines", len(machines.Instances()), 1)
	expect.NoError(t, standby.Stop())
}
