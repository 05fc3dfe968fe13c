package objectmetrics_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	opmetrics "github.com/awslabs/operatorpkg/metrics"
	"github.com/awslabs/operatorpkg/status"
	"github.com/google/go-cmp/cmp"
	dto "github.com/prometheus/client_model/go"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers"
	nodemetrics "sigs.k8s.io/karpenter/pkg/controllers/metrics/node"
	podmetrics "sigs.k8s.io/karpenter/pkg/controllers/metrics/pod"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/kube/trim"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/internal/nodeclaim/objectmetrics"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// A scene has objects of every shape that the gauges tell apart.
type scene struct {
	*testenv.Env
	nodes    []*corev1.Node
	claims   []*v1.NodeClaim
	pods     []*corev1.Pod
	pool     *v1.NodePool
	starting *corev1.Pod
}

func newScene(t *testing.T) *scene {
	s := &scene{Env: testenv.Start(t, testenv.Options{}), pool: testenv.Pool()}
	s.Create(t, s.pool)
	anHourAgo := metav1.NewTime(time.Now().Add(-time.Hour))
	launched, unseen := testenv.InPool(testenv.Claim(), s.pool), testenv.Claim()
	managed, foreign := testenv.Node("cloud://1"), testenv.Node("")
	managed.Labels = map[string]string{
		v1.NodePoolLabelKey: s.pool.Name, v1.NodeInitializedLabelKey: "true", v1.CapacityTypeLabelKey: "spot", "slipway.sh/remotenodeclass": "default",
		corev1.LabelInstanceTypeStable: "medium", corev1.LabelTopologyZone: "rack-1", corev1.LabelArchStable: "arm64",
	}
	managed.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse("4"), "example.com/Big-GPU": resource.MustParse("2"), "hugepages-2Mi": {}}
	managed.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("3900m"), "example.com/Big-GPU": resource.MustParse("2"), "hugepages-2Mi": {}}
	managed.Status.Conditions[0].LastTransitionTime, foreign.Status.Conditions[0].LastTransitionTime = anHourAgo, anHourAgo
	foreign.Status.Conditions = slices.Repeat(foreign.Status.Conditions, 2)
	s.Create(t, launched, unseen, managed, foreign)
	testenv.EditStatus(t, s.Env, launched, func(c *v1.NodeClaim) {
		c.Status.ProviderID = managed.Spec.ProviderID
		c.Status.Conditions = []status.Condition{{Type: "Launched", Status: metav1.ConditionTrue, Reason: "Launched", LastTransitionTime: anHourAgo}}
	})
	withResources := func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources = corev1.ResourceRequirements{
			Requests: corev1.ResourceList{"cpu": resource.MustParse("250m")}, Limits: corev1.ResourceList{"memory": resource.MustParse("1Gi")},
		}
	}
	s.starting = testenv.Pod("")
	s.Create(t, s.starting)
	s.nodes, s.claims = []*corev1.Node{managed, foreign}, []*v1.NodeClaim{testenv.Current(t, s.Env, launched), unseen}
	s.pods = []*corev1.Pod{
		s.starting, s.RunPod(t, managed.Name, withResources), s.RunPod(t, foreign.Name), s.RunPod(t, "gone"),
		s.RunPod(t, managed.Name, withResources, func(p *corev1.Pod) {
			p.OwnerReferences[0].APIVersion, p.OwnerReferences[0].Kind = "apps/v1", "DaemonSet"
		}),
	}
	return s
}

func reconcileEach[T client.Object](ctx context.Context, t *testing.T, r reconcile.Reconciler, objects ...T) {
	for _, object := range objects {
		_, err := r.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		expect.NoError(t, err)
	}
}

// runStock has Karpenter's own controllers set their gauges. It returns what those show, and resets them.
func (s *scene) runStock(ctx context.Context, t *testing.T, all []controller.Controller) []string {
	gauges := []opmetrics.GaugeMetric{
		nodemetrics.Allocatable, nodemetrics.TotalPodRequests, nodemetrics.TotalPodLimits, nodemetrics.TotalDaemonRequests, nodemetrics.TotalDaemonLimits,
		nodemetrics.SystemOverhead, nodemetrics.Lifetime, nodemetrics.ClusterUtilization,
		podmetrics.PodState, podmetrics.PodUnstartedTimeSeconds, podmetrics.PodUnboundTimeSeconds, status.ConditionCount, status.ConditionCurrentStatusSeconds,
	}
	for _, c := range all {
		switch stock := c.(type) {
		case *nodemetrics.Controller:
			lo.Must(stock.Reconcile(ctx))
		case *podmetrics.Controller:
			reconcileEach(ctx, t, stock, s.pods...)
		case *status.Controller[*v1.NodePool]:
			reconcileEach(ctx, t, stock, s.pool)
			gauges = append(gauges, stock.ConditionCount, stock.ConditionCurrentStatusSeconds)
		case *status.Controller[*v1.NodeClaim]:
			reconcileEach(ctx, t, stock, s.claims...)
			gauges = append(gauges, stock.ConditionCount, stock.ConditionCurrentStatusSeconds)
		case *status.GenericObjectController[*corev1.Node]:
			reconcileEach(ctx, t, stock, s.nodes...)
			gauges = append(gauges, stock.ConditionCount, stock.ConditionCurrentStatusSeconds)
		}
	}
	shown := scrape(t)
	for _, gauge := range gauges {
		gauge.Reset()
	}
	return shown
}

// scrape returns Karpenter's gauges, a line for each series. Ages are rounded to hours.
func scrape(t *testing.T) (lines []string) {
	families, err := metrics.Registry.Gather()
	expect.NoError(t, err)
	for _, family := range families {
		name := family.GetName()
		if family.GetType() != dto.MetricType_GAUGE || !strings.HasPrefix(name, "karpenter_") && !strings.HasPrefix(name, "operator_") {
			continue
		}
		for _, series := range family.GetMetric() {
			labels := lo.Map(series.GetLabel(), func(l *dto.LabelPair, _ int) string { return l.GetName() + "=" + l.GetValue() })
			value := series.GetGauge().GetValue()
			lines = append(lines, fmt.Sprintf("%s%v %.9g", name, labels, lo.Ternary(strings.HasSuffix(name, "_seconds"), float64(int(value/3600)), value)))
		}
	}
	return lines
}

// Karpenter's controllers can be made only once in a process, so this is a single test.
func TestTheGaugesAreKarpentersOwn(t *testing.T) {
	s, ctx, cloud := newScene(t), karpenterctx.Ensure(t.Context()), &testenv.Cloud{}
	mgr := testenv.NewManager(t, s.Config, func(o *manager.Options) { o.Cache.DefaultTransform = trim.Object })
	cluster := state.NewCluster(clock.RealClock{}, s.Client, cloud)
	cluster.UpdateNodeClaim(s.claims[0])
	for _, node := range s.nodes {
		expect.NoError(t, cluster.UpdateNode(ctx, node.DeepCopy()))
	}
	recorder := events.NewRecorder(mgr.GetEventRecorderFor("karpenter"))
	stock := controllers.NewControllers(ctx, mgr, clock.RealClock{}, s.Client, recorder, cloud, cloud, cluster, nodeoverlay.NewInstanceTypeStore())
	want := s.runStock(ctx, t, stock)
	expect.Contains(t, strings.Join(want, "\n"), "karpenter_nodes_total_daemon_limits", "karpenter_pods_state", "operator_node_status_condition_count", "kind=NodeClaim", "kind=NodePool")

	for i, c := range objectmetrics.Swap(stock, cluster, cloud) {
		if _, isPoolStatus := c.(*status.Controller[*v1.NodePool]); isPoolStatus || fmt.Sprintf("%T", c) != fmt.Sprintf("%T", stock[i]) {
			expect.NoError(t, c.Register(ctx, mgr))
		}
	}
	expect.Equal(t, "the gauges of a process that does not lead", lo.Intersect(scrape(t), lo.Filter(want, func(line string, _ int) bool {
		return strings.Contains(line, s.nodes[0].Name)
	})), []string{})
	testenv.StartManager(t, mgr)
	testenv.Eventually(t, func() error {
		diff := cmp.Diff(want, scrape(t))
		return lo.Ternary(diff == "", nil, fmt.Errorf("the gauges differ (-Karpenter +Slipway):\n%s", diff))
	})

	t.Run("a pod's start is timed once, and its gauges end", func(t *testing.T) {
		testenv.EditStatus(t, s.Env, s.starting, func(p *corev1.Pod) {
			p.Status.Phase = corev1.PodRunning
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		})
		testenv.Await(t, "bound pods", 1, func() float64 { return testenv.Metric(t, "karpenter_pods_bound_duration_seconds") })
		testenv.Await(t, "series of the pod", 1, func() int { return countSeries(t, s.starting.Name) })
	})
	t.Run("a transition is counted", func(t *testing.T) {
		s.SetReady(t, s.nodes[0], corev1.ConditionFalse)
		testenv.Await(t, "transitions", 1, func() float64 {
			return testenv.Metric(t, "operator_node_status_condition_transitions_total", "Ready", "False")
		})
	})
	t.Run("what is deleted leaves no series", func(t *testing.T) {
		for _, object := range []client.Object{s.starting, s.claims[1]} {
			s.ForceDelete(t, object)
			testenv.Await(t, "series of "+object.GetName(), 0, func() int { return countSeries(t, object.GetName()) })
		}
	})
}

func countSeries(t *testing.T, name string) int {
	return lo.CountBy(scrape(t), func(line string) bool { return strings.Contains(line, "name="+name+" ") })
}
