package karpenter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/internal/nodeclaim/placeholder"
)

const (
	// reservationTTL is how long a reservation outlasts its placeholder. A round of scheduling may still be using that.
	reservationTTL = 2 * time.Minute
	// leavingTTL is how long the names of the Nodes that are being deleted are reused. It is shorter than placeholderDelay,
	// so they include a Node by the time that its replacement has a placeholder.
	leavingTTL = placeholderDelay / 2
)

// WrapClient returns the client to pass to Karpenter's controllers.NewControllers, before [SwapLifecycle].
//
// It has three effects:
//
//   - The placeholder of a NodeClaim that is not launched is closed to pods that another NodePool would serve, and to the
//     pods of nodes that could be consolidated. For that it adds a toleration to the pods that the scheduler lists, in memory.
//   - A NodePool's disruption budgets count the nodes that are under maintenance.
//   - No controller deletes the NodeClaim of such a node, not even to scale down a static NodePool.
func WrapClient(kube client.Client) client.Client {
	return &wrappedClient{Client: kube, reserved: map[string]reservation{}}
}

type wrappedClient struct {
	client.Client
	// cluster is set by SwapLifecycle.
	cluster *state.Cluster

	mu sync.Mutex
	// reserved is keyed by the name of a NodeClaim that has a placeholder.
	reserved    map[string]reservation
	leaving     sets.Set[string]
	leavingRead time.Time
}

type reservation struct {
	placeholder.Reservation
	refreshed time.Time
}

// reserve taints a placeholder, which must not be in the cluster state yet. The scheduler does not list the virtual pods of
// a CapacityBuffer, so they could not tolerate the taint.
func (c *wrappedClient) reserve(ctx context.Context, claim *v1.NodeClaim) {
	if gates := options.FromContext(ctx).FeatureGates; gates.CapacityBuffer || claim.Labels[v1.NodePoolLabelKey] == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reserved[claim.Name] = reservation{placeholder.Reserve(claim), time.Now()}
}

func (c *wrappedClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := c.Client.List(ctx, list, opts...)
	pods, listsPods := list.(*corev1.PodList)
	schedulers := []string{new(provisioning.Provisioner).Name(), new(disruption.Controller).Name()}
	if err != nil || !listsPods || !slices.Contains(schedulers, injection.GetControllerName(ctx)) {
		return err
	}
	seeking, reserved := c.seekingNodes(pods)
	if len(seeking) == 0 {
		return nil
	}
	var pools v1.NodePoolList
	if err := c.Client.List(ctx, &pools); err != nil {
		return fmt.Errorf("listing nodepools: %w", err)
	}
	admission := placeholder.NewAdmission(reserved, lo.ToSlicePtr(pools.Items))
	for _, pod := range seeking {
		admission.Tolerate(pod, c.cluster.PodNodeClaimMapping(client.ObjectKeyFromObject(pod)))
	}
	return nil
}

// seekingNodes returns the pods that have no node or are on one that is being deleted, and the current reservations. It
// returns no pods if there is no reservation.
func (c *wrappedClient) seekingNodes(pods *corev1.PodList) ([]*corev1.Pod, map[string]placeholder.Reservation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.reserved) == 0 {
		return nil, nil
	}
	if time.Since(c.leavingRead) > leavingTTL {
		maps.DeleteFunc(c.reserved, func(_ string, r reservation) bool { return time.Since(r.refreshed) > reservationTTL })
		c.leaving, c.leavingRead = sets.New[string](), time.Now()
		for node := range c.cluster.Nodes() {
			if node.Node != nil && node.MarkedForDeletion() {
				c.leaving.Insert(node.Node.Name)
			}
		}
	}
	seeking := lo.Filter(lo.ToSlicePtr(pods.Items), func(p *corev1.Pod, _ int) bool { return p.Spec.NodeName == "" || c.leaving.Has(p.Spec.NodeName) })
	if len(seeking) == 0 {
		return nil, nil
	}
	return seeking, lo.MapValues(c.reserved, func(r reservation, _ string) placeholder.Reservation { return r.Reservation })
}
