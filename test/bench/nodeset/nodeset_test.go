//go:build bench

// Package nodeset measures slipway-controller as it takes a NodeSet to 1,000 pods.
package nodeset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/slurmsim"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	pods = 1000
	// quiet has room for two of a settled set's looks at Slurm.
	quiet = 65 * time.Second
)

func TestAThousandPods(t *testing.T) {
	for _, mode := range []v1alpha1.ScalingMode{v1alpha1.ScalingModeStatefulSet, v1alpha1.ScalingModeDaemonSet} {
		t.Run(string(mode), func(t *testing.T) { measure(t, mode) })
	}
}

func measure(t *testing.T, mode v1alpha1.ScalingMode) {
	audit, slurm := testenv.NewAudit(t, "system:serviceaccounts"), slurmsim.New(t)
	slurm.Start()
	cluster := testenv.Start(t, testenv.Options{APIServerArgs: audit.Flags})
	for i := range pods {
		node := testenv.Node("")
		node.Name = fmt.Sprint("node-", i)
		expect.NoError(t, cluster.Client.Create(t.Context(), node))
	}
	cluster.Create(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "token"}, StringData: map[string]string{"token": slurmsim.Token}})
	cluster.Shell(t, `kubectl create namespace slipway
		kubectl create serviceaccount subject --namespace=slipway
		kubectl create clusterrolebinding subject --clusterrole=cluster-admin --serviceaccount=slipway:subject`)
	subject := cluster.AsAccount(t, "subject")
	testenv.AwaitLog(t, testenv.Build(t, "cmd/slipway-controller").Start(t, "--nodesets", "--maintenance=false", "--leader-elect=false",
		"--kubeconfig="+testenv.Kubeconfig(t, subject), "--metrics-bind-address=0", "--health-probe-bind-address=0"), "Starting workers")

	set, began := testenv.WithSlurm(testenv.NodeSet("default", pods), slurm.URL), time.Now()
	set.Spec.ScalingMode = mode
	cluster.Create(t, set)
	testenv.Await(t, "pods", pods, func() int { return cluster.Count(t, &corev1.PodList{}) })
	created := time.Since(began)
	runPods(t, cluster, slurm)
	began = time.Now()
	cluster.Run(t, "wait", "--for=condition=Ready", "nodeset/w", "--timeout=1m")
	took := time.Since(began)
	writes := func() []testenv.Request {
		return lo.Reject(audit.Requests(t), func(r testenv.Request, _ int) bool { return lo.Contains([]string{"get", "list", "watch"}, r.Verb) })
	}
	settled := writes()
	<-time.After(quiet)
	ofPods := lo.CountBy(settled, func(r testenv.Request) bool { return strings.Contains(r.RequestURI, "/pods") })
	later := len(writes()) - len(settled)
	fmt.Printf("%s: created in %.1f s, and Ready %.1f s after the last pod was, with %d writes of pods and %d others; %d writes in the next %s\n",
		mode, created.Seconds(), took.Seconds(), ofPods, len(settled)-ofPods, later, quiet)
	expect.Equal(t, "pods, writes of pods, and writes once settled", []int{cluster.Count(t, &corev1.PodList{}), ofPods, later}, []int{pods, pods, 0})
}

// runPods is the scheduler, the kubelets and slurmd.
func runPods(t *testing.T, cluster *testenv.Env, slurm *slurmsim.Server) {
	running := client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`))
	var all corev1.PodList
	expect.NoError(t, cluster.Client.List(t.Context(), &all))
	for _, pod := range all.Items {
		node := strings.Replace(pod.Spec.Hostname, "w-", "node-", 1)
		slurm.Register(pod.Spec.Hostname, time.Now())
		expect.NoError(t, cluster.Client.SubResource("binding").Create(t.Context(), &pod, &corev1.Binding{Target: corev1.ObjectReference{Name: node}}))
		expect.NoError(t, cluster.Client.Status().Patch(t.Context(), &pod, running))
	}
}
