package lifecycle

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
)

func draEnabled(ctx context.Context) bool {
	return !options.FromContext(ctx).IgnoreDRARequests
}

// checkDRADrivers waits for each driver that the scheduler counted on to publish
// the Node's devices.
func (i *Initialization) checkDRADrivers(ctx context.Context, node *corev1.Node, claim *v1.NodeClaim) ([]Blocker, error) {
	if len(blocker.RequestedDrivers(claim)) == 0 || !draEnabled(ctx) {
		return nil, nil
	}
	var all resourcev1.ResourceSliceList
	if err := i.kube.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing resourceslices: %w", err)
	}
	return public(blocker.Drivers(node, claim, all.Items)), nil
}
