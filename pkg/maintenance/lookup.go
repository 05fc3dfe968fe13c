package maintenance

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file finds requests and Nodes without reading all of them. A reconciler that has no manager does read all.

// The indexes of the manager's cache.
const (
	requestsByNodeIndex = "maintenance.slipway.sh/node"
	nodesByRequestIndex = "maintenance.slipway.sh/replacement"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.NodeMaintenance{}, requestsByNodeIndex, func(object client.Object) []string {
			request, _ := object.(*v1alpha1.NodeMaintenance)
			return []string{nodeName(request)}
		}),
		indexer.IndexField(ctx, &corev1.Node{}, nodesByRequestIndex, func(node client.Object) []string {
			return lo.Compact([]string{node.GetAnnotations()[v1alpha1.ReplacementAnnotation]})
		}),
	)
}

// listRequests returns requests that must not be changed.
func listRequests(ctx context.Context, reader client.Reader, options ...client.ListOption) ([]*v1alpha1.NodeMaintenance, error) {
	var list v1alpha1.NodeMaintenanceList
	if err := reader.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("listing nodemaintenances: %w", err)
	}
	return lo.ToSlicePtr(list.Items), nil
}

// cachedRequestsFor returns the requests that name the Node.
func (r *NodeMaintenanceReconciler) cachedRequestsFor(ctx context.Context, node string) ([]*v1alpha1.NodeMaintenance, error) {
	if r.cache != nil {
		return listRequests(ctx, r.cache, client.MatchingFields{requestsByNodeIndex: node})
	}
	all, err := listRequests(ctx, r.Client)
	return lo.Filter(all, func(request *v1alpha1.NodeMaintenance, _ int) bool { return nodeName(request) == node }), err
}

func (r *NodeMaintenanceReconciler) readFleet(ctx context.Context) (*census.Fleet, error) {
	if r.watchedFleet != nil {
		return r.watchedFleet, nil
	}
	var nodes corev1.NodeList
	err := r.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	return census.NewFleet(lo.ToSlicePtr(nodes.Items)), err
}

// recentAdmissions remembers the admissions that the cache may not show yet. The reconciler's mutex admitting guards it.
type recentAdmissions struct {
	// names is nil until the API server has been asked what an earlier leader has admitted.
	names sets.Set[string]
}

// add records a request. Call it before the write that admits the request, because the reply to that write may be lost.
func (a *recentAdmissions) add(request string) {
	if a.names != nil {
		a.names.Insert(request)
	}
}

// listRequests returns the cached requests, except that those which may have been admitted since come from the API server.
func (a *recentAdmissions) listRequests(ctx context.Context, cache, live client.Reader) ([]*v1alpha1.NodeMaintenance, error) {
	if a.names == nil {
		all, err := listRequests(ctx, live)
		if err == nil {
			a.names = sets.New(lo.FilterMap(all, func(request *v1alpha1.NodeMaintenance, _ int) (string, bool) {
				return request.Name, progress.Holds(request)
			})...)
		}
		return all, err
	}
	cached, err := listRequests(ctx, cache)
	if err != nil {
		return nil, err
	}
	byName := lo.KeyBy(cached, (*v1alpha1.NodeMaintenance).GetName)
	for name := range a.names {
		current := &v1alpha1.NodeMaintenance{}
		switch err := live.Get(ctx, client.ObjectKey{Name: name}, current); {
		case apierrors.IsNotFound(err):
			a.names.Delete(name)
		case err != nil:
			return nil, fmt.Errorf("reading nodemaintenance %s: %w", name, err)
		// The write that admits a request which still waits may have timed out, and may yet be stored.
		case byName[name] != nil && byName[name].ResourceVersion == current.ResourceVersion && !waits(current):
			a.names.Delete(name)
		default:
			byName[name] = current
		}
	}
	return lo.Values(byName), nil
}
