package clusterapi

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/nodeclaim/hold"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// exemptIfHeld exempts the Machine from health checks while maintenance holds its Node. A health check may have a remediator
// of its own, which does not ask Slipway. The annotation's value tells ours from a person's, which stays.
func (m monitor) exemptIfHeld(ctx context.Context, c claimedMachine) error {
	const ours = v1alpha1.MaintenanceAnnotation
	nodes, err := index.Nodes(ctx, m.kube, c.claim.Status.ProviderID)
	if err != nil || c.cluster.isPaused() {
		return err
	}
	value, exempt := c.machine.Annotations[skipRemediationAnnotation]
	switch held := lo.SomeBy(nodes, nodestate.Held); {
	case held && !exempt:
		err = m.management.annotate(ctx, c.machine, map[string]string{skipRemediationAnnotation: ours})
	case !held && value == ours:
		// The hold outlasts a Node that is deleted while its machine is off.
		if held, err := hold.IsHeld(ctx, m.kube, c.claim); held || err != nil {
			return err
		}
		edited := *c.machine
		edited.Annotations = lo.OmitByKeys(c.machine.Annotations, []string{skipRemediationAnnotation})
		err = m.management.do(ctx, func(ctx context.Context, kube client.Client) error {
			return kube.Patch(ctx, edited.object(), client.MergeFrom(c.machine.object()))
		})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("setting whether health checks skip %s: %w", c.machine, err)
	}
	return nil
}
