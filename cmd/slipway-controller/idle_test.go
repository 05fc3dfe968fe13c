package main

import (
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/object"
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

// addSchedulingRules gives the pods what Karpenter edits in place when it simulates their scheduling.
func addSchedulingRules(web *appsv1.Deployment) {
	prefer := func(weight int32) corev1.PreferredSchedulingTerm {
		return corev1.PreferredSchedulingTerm{Weight: weight, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpExists},
		}}}
	}
	web.Spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{prefer(1), prefer(2)},
	}}
}

func TestAnIdleControllerWritesOnlyLeases(t *testing.T) {
	controller, agent := build(t), testenv.Build(t, "cmd/slipway-agent")
	audit := testenv.NewAudit(t, "system:authenticated")
	cluster := testenv.Start(t, testenv.Options{Workloads: true, APIServerArgs: audit.Flags})
	cluster.Grant(t, "controller", testenv.Everything("*", "*"))
	simulator := fleet.Simulator{
		Cluster: kubernetes.NewForConfigOrDie(cluster.Config), Agent: string(agent), Kubeconfig: cluster.Kubeconfig,
		Dir: testenv.SocketDir(t), Failed: func(err error) { t.Error(err) },
	}
	machines := fleet.New(fleet.Options{Boot: simulator.Boot})
	defer machines.Close()
	service := httptest.NewServer(machines)
	defer service.Close()

	web := object.Unmarshal[appsv1.Deployment](lo.Must(os.ReadFile("../../examples/deployment.yaml")))
	web.Namespace = metav1.NamespaceDefault
	addSchedulingRules(web)
	cluster.Create(t, web)
	cluster.Run(t, "apply", "--filename=../../examples/nodepool.yaml")
	cluster.Run(t, "patch", "nodepool", "default", "--type=merge", `--patch={"spec": {"disruption": {"consolidationPolicy": "WhenEmptyOrUnderutilized", "budgets": [{"nodes": "100%"}]}}}`)
	// The controller then panics if a cached object is changed, as a pod that it shares with Karpenter could be.
	t.Setenv("KUBE_CACHE_MUTATION_DETECTOR", "true")
	running := controller.Start(t, quiet("--kubeconfig="+cluster.KubeconfigAs(t, "controller"), "--provider=remote", "--remote-url="+service.URL,
		"--gates", "--nodesets", "--integrity", "--departures", "--in-use-configmap=in-use")...)
	testenv.Await(t, "ready pods", 6, func() int32 { return testenv.Current(t, cluster, web).Status.ReadyReplicas })
	giveEachFeatureWork(t, cluster)

	writes := func() []string {
		return lo.FilterMap(audit.Requests(t), func(r testenv.Request, _ int) (string, bool) {
			return r.Verb + " " + r.RequestURI, r.ImpersonatedUser.Username == "controller" &&
				!slices.Contains([]string{"get", "list", "watch"}, r.Verb) && !strings.Contains(r.RequestURI, "/leases")
		})
	}
	// A write that recurs within a minute keeps this loop from ending.
	start, seen := time.Now(), writes()
	for quietSince := start; time.Since(quietSince) < time.Minute; <-time.After(time.Second) {
		expect.NoError(t, running.Check())
		if now := writes(); len(now) > len(seen) {
			if time.Since(start) > 2*time.Minute {
				t.Fatalf("the controller still writes: %s", strings.Join(lo.Subset(now, -10, 10), "\n"))
			}
			quietSince, seen = time.Now(), now
		}
	}
	expect.Contains(t, strings.Join(seen, "\n"), "/nodeclaims", "/readinessgates", "/nodemaintenances", "/noderollouts", "/repairpolicies", "/nodesets", "/fileintegrities", "/configmaps")
	expect.Contains(t, cluster.Run(t, "get", "events"), "Unconsolidatable")
}

// giveEachFeatureWork leaves one request blocked in its drain, one waiting, and a rollout waiting behind them.
func giveEachFeatureWork(t *testing.T, cluster *testenv.Env) {
	var claims v1.NodeClaimList
	expect.NoError(t, cluster.Client.List(t.Context(), &claims))
	testenv.AwaitReason(t, cluster, &claims.Items[0], "Ready", "Ready")
	testenv.AwaitReason(t, cluster, &claims.Items[1], "Ready", "Ready")
	first, second := claims.Items[0].Name, claims.Items[1].Name
	blocked, waiting := testenv.Maintenance(first), testenv.Maintenance(second)
	blocked.Spec.Drain.WaitFor = []v1alpha1.Selector{{MatchLabels: map[string]v1alpha1.LabelValue{"app": "web"}}}
	cluster.Create(t, blocked, waiting, testenv.Gate("cni", "example.com/cni", testenv.SocketProbe("/run/cni.sock")), testenv.FileIntegrity(),
		testenv.NodeSet(metav1.NamespaceDefault, 0), testenv.RepairPolicy("kernel", time.Minute, v1alpha1.RepairStep{Action: "Hold"}))
	cluster.AwaitMaintenance(t, blocked, v1alpha1.ReasonWaitingForPods, "")
	cluster.AwaitMaintenance(t, waiting, v1alpha1.ReasonFleetLimit, "")
	cluster.Create(t, &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: v1alpha1.NodeRolloutSpec{Action: v1alpha1.ActionReplace}})
}
