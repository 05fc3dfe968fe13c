package maintenance_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"

	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/maintenance"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestALongQueueCostsFewRequests(t *testing.T) {
	var writes, lists atomic.Int32
	counted := rest.CopyConfig(cluster.Config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return fence.Transport(next, func(req *http.Request) error {
			if req.Method != http.MethodGet {
				writes.Add(1)
			} else if strings.HasSuffix(req.URL.Path, "/nodemaintenances") {
				lists.Add(1)
			}
			return nil
		})
	})
	// quietWrites returns the writes so far, once there has been none for many times the controller's batch delay.
	quietWrites := func() (seen int32) {
		since := time.Now()
		testenv.Await(t, "the controller is quiet", true, func() bool {
			if now := writes.Load(); now != seen {
				seen, since = now, time.Now()
			}
			return time.Since(since) > 2*time.Second
		})
		return seen
	}
	idle := testenv.Node("")
	cluster.Create(t, idle)
	requests := lo.Times(273, func(int) *v1alpha1.NodeMaintenance {
		node := testenv.Node("")
		request := testenv.Maintenance(node.Name)
		cluster.Create(t, node, request)
		return request
	})
	mgr := testenv.NewManager(t, counted)
	expect.NoError(t, (&maintenance.NodeMaintenanceReconciler{Client: mgr.GetClient(), Budget: maintenance.Budget{Limit: new(intstr.FromInt(3))}}).SetupWithManager(mgr))
	testenv.StartManager(t, mgr)
	for i, request := range requests {
		cluster.AwaitMaintenance(t, request, lo.Ternary(i < 3, drained, v1alpha1.ReasonFleetLimit), "")
	}

	writesBefore, listsBefore := quietWrites(), lists.Load()
	cluster.SetReady(t, idle, corev1.ConditionUnknown)
	cluster.AwaitMaintenance(t, requests[3], v1alpha1.ReasonFleetLimit, "down for other reasons than maintenance: "+idle.Name)
	caused := quietWrites() - writesBefore
	t.Log("writes that one node has caused:", caused)
	expect.Equal(t, "they are under 10", caused < 10, true)

	cluster.SetReady(t, idle, corev1.ConditionTrue)
	expect.NoError(t, cluster.Client.Delete(t.Context(), requests[0]))
	cluster.AwaitMaintenance(t, requests[3], drained, "")
	cluster.AwaitMaintenance(t, requests[6], v1alpha1.ReasonFleetLimit, "which is 3")
	expect.Equal(t, "lists of all requests for the next admission", lists.Load()-listsBefore, 0)

	late := testenv.Maintenance(idle.Name)
	cluster.Create(t, late)
	cluster.AwaitMaintenance(t, late, v1alpha1.ReasonFleetLimit, "the oldest pending requests")
}
