package app

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
)

// sharedPodsClient gives Karpenter's disruption controller pods that share most of their memory with the cache. That controller
// holds every pod of the cluster at once, several times in each round.
type sharedPodsClient struct {
	client.Client
}

func (c sharedPodsClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	pods, listsPods := list.(*corev1.PodList)
	if !listsPods || injection.GetControllerName(ctx) != new(disruption.Controller).Name() {
		return c.Client.List(ctx, list, options...)
	}
	err := c.Client.List(ctx, pods, append(slices.Clip(options), client.UnsafeDisableDeepCopy)...)
	for i := range pods.Items {
		copySchedulingRules(&pods.Items[i].Spec)
	}
	return err
}

// copySchedulingRules copies all of a pod's spec but its containers and volumes. A simulation of scheduling sorts and
// extends the rules in place.
func copySchedulingRules(spec *corev1.PodSpec) {
	rules := *spec
	rules.InitContainers, rules.Containers, rules.Volumes = nil, nil, nil
	copied := rules.DeepCopy()
	copied.InitContainers, copied.Containers, copied.Volumes = spec.InitContainers, spec.Containers, spec.Volumes
	*spec = *copied
}
