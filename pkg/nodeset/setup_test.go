package nodeset_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/nodeset"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestUnderAManagerChangesWakeTheSet(t *testing.T) {
	r := newRig(t, 0, asDaemon, withSlurm)
	mgr := testenv.NewManager(t, cluster.Config)
	expect.NoError(t, nodeset.NewReconciler(mgr.GetClient(), nodeset.NewClientMap()).SetupWithManager(mgr))
	testenv.StartManager(t, mgr)
	metric := func(name, label string, want float64) {
		t.Helper()
		testenv.Await(t, name+" "+label, want, func() float64 {
			r.kubelet()
			return testenv.Metric(t, "slipway_nodeset_"+name, r.request().String(), label)
		})
	}
	metric("slurm_nodes", "idle", 1)
	cluster.Create(t, testenv.Node(""))
	metric("pods", "ready", 2)
	r.editNode(func(n *corev1.Node) { n.Spec.Unschedulable = true })
	metric("slurm_nodes", "drained", 1)
	r.rollTo("next")
	r.editNode(func(n *corev1.Node) { n.Spec.Unschedulable = false })
	metric("pods_deleted_total", v1alpha1.CauseRollout, 2)

	expect.NoError(t, cluster.Client.Delete(t.Context(), r.set))
	testenv.Eventually(t, func() error { return cluster.Gone(t, r.set) })
	metric("pods_deleted_total", v1alpha1.CauseRollout, 0)
}

func TestASetThatCannotBeDecodedHarmsOnlyItself(t *testing.T) {
	broken, other := newRig(t, 1), newRig(t, 1)
	broken.settle()
	stored := &unstructured.Unstructured{}
	stored.SetAPIVersion("slipway.sh/v1alpha1")
	stored.SetKind("NodeSet")
	stored.SetNamespace(broken.set.Namespace)
	stored.SetName(broken.set.Name)
	patch := func(operations string) {
		expect.NoError(t, cluster.Client.Patch(t.Context(), stored, client.RawPatch(types.JSONPatchType, []byte(operations))))
	}
	patch(`[{"op": "add", "path": "/spec/template/spec/containers/0/readinessProbe", "value": {"tcpSocket": {"port": 6818681868186818}}},
		{"op": "replace", "path": "/spec/replicas", "value": 2}]`)
	pods := func(r *rig) func() int {
		return func() int {
			var list corev1.PodList
			expect.NoError(t, cluster.Client.List(t.Context(), &list, client.InNamespace(r.set.Namespace)))
			return lo.CountBy(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
		}
	}

	mgr := testenv.NewManager(t, cluster.Config)
	expect.NoError(t, nodeset.NewReconciler(mgr.GetClient(), nil).SetupWithManager(mgr))
	testenv.StartManager(t, mgr)
	testenv.Await(t, "pods of the other set", 1, pods(other))
	status := func() string {
		expect.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
		return fmt.Sprint(stored.Object["status"])
	}
	testenv.Await(t, "the spec is reported", true, func() bool { return strings.Contains(status(), v1alpha1.ReasonInvalidSpec) })
	expect.Contains(t, status(), "6818681868186818", "readinessProbe", "tcpSocket.port")
	expect.Equal(t, "its pods", pods(broken)(), 1)

	patch(`[{"op": "remove", "path": "/spec/template/spec/containers/0/readinessProbe"}]`)
	testenv.Await(t, "its pods once it is mended", 2, pods(broken))
}

func TestTheSoonestWakeupCounts(t *testing.T) {
	r := newRig(t, 0, withSlurm)
	expect.NoError(t, r.Sync(t.Context(), r.request()))
	r.EnqueueNodeSetAfter(r.set, 5*time.Second)
	r.EnqueueNodeSetAfter(r.set, time.Hour)
	expect.Equal(t, "waits", []time.Duration{lo.Must(r.try()), lo.Must(r.try())}, []time.Duration{5 * time.Second, 30 * time.Second})
}

func TestASettledSetWritesNothing(t *testing.T) {
	r := newRig(t, 3, withSlurm, withClaim(v1alpha1.ClaimRetentionPolicy{WhenDeleted: v1alpha1.DeleteClaim}))
	r.settle()
	r.runJob("w-0")
	r.scale(0)
	r.sync()
	r.kubelet()
	r.sync()
	reader := testenv.Name("reader")
	cluster.Grant(t, reader, rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})
	readOnly := lo.Must(client.New(cluster.As(reader), client.Options{}))
	testenv.Eventually(t, func() error { return readOnly.List(t.Context(), &corev1.PodList{}) })
	r.restart(readOnly)
	r.clock.Step(time.Minute)
	r.expect(v1alpha1.ReasonDraining)
}
