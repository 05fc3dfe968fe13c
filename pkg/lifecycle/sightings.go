package lifecycle

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
)

// maxSighted bounds the memory spent on Nodes that no claim will ever register.
const maxSighted = 1 << 14

// sightings remembers the taints seen on Nodes that have not registered. A quick
// daemon can remove its startup taint before Registration first writes to the
// Node, and may never look again, so that taint must not be put back.
type sightings struct {
	mu     sync.Mutex
	byNode *lru.Cache
}

// sightedNode includes the name because fake clients give objects no UID.
type sightedNode struct {
	name string
	uid  types.UID
}

func newSightings() *sightings {
	return &sightings{byNode: lru.New(maxSighted)}
}

// see takes in the Node's taints, and returns all that it has been seen with.
func (s *sightings) see(node *corev1.Node) []corev1.Taint {
	if metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := sightedNode{node.Name, node.UID}
	entry, _ := s.byNode.Get(key)
	seen, _ := entry.([]corev1.Taint)
	for _, t := range node.Spec.Taints {
		if !slices.ContainsFunc(seen, taint.Like(t)) {
			seen = append(slices.Clip(seen), t)
			s.byNode.Add(key, seen)
		}
	}
	return seen
}
