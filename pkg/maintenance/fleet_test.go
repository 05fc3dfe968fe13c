package maintenance_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/maintenance"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestRequestsTakeTurnsWithinTheLimitAcrossARestart(t *testing.T) {
	for name, tc := range map[string]struct{ requests, limit, broken int }{
		"20 under a limit of 2, with a node down already": {20, 2, 1},
		"200 under a limit of 20":                         {200, 20, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for range tc.broken {
				cluster.Create(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: testenv.Name("broken")}})
			}
			requests := lo.Times(tc.requests, func(int) *v1alpha1.NodeMaintenance {
				node := testenv.Node("")
				cluster.Create(t, node)
				return testenv.Maintenance(node.Name)
			})
			mostCordoned := followNodes(t, tc.requests)
			start := func() (stop func()) {
				return run(t, &maintenance.NodeMaintenanceReconciler{Budget: maintenance.Budget{Limit: new(intstr.FromInt(tc.limit))}})
			}
			stop, room := start(), tc.limit-tc.broken
			for _, request := range requests {
				cluster.Create(t, request)
			}
			cluster.AwaitMaintenance(t, requests[room], v1alpha1.ReasonFleetLimit, "")

			// Their names are random. One that was admitted out of order would keep its room from the one awaited here.
			for i, batch := range lo.Chunk(requests, room) {
				for _, request := range batch {
					cluster.AwaitMaintenance(t, request, drained, "")
				}
				for _, request := range batch {
					expect.NoError(t, cluster.Client.Delete(t.Context(), request))
				}
				if i == 4 {
					stop()
					start()
				}
			}
			for _, request := range requests {
				testenv.Eventually(t, func() error { return cluster.Gone(t, request) })
			}
			testenv.Await(t, "the most nodes that were cordoned at once", int32(room), mostCordoned.Load)
		})
	}
}

// followNodes goes through every version of every Node. The result is set once so many have been cordoned and given back.
func followNodes(t *testing.T, nodes int) *atomic.Int32 {
	events, err := cluster.Client.Watch(t.Context(), &corev1.NodeList{})
	expect.NoError(t, err)
	var result atomic.Int32
	go func() {
		defer events.Stop()
		cordoned, most := map[string]bool{}, 0
		for event := range events.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok && (node.Spec.Unschedulable || cordoned[node.Name]) {
				cordoned[node.Name] = node.Spec.Unschedulable
			}
			now := lo.Count(lo.Values(cordoned), true)
			if most = max(most, now); now == 0 && len(cordoned) == nodes {
				result.Store(int32(most))
				return
			}
		}
	}()
	return &result
}

func TestACacheThatLacksTheLastAdmissionAdmitsNoMore(t *testing.T) {
	first, second := newRig(t), newRig(t)
	var nodes corev1.NodeList
	expect.NoError(t, cluster.Client.List(t.Context(), &nodes))
	first.expect(succeeded, drained)

	second.restart(interceptor.NewClient(cluster.Client, interceptor.Funcs{
		List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
			if stale, ok := list.(*corev1.NodeList); ok {
				*stale = nodes
			}
			return nil
		},
	}))
	second.APIReader = cluster.Client
	second.expect(pending, v1alpha1.ReasonFleetLimit, "which is 1")
	second.expectAsItWas()
	expect.Equal(t, "finalizers of a request that waits", testenv.Current(t, &cluster, second.request).Finalizers, nil)
}

func TestANodeThatRecoversMakesRoom(t *testing.T) {
	r, broken := newRig(t), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: testenv.Name("broken")}}
	cluster.Create(t, broken)
	run(t, &maintenance.NodeMaintenanceReconciler{})
	cluster.AwaitMaintenance(t, r.request, v1alpha1.ReasonFleetLimit, "down for other reasons than maintenance: "+broken.Name)
	testenv.EditStatus(t, &cluster, broken, func(n *corev1.Node) { n.Status = r.node.Status })
	cluster.AwaitMaintenance(t, r.request, drained, "")
}
