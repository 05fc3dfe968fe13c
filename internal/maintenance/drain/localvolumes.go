package drain

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const volumesPerPage = 500

// WithLocalVolumes returns a blocker for each pod that uses a PersistentVolume whose data would go with the Node's machine.
func WithLocalVolumes(ctx context.Context, reader client.Reader, node *corev1.Node, pods []*corev1.Pod) (found []v1alpha1.BlockingPod, _ error) {
	for _, pod := range lo.Reject(pods, func(pod *corev1.Pod, _ int) bool { return nodestate.PodFinished(pod) }) {
		volumes, err := boundVolumes(ctx, reader, pod)
		if err != nil {
			return nil, err
		}
		if volume, has := lo.Find(volumes, func(v *corev1.PersistentVolume) bool { return isLocalTo(v, node) }); has {
			found = append(found, *blocker(pod, v1alpha1.ReasonLocalVolume,
				"the data of its persistentvolume "+volume.Name+" is on this machine", "move the data, and delete the pod and its claim"))
		}
	}
	return found, nil
}

// LocalVolumeOn returns the name of a claimed PersistentVolume that only this Node can use, whether or not a pod uses it now, or "".
func LocalVolumeOn(ctx context.Context, reader client.Reader, node *corev1.Node) (string, error) {
	for next, more := "", true; more; more = next != "" {
		var list corev1.PersistentVolumeList
		if err := reader.List(ctx, &list, client.Limit(volumesPerPage), client.Continue(next)); err != nil {
			return "", fmt.Errorf("listing persistentvolumes: %w", err)
		}
		if volume, has := lo.Find(list.Items, func(v corev1.PersistentVolume) bool { return v.Spec.ClaimRef != nil && isPinnedTo(&v, node) }); has {
			return volume.Name, nil
		}
		next = list.Continue
	}
	return "", nil
}

// isLocalTo is for the volume of a pod on the Node.
func isLocalTo(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	return volume.Spec.Local != nil || volume.Spec.HostPath != nil || isPinnedTo(volume, node)
}

// isPinnedTo reports whether the volume's node affinity names the node, as that of a CSI driver for local disks does.
func isPinnedTo(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	names := lo.Compact([]string{node.Name, node.Labels[corev1.LabelHostname]})
	terms := lo.FromPtr(lo.FromPtr(volume.Spec.NodeAffinity).Required).NodeSelectorTerms
	return len(terms) > 0 && lo.EveryBy(terms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && lo.Every(names, r.Values)
		})
	})
}

// boundVolumes returns the PersistentVolumes that the pod's replacement would use again.
func boundVolumes(ctx context.Context, reader client.Reader, pod *corev1.Pod) (all []*corev1.PersistentVolume, _ error) {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := readClaim(ctx, reader, pod, v.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return nil, err
		}
		volume := &corev1.PersistentVolume{}
		if name := claim.Spec.VolumeName; name != "" {
			if err := reader.Get(ctx, client.ObjectKey{Name: name}, volume); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("reading persistentvolume %s: %w", name, err)
			}
		}
		all = append(all, volume)
	}
	return all, nil
}
