//go:build bench

// Package rollout measures what each node of a NodeRollout costs slipway-controller. docs/performance.md has the method.
package rollout

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	maxConcurrent = 50
	maxRatio      = 1.25
)

// A cost is the controller's, for each node.
type cost struct {
	writes, reads, cpuMillis float64
}

func TestTheCostOfANodeDoesNotGrowWithTheFleet(t *testing.T) {
	var small, large cost
	t.Run("500", func(t *testing.T) { small = rollOut(t, 500) })
	t.Run("5000", func(t *testing.T) { large = rollOut(t, 5000) })
	writes, cpu := large.writes/small.writes, large.cpuMillis/small.cpuMillis
	fmt.Printf("A node of 5,000 takes %.2f times the writes of a node of 500, and %.2f times the CPU\n", writes, cpu)
	if writes > maxRatio || cpu > maxRatio {
		t.Error("the target is missed")
	}
}

func rollOut(t *testing.T, nodes int) cost {
	cluster, metrics := testenv.Start(t, testenv.Options{}), testenv.FreeAddress(t)
	addNodes(t, cluster, nodes)
	// With a policy, repair reads every Node too.
	cluster.Run(t, "apply", "--filename=../../../examples/repair/node-problem-detector.yaml")
	rebooted := rebootWhenDrained(t, cluster)
	testenv.Build(t, "cmd/slipway-controller").Start(t, "--kubeconfig="+cluster.Kubeconfig, "--gates", "--integrity", "--departures", "--leader-elect=false",
		"--kube-client-qps=2000", "--kube-client-burst=3000", "--health-probe-bind-address=0", "--metrics-bind-address="+metrics,
		"--profile-bind-address="+cmp.Or(os.Getenv("PROFILE"), "0"))
	testenv.AwaitPage(t, "http://"+metrics+"/metrics", `controller_runtime_reconcile_total{controller="repair",result="success"} 1`)

	before, start := readCounters(t, metrics), time.Now()
	rollout := &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: v1alpha1.NodeRolloutSpec{
		Action: v1alpha1.ActionReboot, Reboot: v1alpha1.RebootSettings{Method: v1alpha1.RebootExternally}, MaxConcurrent: maxConcurrent,
	}}
	expect.NoError(t, cluster.Client.Create(t.Context(), rollout))
	for !progress.RolloutHasCompleted(rollout) {
		done := rollout.Status.Done
		testenv.Await(t, "the rollout goes on", true, func() bool {
			rollout = testenv.Current(t, cluster, rollout)
			return rollout.Status.Done > done || progress.RolloutHasCompleted(rollout)
		})
	}
	after, n := readCounters(t, metrics), float64(nodes)
	expect.Equal(t, "nodes that are done, and that have rebooted", []int{int(rollout.Status.Done), rebooted()}, []int{nodes, nodes})
	each := cost{(after.writes - before.writes) / n, (after.reads - before.reads) / n, (after.cpuMillis - before.cpuMillis) / n}
	fmt.Printf("%d nodes in %.0f s; for each, %.1f writes, %.1f reads and %.1f ms of CPU\n", nodes, time.Since(start).Seconds(), each.writes, each.reads, each.cpuMillis)
	return each
}

func addNodes(t *testing.T, cluster *testenv.Env, nodes int) {
	first := testenv.Node("")
	first.Status.NodeInfo.BootID = "first"
	expect.NoError(t, cluster.Client.Create(t.Context(), first))
	stored := cluster.Stored(first)
	for i := range nodes - 1 {
		name := fmt.Sprint(first.Name, "-", i)
		cluster.Put(t, map[string]string{"/registry/minions/" + name: strings.NewReplacer(first.Name, name, string(first.UID), string(uuid.NewUUID())).Replace(stored)})
	}
	testenv.Await(t, "nodes", nodes, func() int { return cluster.Count(t, &corev1.NodeList{}) })
}

// rebootWhenDrained gives each Node a new boot ID as soon as its request asks for a reboot. count returns how many have one.
func rebootWhenDrained(t *testing.T, cluster *testenv.Env) (count func() int) {
	var mu sync.Mutex
	rebooted := map[string]bool{}
	requests := lo.Must(cache.New(cluster.Config, cache.Options{}))
	informer := lo.Must(requests.GetInformer(t.Context(), &v1alpha1.NodeMaintenance{}))
	lo.Must(informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, now any) {
		mu.Lock()
		defer mu.Unlock()
		request, _ := now.(*v1alpha1.NodeMaintenance)
		if name := request.Spec.NodeName; request.Status.Reboot != nil && progress.IsDrained(request) && !rebooted[name] {
			rebooted[name] = cluster.Client.Status().Patch(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}},
				client.RawPatch(types.MergePatchType, []byte(`{"status": {"nodeInfo": {"bootID": "second"}}}`))) == nil
		}
	}}))
	go func() { _ = requests.Start(t.Context()) }()
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return lo.Count(lo.Values(rebooted), true)
	}
}

// readCounters returns the totals so far.
func readCounters(t *testing.T, address string) (total cost) {
	reply, err := http.Get("http://" + address + "/metrics")
	expect.NoError(t, err)
	defer reply.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	expect.NoError(t, err)
	for _, series := range families["rest_client_requests_total"].GetMetric() {
		isRead := lo.SomeBy(series.GetLabel(), func(l *dto.LabelPair) bool { return l.GetValue() == http.MethodGet })
		*lo.Ternary(isRead, &total.reads, &total.writes) += series.GetCounter().GetValue()
	}
	total.cpuMillis = 1000 * families["process_cpu_seconds_total"].GetMetric()[0].GetCounter().GetValue()
	return total
}
