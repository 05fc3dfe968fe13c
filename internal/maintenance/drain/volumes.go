package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/nodestate"
)

// attachmentsPerPage limits each list. The API server cannot select VolumeAttachments by their node.
const attachmentsPerPage = 500

// A Volume is attached to a node.
type Volume struct {
	// Name is that of the PersistentVolume, or of the VolumeAttachment if the volume is inline in a pod.
	Name   string
	inline bool
	// DetachError is what the driver has last answered, if it has failed.
	DetachError string
}

// Attachments reads the cluster's VolumeAttachments. The zero value reads them for each question.
type Attachments struct {
	// MaxAge is how long one list answers for all nodes.
	MaxAge time.Duration

	mu     sync.Mutex
	listed time.Time
	byNode map[string][]Volume
}

// Unused returns the volumes that are attached to the node although none of its pods uses them, sorted by name.
func (a *Attachments) Unused(ctx context.Context, reader client.Reader, node string, pods []*corev1.Pod) ([]Volume, error) {
	attached, err := a.attachedTo(ctx, reader, node)
	if len(attached) == 0 {
		return nil, err
	}
	used, running := sets.New[string](), slices.DeleteFunc(slices.Clone(pods), nodestate.PodFinished)
	for _, pod := range running {
		for _, name := range claimNames(pod) {
			claim, err := readClaim(ctx, reader, pod, name)
			if err != nil {
				return nil, err
			}
			used.Insert(claim.Spec.VolumeName)
		}
	}
	usesInline := slices.ContainsFunc(running, hasInlineDisk)
	slices.SortFunc(attached, func(a, b Volume) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(attached, func(v Volume) bool { return used.Has(v.Name) || v.inline && usesInline }), nil
}

func (a *Attachments) attachedTo(ctx context.Context, reader client.Reader, node string) ([]Volume, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.listed) < a.MaxAge {
		return slices.Clone(a.byNode[node]), nil
	}
	byNode := map[string][]Volume{}
	for next, more := "", true; more; more = next != "" {
		var list storagev1.VolumeAttachmentList
		if err := reader.List(ctx, &list, client.Limit(attachmentsPerPage), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing volumeattachments: %w", err)
		}
		for _, item := range list.Items {
			name := item.Spec.Source.PersistentVolumeName
			byNode[item.Spec.NodeName] = append(byNode[item.Spec.NodeName],
				Volume{Name: lo.FromPtrOr(name, item.Name), inline: name == nil, DetachError: shorten(lo.FromPtr(item.Status.DetachError).Message)})
		}
		next = list.Continue
	}
	a.listed, a.byNode = time.Now(), byNode
	return slices.Clone(byNode[node]), nil
}

// hasInlineDisk reports whether the pod names a cloud's disk itself, which a CSI driver then attaches.
func hasInlineDisk(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil
	})
}

func claimNames(pod *corev1.Pod) []string {
	return lo.FilterMap(pod.Spec.Volumes, func(v corev1.Volume, _ int) (string, bool) {
		if v.Ephemeral != nil {
			return ephemeral.VolumeClaimName(pod, &v), true
		}
		return lo.FromPtr(v.PersistentVolumeClaim).ClaimName, v.PersistentVolumeClaim != nil
	})
}

// readClaim returns an empty claim if there is none.
func readClaim(ctx context.Context, reader client.Reader, pod *corev1.Pod, name string) (*corev1.PersistentVolumeClaim, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, claim); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading persistentvolumeclaim %s/%s: %w", pod.Namespace, name, err)
	}
	return claim, nil
}
