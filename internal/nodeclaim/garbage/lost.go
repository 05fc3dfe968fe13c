package garbage

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/event"
	"github.com/slipway-sh/slipway/internal/nodeclaim/hold"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	confirmationWorkers = 10
	// maxLimitEvents keeps a fault of the provider from causing an event for every NodeClaim.
	maxLimitEvents = 10

	eventTooManyMissing = "TooManyInstancesMissing"
)

// deleteLostClaims deletes the registered NodeClaims whose instance has ended, unless there are too many.
func (c *Collector) deleteLostClaims(ctx context.Context) error {
	if !c.DeletesLostClaims {
		return nil
	}
	absent, err := c.Instances.Absences(ctx, instance.SweepInterval/2)
	if err != nil {
		return err
	}
	c.Metrics.DeletionsWithheld("InstanceMissing", lo.Ternary(absent.TooMany(), len(absent.Claims), 0))
	if absent.TooMany() {
		message := fmt.Sprintf("the provider's list lacks the instances of %d of %d registered nodeclaims. That is more likely a fault of the list, "+
			"so none of them is deleted. If the machines are really gone, delete their nodeclaims", len(absent.Claims), absent.Expected)
		for _, claim := range lo.Slice(absent.Claims, 0, maxLimitEvents) {
			c.Recorder.Publish(event.Warning(claim, eventTooManyMissing, message))
		}
		return errors.New(message)
	}
	failures := make([]error, len(absent.Claims))
	workqueue.ParallelizeUntil(ctx, confirmationWorkers, len(absent.Claims), func(i int) { failures[i] = c.deleteIfLost(ctx, absent.Claims[i]) })
	return errors.Join(failures...)
}

// deleteIfLost deletes a NodeClaim whose instance is not listed, if its Node and the provider's Get agree. A machine under
// maintenance may be switched off on purpose.
func (c *Collector) deleteIfLost(ctx context.Context, claim *v1.NodeClaim) error {
	id := claim.Status.ProviderID
	nodes, err := index.Nodes(ctx, c.Kube, id)
	if err != nil || lo.SomeBy(nodes, isReady) {
		return err
	}
	if absent, err := c.Instances.ConfirmAbsence(ctx, claim); !absent {
		return err
	}
	if held, err := hold.IsHeld(ctx, c.Kube, claim); held || err != nil {
		return err
	}
	if err := c.Kube.Delete(ctx, claim, client.Preconditions{UID: &claim.UID}); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("deleting nodeclaim %s, whose instance has ended: %w", claim.Name, err))
	}
	log.FromContext(ctx).Info("deleting nodeclaim", "NodeClaim", claim.Name, "reason", "garbage_collected", "provider-id", id)
	c.Recorder.Publish(event.Warning(claim, v1alpha1.ReasonInstanceLost, "instance "+id+" has ended, and its node is not Ready"))
	metrics.Disrupted(claim, "garbage_collected")
	return nil
}

// isReady ignores a Node that has not registered, because that may be the Node of the next user of the providerID.
func isReady(node *corev1.Node) bool {
	return node.Labels[v1.NodeRegisteredLabelKey] == "true" && nodestate.Ready(node)
}
