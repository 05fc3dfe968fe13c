package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestPendingPodsGetNodesAcrossAChangeOfLeader(t *testing.T) {
	controller, agent := build(t), testenv.Build(t, "cmd/slipway-agent")
	cluster := testenv.Start(t, testenv.Options{Workloads: true})
	simulator := fleet.Simulator{
		Cluster: kubernetes.NewForConfigOrDie(cluster.Config), Agent: string(agent), Kubeconfig: cluster.Kubeconfig,
		Dir: testenv.SocketDir(t), Failed: func(err error) { t.Error(err) },
	}
	machines := fleet.New(fleet.Options{Boot: simulator.Boot})
	defer machines.Close()
	service := httptest.NewServer(machines)
	defer service.Close()

	args := quiet("--kubeconfig="+cluster.Kubeconfig, "--provider=remote", "--remote-url="+service.URL)
	leader := controller.Start(t, args...)
	machines.Hold(true)
	cluster.Run(t, "apply", "--filename=../../examples/nodepool.yaml")
	cluster.Run(t, "patch", "nodepool", "default", "--type=merge", "--patch-file=../../examples/startup-taint.yaml")
	cluster.Run(t, "apply", "--filename=../../examples/deployment.yaml")
	var claims v1.NodeClaimList
	testenv.Eventually(t, func() error {
		expect.NoError(t, cluster.Client.List(t.Context(), &claims))
		if lo.CountBy(claims.Items, func(c v1.NodeClaim) bool { return testenv.Condition(&c, "Launched").Reason == "LaunchPending" }) < 3 {
			return errors.New("fewer than three launches are pending")
		}
		return nil
	})

	// Only Slipway's lifecycle stores an intent.
	expect.Contains(t, claims.Items[0].Annotations[v1alpha1.LaunchIntentAnnotation], string(claims.Items[0].UID))

	metrics, health := testenv.FreeAddress(t), testenv.FreeAddress(t)
	standby := controller.Start(t, append(args, "--metrics-bind-address="+metrics, "--health-probe-bind-address="+health)...)
	testenv.AwaitPage(t, "http://"+health+"/healthz")
	testenv.AwaitPage(t, "http://"+health+"/readyz")
	expect.Equal(t, "the standby runs controllers", strings.Contains(standby.Log(), "Starting workers"), false)
	expect.NoError(t, leader.Stop())
	machines.Hold(false)

	testenv.Eventually(t, func() error {
		web := testenv.Current(t, cluster, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}})
		if web.Status.ReadyReplicas < 6 {
			return fmt.Errorf("%d pods are ready", web.Status.ReadyReplicas)
		}
		return nil
	})
	for _, claim := range claims.Items {
		ready := testenv.AwaitReason(t, cluster, &claim, "Ready", "Ready")
		node := testenv.Current(t, cluster, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: ready.Status.NodeName}})
		expect.Equal(t, "instance type", node.Labels[corev1.LabelInstanceTypeStable], "medium")
	}
	expect.Equal(t, "launches", machines.Launches(), 3)
	testenv.AwaitPage(t, "http://"+metrics+"/metrics",
		`karpenter_nodes_created_total{nodepool="default",zone="rack-1"} 3`,
		`karpenter_pods_state{`, `karpenter_nodes_allocatable{`, `operator_nodeclaim_status_condition_count{`,
		`karpenter_cloudprovider_duration_seconds_count{controller="nodeclaim.lifecycle",method="Create",provider="remote"}`)

	expect.Equal(t, "Karpenter keeps the series of Nodes", strings.Contains(standby.Log(), `"controller":"metrics.node"`), false)

	expect.NoError(t, standby.Stop())
	for line := range strings.Lines(leader.Log() + standby.Log()) {
		var entry struct{ Time, Level, Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level == "" {
			t.Errorf("not a structured log line: %s", line)
		}
	}
}
