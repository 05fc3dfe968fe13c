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

// maxSeenNodes bounds the memory that is spent on Nodes which no NodeClaim will ever register.
const maxSeenNodes = 1 << 14

// seenTaints remembers the taints that were seen on Nodes that have not registered. A quick daemon can remove its startup
// taint before Registration first writes to the Node, and may never look again. So that taint must not be put back.
type seenTaints struct {
	mu     sync.Mutex
	byNode *lru.Cache
}

// nodeIdentity includes the name and the providerID because fake clients give objects no UID.
type nodeIdentity struct {
	name, providerID string
	uid              types.UID
}

func newSeenTaints() *seenTaints {
	return &seenTaints{byNode: lru.New(maxSeenNodes)}
}

// observe records the Node's taints, and returns all taints that the Node has been seen with.
func (s *seenTaints) observe(node *corev1.Node) []corev1.Taint {
	if metav1.HasLabel(node.ObjectMeta, v1.NodeRegisteredLabelKey) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := nodeIdentity{name: node.Name, uid: node.UID}
	// A real Node may get its providerID after its taints were seen.
	if node.UID == "" {
		key.providerID = node.Spec.ProviderID
	}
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
