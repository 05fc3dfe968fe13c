package garbage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/event"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// The fleet-wide limit on terminating orphans.
const (
	terminationBurst    = 5
	terminationInterval = time.Minute
)

const (
	eventOrphanFound      = "OrphanedInstance"
	eventOrphanTerminated = "OrphanTerminated"
)

// orphanState says what will become of an orphan. It is a label of a metric.
type orphanState string

const (
	// unreported is the state of an instance that may be that of a launch in progress.
	unreported   orphanState = ""
	otherCluster orphanState = "OtherCluster"
	unmarked     orphanState = "Unmarked"
	pending      orphanState = "Pending"
	inUse        orphanState = "InUse"
	idle         orphanState = "Idle"
	terminating  orphanState = "Terminating"
)

// orphanKey includes the NodeClaim that the instance was launched for, because a providerID can be reused or empty.
type orphanKey struct {
	providerID, name string
	uid              types.UID
}

func keyOf(instance *v1.NodeClaim) orphanKey {
	return orphanKey{instance.Status.ProviderID, instance.Name, instance.UID}
}

// An orphan is in its state since a time that this process has observed. A restart begins the grace period again.
type orphan struct {
	state orphanState
	since time.Time
	// admitted is set once the orphan has counted against the limit. Retries do not, or they would starve other orphans.
	admitted bool
}

// collectOrphans reports the listed instances that have no NodeClaim, and terminates those that are due.
func (c *Collector) collectOrphans(ctx context.Context, listed []*v1.NodeClaim) error {
	unclaimed, err := c.unclaimed(ctx, c.Kube, listed)
	if err != nil {
		return err
	}
	earlier := c.orphans
	c.orphans = map[orphanKey]orphan{}
	var due []*v1.NodeClaim
	for _, instance := range unclaimed {
		last, seenBefore := earlier[keyOf(instance)]
		state, reason, failure := c.judge(ctx, instance, last.state, seenBefore)
		switch {
		case failure != nil:
			err = errors.Join(err, failure)
		case state != last.state:
			last = orphan{state: state, since: c.Clock.Now()}
			c.report(ctx, instance, eventOrphanFound, reason)
		case state == terminating || (state == idle && c.Clock.Since(last.since) >= c.OrphanGrace):
			due = append(due, instance)
		}
		c.orphans[keyOf(instance)] = last
	}
	err = errors.Join(err, c.terminateOrphans(ctx, due))
	counts := lo.CountValuesBy(lo.Values(c.orphans), func(o orphan) orphanState { return o.state })
	for _, state := range []orphanState{otherCluster, unmarked, pending, inUse, idle, terminating} {
		c.Metrics.InstancesOrphaned(string(state), counts[state])
	}
	return err
}

// unclaimed returns the instances that no NodeClaim records, and that no NodeClaim may still adopt.
func (c *Collector) unclaimed(ctx context.Context, reader client.Reader, instances []*v1.NodeClaim) ([]*v1.NodeClaim, error) {
	var list v1.NodeClaimList
	if err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing nodeclaims: %w", err)
	}
	claims := lo.ToSlicePtr(list.Items)
	recorded := lo.KeyBy(claims, func(claim *v1.NodeClaim) string { return claim.Status.ProviderID })
	delete(recorded, "")
	return lo.Reject(lo.UniqBy(instances, keyOf), func(instance *v1.NodeClaim, _ int) bool {
		return lo.HasKey(recorded, instance.Status.ProviderID) || lo.SomeBy(claims, func(claim *v1.NodeClaim) bool {
			// A NodeClaim that was restored from a backup has its name, a new UID, and perhaps no status.
			return c.Instances.Matches(claim, instance) || (claim.Name == instance.Name && claim.Status.ProviderID == "")
		})
	}), nil
}

// judge returns the state of an instance that has no NodeClaim, and the reason to report with it.
func (c *Collector) judge(ctx context.Context, instance *v1.NodeClaim, last orphanState, seenBefore bool) (orphanState, string, error) {
	ours, err := c.clusterID.Get(ctx)
	if err != nil {
		return last, "", err
	}
	switch mark := instance.Annotations[v1alpha1.ClusterIDAnnotation]; {
	case last == terminating:
		return terminating, "", nil
	// The last moments of an instance can outlast its NodeClaim. And without a UID, it may be that of a launch in progress.
	case !seenBefore && (!instance.DeletionTimestamp.IsZero() || instance.UID == ""):
		return unreported, "", nil
	case mark == "" || ours == "":
		return unmarked, "It is not known to be this cluster's, so it will not be terminated. Delete it at the provider if nothing needs it", nil
	case mark != ours:
		return otherCluster, "It was launched for cluster " + mark + ", and this is cluster " + ours + ", so it will not be terminated", nil
	case instance.Status.ProviderID == "":
		return pending, "Its launch has not finished. It will be terminated once it has a providerID, or you can delete it at the provider", nil
	}
	switch use, err := useOf(ctx, c.Kube, instance.Status.ProviderID); {
	case err != nil:
		return last, "", err
	case use != "":
		return inUse, "It will not be terminated while " + use, nil
	}
	return idle, fmt.Sprintf("It will be terminated once it has run no workload for %s", c.OrphanGrace), nil
}

// terminateOrphans first asks the API server, because the cache may lack a NodeClaim.
func (c *Collector) terminateOrphans(ctx context.Context, due []*v1.NodeClaim) error {
	if len(due) == 0 {
		return nil
	}
	confirmed, err := c.unclaimed(ctx, c.Live, due)
	for _, instance := range confirmed {
		if c.orphans[keyOf(instance)].admitted || c.terminations.TokensAt(c.Clock.Now()) >= 1 {
			err = errors.Join(err, c.terminateOrphan(ctx, instance))
		}
	}
	return err
}

// terminateOrphan terminates the instance and deletes its Node, if Get says the same about it as List, and the API
// server confirms that it is idle.
func (c *Collector) terminateOrphan(ctx context.Context, listed *v1.NodeClaim) error {
	id, key := listed.Status.ProviderID, keyOf(listed)
	ours, err := c.clusterID.Get(ctx)
	if err != nil {
		return err
	}
	current, err := c.Instances.Get(ctx, id)
	if current == nil || keyOf(current) != key || current.Annotations[v1alpha1.ClusterIDAnnotation] != ours {
		return err
	}
	begins := c.orphans[key].state != terminating
	if begins {
		if use, err := useOf(ctx, c.Live, id); use != "" || err != nil {
			return err
		}
	}
	current.DeletionTimestamp = cmp.Or(current.DeletionTimestamp, new(metav1.NewTime(c.Clock.Now())))
	if known := c.orphans[key]; !known.admitted {
		known.admitted = c.terminations.AllowN(c.Clock.Now(), 1)
		c.orphans[key] = known
	}
	if _, err := c.Instances.Delete(ctx, current); err != nil {
		return err
	}
	if begins {
		c.orphans[key] = orphan{state: terminating, since: c.Clock.Now(), admitted: true}
		c.report(ctx, listed, eventOrphanTerminated, fmt.Sprintf("It has run no workload for %s, and is being terminated", c.OrphanGrace))
	}
	nodes, err := index.Nodes(ctx, c.Kube, id)
	return errors.Join(append(lo.Map(nodes, func(node *corev1.Node, _ int) error {
		return client.IgnoreNotFound(c.Kube.Delete(ctx, node, client.Preconditions{UID: &node.UID}))
	}), err)...)
}

// report records an event on the NodeClaim that the instance once had.
func (c *Collector) report(ctx context.Context, instance *v1.NodeClaim, eventReason, fate string) {
	message := fmt.Sprintf("instance %s has no nodeclaim. %s", cmp.Or(instance.Status.ProviderID, instance.Name), fate)
	log.FromContext(ctx).Info(message, "NodeClaim", instance.Name)
	c.Recorder.Publish(event.Warning(instance.DeepCopy(), eventReason, message, message))
}
