package drain

import (
	"context"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/nodestate"
)

// maxNodesRead is the most nodes whose pods one Outlook lists. Any further node is taken to be empty.
const maxNodesRead = 20

// A fleet guesses whether a pod would fit on another node. It checks node selectors, taints, volumes and requests. It takes
// each pod alone, and ignores rules between pods, so it errs towards yes.
type fleet struct {
	reader client.Reader
	nodes  []*corev1.Node
	pods   map[string][]*corev1.Pod
}

func newFleet(reader client.Reader, nodes []*corev1.Node) fleet {
	return fleet{reader: reader, nodes: nodes, pods: map[string][]*corev1.Pod{}}
}

// hasRoomFor is true if it cannot tell. It reads no node after the first that has room, since a rollout asks for each node of the cluster.
func (f fleet) hasRoomFor(ctx context.Context, pod *corev1.Pod) (bool, error) {
	volumeNodes, err := f.volumeAffinities(ctx, pod)
	if err != nil {
		return true, err
	}
	affinity, wanted := nodeaffinity.GetRequiredNodeAffinity(pod), resource.PodRequests(pod, resource.PodResourcesOptions{})
	for _, node := range f.nodes {
		selected, _ := affinity.Match(node)
		_, repelled := helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations,
			func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, true)
		reachesVolumes := lo.EveryBy(volumeNodes, func(terms *corev1.NodeSelector) bool {
			matches, _ := helpers.MatchNodeSelectorTerms(node, terms)
			return matches
		})
		if node.Name == pod.Spec.NodeName || nodestate.Unavailable(node) || !selected || repelled || !reachesVolumes || !hasFree(node, nil, wanted) {
			continue
		}
		if running, err := f.podsOn(ctx, node, wanted); err != nil || hasFree(node, running, wanted) {
			return true, err
		}
	}
	return false, nil
}

func (f fleet) podsOn(ctx context.Context, node *corev1.Node, wanted corev1.ResourceList) (pods []*corev1.Pod, err error) {
	pods, known := f.pods[node.Name]
	if !known && len(wanted) > 0 && len(f.pods) < maxNodesRead {
		pods, err = PodsOn(ctx, f.reader, node.Name)
		f.pods[node.Name] = pods
	}
	return pods, err
}

func hasFree(node *corev1.Node, running []*corev1.Pod, wanted corev1.ResourceList) bool {
	free := node.Status.Allocatable.DeepCopy()
	for _, pod := range running {
		for name, used := range lo.Ternary(nodestate.PodFinished(pod), nil, resource.PodRequests(pod, resource.PodResourcesOptions{})) {
			if left, offered := free[name]; offered {
				left.Sub(used)
				free[name] = left
			}
		}
	}
	return lo.EveryBy(lo.Keys(wanted), func(name corev1.ResourceName) bool {
		left := free[name]
		return left.Cmp(wanted[name]) >= 0
	})
}

// volumeAffinities returns the nodes that can reach each volume that the pod's replacement would use again.
func (f fleet) volumeAffinities(ctx context.Context, pod *corev1.Pod) ([]*corev1.NodeSelector, error) {
	volumes, err := boundVolumes(ctx, f.reader, pod)
	return lo.Compact(lo.Map(volumes, func(v *corev1.PersistentVolume, _ int) *corev1.NodeSelector {
		return lo.FromPtr(v.Spec.NodeAffinity).Required
	})), err
}
