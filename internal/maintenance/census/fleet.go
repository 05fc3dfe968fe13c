package census

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A group is the set of Nodes with the same value for a label, or that a policy selects. The zero group is all Nodes.
type group struct {
	key, value  string
	byPolicy    bool
	policyIndex int
}

// A grouping has the label keys and the policies that have a limit.
type grouping struct {
	keys     []string
	limiting []*policy.Policy
}

func (g grouping) groups(node *corev1.Node) []group {
	groups := []group{{}}
	for _, key := range g.keys {
		if value, has := node.Labels[key]; has {
			groups = append(groups, group{key: key, value: value})
		}
	}
	for i, p := range g.limiting {
		if kube.SelectorMatches(p.Spec.NodeSelector, node.Labels) {
			groups = append(groups, group{byPolicy: true, policyIndex: i})
		}
	}
	return groups
}

func (g grouping) hasSameGroups(other grouping) bool {
	return slices.Equal(g.keys, other.keys) &&
		slices.EqualFunc(g.limiting, other.limiting, func(a, b *policy.Policy) bool { return reflect.DeepEqual(a.Spec.NodeSelector, b.Spec.NodeSelector) })
}

// A Fleet has the cluster's Nodes, and keeps the size of each group up to date as they change. So a Census reads only the Nodes
// that are unavailable, in the control plane, or named by a request. It is safe for concurrent use.
type Fleet struct {
	mu sync.Mutex
	// nodes has all Nodes by name, and notable those that are unavailable or in the control plane.
	nodes, notable map[string]*corev1.Node
	// sizes is for the grouping of the last Census.
	sizes    map[group]int
	grouping grouping
}

// NewFleet returns a Fleet with these Nodes. It never changes a Node.
func NewFleet(nodes []*corev1.Node) *Fleet {
	f := &Fleet{nodes: make(map[string]*corev1.Node, len(nodes)), notable: map[string]*corev1.Node{}, sizes: map[group]int{}}
	for _, node := range nodes {
		f.set(node.Name, node)
	}
	return f
}

// Set records the Node's current state. node is nil if it has been deleted.
func (f *Fleet) Set(name string, node *corev1.Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.set(name, node)
}

func (f *Fleet) set(name string, node *corev1.Node) {
	if was := f.nodes[name]; was != nil {
		f.resize(was, -1)
		delete(f.nodes, name)
		delete(f.notable, name)
	}
	if node == nil {
		return
	}
	f.resize(node, 1)
	if f.nodes[name] = node; nodestate.Unavailable(node) || nodestate.ControlPlane(node) {
		f.notable[name] = node
	}
}

func (f *Fleet) resize(node *corev1.Node, by int) {
	for _, g := range f.grouping.groups(node) {
		if f.sizes[g] += by; f.sizes[g] == 0 {
			delete(f.sizes, g)
		}
	}
}

func (f *Fleet) regroup(by grouping) {
	if by.hasSameGroups(f.grouping) {
		return
	}
	f.grouping, f.sizes = by, map[group]int{}
	for _, node := range f.nodes {
		f.resize(node, 1)
	}
}

// Census counts the Nodes. Those of admitted requests are unavailable, whatever their state. newer has Nodes by name that
// the caller has read itself, or nil for one that is gone. They count in place of the Fleet's, in this Census alone.
func (f *Fleet) Census(limits Limits, policies []*policy.Policy, requests []*v1alpha1.NodeMaintenance, newer map[string]*corev1.Node) *Census {
	c := &Census{Limits: limits, taken: map[string]bool{}, requested: map[string]*corev1.Node{}, grouping: grouping{
		keys:     slices.Sorted(maps.Keys(limits.PerLabel)),
		limiting: lo.Filter(policies, func(p *policy.Policy, _ int) bool { return p.Spec.MaxUnavailable != nil }),
	}}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.regroup(c.grouping)
	for name, node := range newer {
		defer f.set(name, f.nodes[name])
		f.set(name, node)
	}
	c.tallies = lo.MapValues(f.sizes, func(size int, _ group) *tally { return &tally{nodes: size} })
	counted := maps.Clone(f.notable)
	for _, request := range requests {
		name := request.Spec.NodeName
		if c.requested[name] = f.nodes[name]; !progress.Holds(request) {
			continue
		}
		if c.taken[name] = true; f.nodes[name] != nil {
			counted[name] = f.nodes[name]
		} else if progress.IsBeingReplaced(request) {
			counted[name] = c.addReplacedNode(request)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counted)) {
		c.count(counted[name])
	}
	return c
}

// addReplacedNode returns a stand-in for the Node that an admitted request has deleted, so that the request keeps its place.
func (c *Census) addReplacedNode(request *v1alpha1.NodeMaintenance) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: request.Spec.NodeName, Labels: request.Status.Replacement.NodeLabels}}
	for _, g := range c.groups(node) {
		c.tally(g).nodes++
	}
	return node
}
