package nodeset_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/nodeset"
	"github.com/slipway-sh/slipway/test/fakes/slurmsim"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const ready = v1alpha1.ConditionReady

var cluster testenv.Env

// A set in DaemonSet mode sees every Node, so the tests take turns.
func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// A rig is a set in a namespace of its own, one node, and a reconciler that the test calls itself.
type rig struct {
	*testing.T
	*nodeset.NodeSetReconciler
	set    *v1alpha1.NodeSet
	node   *corev1.Node
	slurm  *slurmsim.Server
	clock  *clocktesting.FakeClock
	events *record.FakeRecorder
}

type option = func(*rig)

func newRig(t *testing.T, replicas int32, options ...option) *rig {
	r := &rig{
		T: t, set: testenv.NodeSet(testenv.Name("space"), replicas), node: testenv.Node(""),
		clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second)), events: record.NewFakeRecorder(1000),
	}
	expect.NoError(t, cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.set.Namespace}}))
	for _, apply := range options {
		apply(r)
	}
	cluster.Create(t, r.node, r.set)
	r.restart(cluster.Client)
	return r
}

func withSlurm(r *rig) {
	r.slurm = slurmsim.New(r.T)
	r.slurm.Start()
	testenv.WithSlurm(r.set, r.slurm.URL)
	cluster.Create(r.T, r.secret("token", "token", slurmsim.Token))
}

func asDaemon(r *rig) {
	r.set.Spec.ScalingMode = v1alpha1.ScalingModeDaemonSet
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.set.Namespace, Name: name}
}

func (r *rig) secret(name, key, value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: r.meta(name), StringData: map[string]string{key: value}}
}

func (r *rig) restart(kube client.Client) {
	r.NodeSetReconciler = nodeset.NewReconciler(kube, nodeset.NewClientMap())
	r.Clock, r.Recorder, r.APIReader = r.clock, r.events, cluster.Client
}

func (r *rig) request() reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(r.set)}
}

func (r *rig) try() (time.Duration, error) {
	result, err := r.Reconcile(r.Context(), r.request())
	return result.RequeueAfter, err
}

// sync reconciles until nothing more can follow without another's doing.
func (r *rig) sync() {
	r.Helper()
	for range 3 {
		_, err := r.try()
		expect.NoError(r.T, err)
	}
}

// expect syncs, and checks the Ready condition.
func (r *rig) expect(reason string, text ...string) v1alpha1.NodeSetStatus {
	r.Helper()
	r.sync()
	return r.shows(reason, text...)
}

func (r *rig) shows(reason string, text ...string) v1alpha1.NodeSetStatus {
	r.Helper()
	now := testenv.Current(r.T, &cluster, r.set)
	expect.Equal(r.T, "reason, with "+testenv.SetReady(now).Message, testenv.SetReady(now).Reason, reason)
	expect.Contains(r.T, testenv.SetReady(now).Message, text...)
	return now.Status
}

// settle lets pods come and go until the set is Ready.
func (r *rig) settle() v1alpha1.NodeSetStatus {
	r.Helper()
	for range 10 {
		r.sync()
		if !r.kubelet() {
			break
		}
	}
	return r.expect(ready)
}

func (r *rig) pods() []corev1.Pod {
	var list corev1.PodList
	expect.NoError(r.T, cluster.Client.List(r.Context(), &list, client.InNamespace(r.set.Namespace)))
	return list.Items
}

func (r *rig) pod(name string) *corev1.Pod {
	r.Helper()
	return testenv.Current(r.T, &cluster, &corev1.Pod{ObjectMeta: r.meta(name)})
}

// expectPods checks the names of those that are not being deleted.
func (r *rig) expectPods(names ...string) {
	r.Helper()
	expect.Equal(r.T, "pods", lo.FilterMap(r.pods(), func(p corev1.Pod, _ int) (string, bool) { return p.Name, p.DeletionTimestamp == nil }), names)
}

// kubelet ends the pods that are deleted, and starts those that are new. It reports whether there were any.
func (r *rig) kubelet() (acted bool) {
	for _, pod := range r.pods() {
		switch {
		case pod.DeletionTimestamp != nil:
			cluster.ForceDelete(r.T, &pod)
		case pod.Spec.NodeName == "":
			r.start(&pod, corev1.ConditionTrue)
		default:
			continue
		}
		acted = true
	}
	return acted
}

// start binds the pod as the scheduler would, and runs its slurmd.
func (r *rig) start(pod *corev1.Pod, isReady corev1.ConditionStatus) {
	binding := &corev1.Binding{Target: corev1.ObjectReference{Name: cmp.Or(pinnedTo(*pod, 0), r.node.Name)}}
	expect.NoError(r.T, cluster.Client.SubResource("binding").Create(r.Context(), pod, binding))
	r.clock.Step(time.Second)
	now := metav1.NewTime(r.clock.Now())
	testenv.EditStatus(r.T, &cluster, pod, func(p *corev1.Pod) {
		p.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: isReady, LastTransitionTime: now}}}
	})
	if r.slurm != nil {
		r.slurm.Register(pod.Spec.Hostname, now.Time)
	}
}

func pinnedTo(pod corev1.Pod, _ int) string {
	if pod.Spec.Affinity == nil {
		return ""
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

func (r *rig) edit(change func(*v1alpha1.NodeSetSpec)) {
	testenv.Edit(r.T, &cluster, r.set, func(s *v1alpha1.NodeSet) { change(&s.Spec) })
}

func (r *rig) scale(replicas int32) {
	r.edit(func(s *v1alpha1.NodeSetSpec) { s.Replicas = &replicas })
}

func (r *rig) rollTo(image string) {
	r.edit(func(s *v1alpha1.NodeSetSpec) { s.Template.Spec.Containers[0].Image = image })
}

// running returns the pods that have the image, and are not being deleted.
func (r *rig) running(image string) []string {
	return lo.FilterMap(r.pods(), func(p corev1.Pod, _ int) (string, bool) {
		return p.Name, p.DeletionTimestamp == nil && p.Spec.Containers[0].Image == image
	})
}

func (r *rig) annotate(object client.Object, key string) {
	testenv.Edit(r.T, &cluster, object, func(o client.Object) { o.SetAnnotations(lo.Assign(o.GetAnnotations(), map[string]string{key: "true"})) })
}

func (r *rig) editNode(change func(*corev1.Node)) {
	testenv.Edit(r.T, &cluster, r.node, change)
}

// reasons returns those of the events since the last call.
func (r *rig) reasons() (all []string) {
	for len(r.events.Events) > 0 {
		all = append(all, strings.Fields(<-r.events.Events)[1])
	}
	return slices.Compact(all)
}
