//go:build bench

// Package memory measures slipway-controller on a large cluster.
package memory

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/process"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const nodes, podsPerNode = 5000, 10

func TestMemory(t *testing.T) {
	cluster, binary := testenv.Start(t, testenv.Options{}), testenv.Build(t, "cmd/slipway-controller")
	start := func(args ...string) *process.Process {
		return binary.Start(t, append(args, "--kubeconfig="+cluster.Kubeconfig, "--gates", "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0")...)
	}
	first := start("--provider=kwok", "--install-karpenter-crds")
	testenv.AwaitLog(t, first, "Starting workers")
	claim, node, pod := launchModel(t, cluster)
	expect.NoError(t, first.Stop())
	multiply(t, cluster, testenv.Current(t, cluster, claim), testenv.Current(t, cluster, node), pod)

	for _, tc := range []struct {
		provider, busy string
		runFor         time.Duration
	}{
		{"none", `"controller":"readiness.guard","worker count"`, 30 * time.Second},
		{"kwok", `"controller":"nodeclaim.lifecycle","worker count"`, 2 * time.Minute},
	} {
		controller := start("--provider=" + tc.provider)
		testenv.AwaitLog(t, controller, tc.busy)
		<-time.After(tc.runFor)
		expect.NoError(t, controller.Check())
		status, err := lo.Must(procfs.NewProc(controller.PID())).NewStatus()
		expect.NoError(t, err)
		fmt.Printf("--provider=%s: %d MiB resident after %s, and %d MiB at most\n", tc.provider, status.VmRSS>>20, tc.runFor, status.VmHWM>>20)
		controller.Kill()
	}
	expect.Equal(t, "claims at the end", cluster.Count(t, &v1.NodeClaimList{}), nodes)
}

// launchModel has the controller bring one node up, so that its objects are just as real ones.
func launchModel(t *testing.T, cluster *testenv.Env) (*v1.NodeClaim, *corev1.Node, *corev1.Pod) {
	cluster.Run(t, "apply", "--filename=../../../examples/kwok.yaml")
	pool := testenv.AwaitReason(t, cluster, &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "simulated"}}, "Ready", "Ready")
	testenv.Edit(t, cluster, pool, func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = v1.MustParseNillableDuration("Never") })
	claim := testenv.InPool(testenv.Claim(), pool)
	claim.Spec.NodeClassRef = pool.Spec.Template.Spec.NodeClassRef
	claim.Spec.Requirements = pool.Spec.Template.Spec.Requirements
	claim.Spec.Requirements = append(claim.Spec.Requirements,
		v1.NodeSelectorRequirementWithMinValues{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"c-4x-amd64-linux"}})
	expect.NoError(t, cluster.Client.Create(t.Context(), claim))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: testenv.AwaitReason(t, cluster, claim, "Registered", "Registered").Status.NodeName}}
	testenv.EditStatus(t, cluster, node, inService)
	pod := runningPod(t, cluster, node.Name)
	testenv.AwaitReason(t, cluster, claim, "Ready", "Ready")
	return claim, node, pod
}

// multiply puts copies straight into etcd. Through the API server each would take two writes.
func multiply(t *testing.T, cluster *testenv.Env, claim *v1.NodeClaim, node *corev1.Node, pod *corev1.Pod) {
	claimText, nodeText, podText := cluster.Stored(claim), cluster.Stored(node), cluster.Stored(pod)
	expect.NoError(t, cluster.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	fmt.Printf("As JSON, a claim has %d bytes, a Node %d and a pod %d\n", len(claimText), len(nodeText), len(podText))
	for i := range nodes {
		// The first is the model itself.
		suffix := lo.Ternary(i == 0, "", fmt.Sprint("-", i))
		renames := []string{node.Name, node.Name + suffix, claim.Name, claim.Name + suffix, string(node.UID), string(uuid.NewUUID()), string(claim.UID), string(uuid.NewUUID())}
		values := map[string]string{}
		if i > 0 {
			values["/registry/minions/"+node.Name+suffix] = strings.NewReplacer(renames...).Replace(nodeText)
			values["/registry/karpenter.sh/nodeclaims/"+claim.Name+suffix] = strings.NewReplacer(renames...).Replace(claimText)
		}
		for n := range podsPerNode {
			name := fmt.Sprintf("%s-%d-%d", pod.Name, i, n)
			values["/registry/pods/default/"+name] = strings.NewReplacer(pod.Name, name, string(pod.UID), string(uuid.NewUUID()), node.Name, node.Name+suffix).Replace(podText)
		}
		cluster.Put(t, values)
	}
	testenv.Await(t, "nodes", nodes, func() int { return cluster.Count(t, &corev1.NodeList{}) })
	testenv.Await(t, "pods", nodes*podsPerNode, func() int { return cluster.Count(t, &corev1.PodList{}) })
}
