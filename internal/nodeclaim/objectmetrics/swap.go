// Package objectmetrics computes Karpenter's gauges for each Node, NodeClaim and pod when they are scraped. Karpenter's own
// controllers keep every series in memory, and search all of them whenever a condition changes.
package objectmetrics

import (
	"context"
	"fmt"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/awslabs/operatorpkg/status"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	nodemetrics "sigs.k8s.io/karpenter/pkg/controllers/metrics/node"
	podmetrics "sigs.k8s.io/karpenter/pkg/controllers/metrics/pod"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
)

// Swap returns a copy of Karpenter's controllers in which those that keep the gauges are replaced. It changes the global
// metrics of Karpenter's packages, so call it once, before any controller starts.
func Swap(controllers []controller.Controller, cluster *state.Cluster, provider cloudprovider.CloudProvider) []controller.Controller {
	return lo.Map(controllers, func(c controller.Controller, _ int) controller.Controller {
		switch stock := c.(type) {
		case *nodemetrics.Controller:
			return nodeMetrics{cluster}
		case *podmetrics.Controller:
			return podMetrics{cluster}
		case *status.Controller[*v1.NodeClaim]:
			return nodeClaimConditionMetrics(stock, provider)
		case *status.GenericObjectController[*corev1.Node]:
			return nodeConditionMetrics(stock, provider)
		}
		return c
	})
}

// serveOnLeader adds a collector to the registry once this process leads. The collector describes no metric, because
// Karpenter has registered their names already.
func serveOnLeader(mgr manager.Manager, collect func(*scrape)) error {
	return mgr.Add(manager.RunnableFunc(func(context.Context) error { return metrics.Registry.Register(collector(collect)) }))
}

type collector func(*scrape)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c(newScrape(out)) }

// A store reads the manager's cache without copying the objects, which a client's List does even if it shares their fields.
type store[T client.Object] struct{ toolscache.Store }

func storeOf[T client.Object](ctx context.Context, mgr manager.Manager, kind T) (store[T], error) {
	informer, err := mgr.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return store[T]{}, err
	}
	shared, ok := informer.(toolscache.SharedInformer)
	if !ok {
		return store[T]{}, fmt.Errorf("the informer for %T is a %T, which has no store", kind, informer)
	}
	return store[T]{shared.GetStore()}, nil
}

func (s store[T]) list() []T {
	objects, _ := lo.FromAnySlice[T](s.List())
	return objects
}

func (s store[T]) get(key client.ObjectKey) (T, bool) {
	stored, _, _ := s.GetByKey(toolscache.NamespacedNameAsObjectName(key).String())
	object, found := stored.(T)
	return object, found
}
