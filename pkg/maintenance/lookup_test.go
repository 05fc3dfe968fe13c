package maintenance

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestAnAdmissionCountsUntilTheCacheShowsIt(t *testing.T) {
	readerOf := func(words string) client.Reader {
		return fake.NewClientBuilder().WithObjects(lo.Map(requestsFor(words), func(request *v1alpha1.NodeMaintenance, _ int) client.Object {
			request.Name, request.ResourceVersion = nodeName(request), lo.Ternary(progress.Holds(request), "2", "1")
			return request
		})...).Build()
	}
	var recent recentAdmissions
	expectHolders := func(when, cached, live string, want ...string) {
		t.Helper()
		requests, err := recent.listRequests(t.Context(), readerOf(cached), readerOf(live))
		expect.NoError(t, err)
		holders := lo.FilterMap(requests, func(request *v1alpha1.NodeMaintenance, _ int) (string, bool) {
			return request.Name, progress.Holds(request)
		})
		expect.Equal(t, "the holders "+when, slices.Sorted(slices.Values(holders)), want)
	}
	expectHolders("that an earlier leader has admitted", "b", "a:admitted b", "a")
	expectHolders("while the cache lacks that request", "b", "a:admitted b", "a")
	recent.add("b")
	expectHolders("after an admission of our own", "a b", "a:admitted b:admitted", "a", "b")
	expectHolders("once the cache has caught up, and one is deleted", "a:admitted", "a:admitted", "a")
	expect.Equal(t, "requests that are still read from the API server", recent.names.Len(), 0)
}

func TestAnUrgentRequestDoesNotOvertakeAnAdmissionThatTheCacheLacks(t *testing.T) {
	nodes := []*corev1.Node{testenv.Node(""), testenv.Node("")}
	first, urgent := testenv.Maintenance(nodes[0].Name), testenv.Maintenance(nodes[1].Name)
	urgent.Spec.Urgent = true
	live, frozen := faultinject.NewMemoryCluster(clock.RealClock{}, first), faultinject.NewMemoryCluster(clock.RealClock{}, first)
	r := &NodeMaintenanceReconciler{APIReader: live, cache: frozen, watchedFleet: census.NewFleet(nodes), Client: interceptor.NewClient(live, interceptor.Funcs{
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return frozen.List(ctx, list, options...)
		},
	})}
	admitted := lo.Map([]*v1alpha1.NodeMaintenance{first, urgent}, func(request *v1alpha1.NodeMaintenance, i int) bool {
		expect.NoError(t, errors.Join(live.Create(t.Context(), nodes[i].DeepCopy()), live.Create(t.Context(), request.DeepCopy()), frozen.Create(t.Context(), request.DeepCopy())))
		lo.Must(r.Reconcile(t.Context(), keyOf(request)))
		expect.NoError(t, live.Get(t.Context(), client.ObjectKeyFromObject(request), request))
		return progress.Holds(request)
	})
	expect.Equal(t, "admitted", admitted, []bool{true, false})
}
