package app

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestOnlyTheDisruptionControllerSharesPodsAndNotTheirRules(t *testing.T) {
	cached := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}, Affinity: &corev1.Affinity{}, TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{}}}}
	kube := sharedPodsClient{interceptor.NewClient(nil, interceptor.Funcs{
		List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			pods, _ := list.(*corev1.PodList)
			if pods.Items = []corev1.Pod{*cached}; new(client.ListOptions).ApplyOptions(options).UnsafeDisableDeepCopy == nil {
				*pods = *pods.DeepCopy()
			}
			return nil
		},
	})}
	for controller, want := range map[string][]bool{"disruption": {true, false, false}, "provisioner": {false, false, false}} {
		var pods corev1.PodList
		expect.NoError(t, kube.List(injection.WithControllerName(t.Context(), controller), &pods))
		got := pods.Items[0].Spec
		expect.Equal(t, controller+" shares the containers, the affinity and the constraints", []bool{
			&got.Containers[0] == &cached.Spec.Containers[0], got.Affinity == cached.Spec.Affinity, &got.TopologySpreadConstraints[0] == &cached.Spec.TopologySpreadConstraints[0],
		}, want)
	}
}

func TestScrapesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		finish := make(chan struct{})
		handler := oneAtATime(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			begun.Add(1)
			<-finish
		}))
		impatient, giveUp := context.WithCancel(t.Context())
		for _, ctx := range []context.Context{t.Context(), impatient, t.Context()} {
			go handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/metrics", nil))
			synctest.Wait()
		}
		expect.Equal(t, "scrapes under way", begun.Load(), 1)
		giveUp()
		synctest.Wait()
		close(finish)
		synctest.Wait()
		expect.Equal(t, "scrapes in all", begun.Load(), 2)
	})
}
