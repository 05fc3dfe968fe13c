package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/text"
)

// pageSize is the page size for lists, so that searching a large cluster does not load all objects at once.
const pageSize = 500

// Target is a name to look up. Node and Claim say whether it may be the name of a Node, of a NodeClaim, or of either.
type Target struct {
	Name        string
	Node, Claim bool
}

// ParseTarget parses NAME, node/NAME or nodeclaim/NAME. It accepts the same spellings of the kinds as kubectl.
func ParseTarget(arg string) (Target, error) {
	kind, name, typed := strings.Cut(arg, "/")
	target := Target{Name: name}
	switch strings.ToLower(kind) {
	case "node", "nodes", "no":
		target.Node = true
	case "nodeclaim", "nodeclaims", "nodeclaim." + apis.Group, "nodeclaims." + apis.Group:
		target.Claim = true
	}
	if !typed {
		target = Target{Name: arg, Node: true, Claim: true}
	}
	if !target.Node && !target.Claim || target.Name == "" || strings.Contains(name, "/") {
		return target, fmt.Errorf("%q is not NAME, node/NAME or nodeclaim/NAME", arg)
	}
	return target, nil
}

func (t Target) kinds() string {
	return strings.Join(lo.Compact([]string{lo.Ternary(t.Node, "node", ""), lo.Ternary(t.Claim, "nodeclaim", "")}), " or ")
}

// Find gets the target, and its counterpart: a Node's NodeClaim, or a NodeClaim's Node. Given the name of a
// Node, it does not list Nodes.
func (r *Reader) Find(ctx context.Context, target Target) (*Facts, error) {
	f, key := &Facts{Now: r.Now}, client.ObjectKey{Name: target.Name}
	if target.Node {
		node := &corev1.Node{}
		err := r.Cluster.Get(ctx, key, node)
		if err == nil {
			f.Node, f.Claim = node, r.claimOf(ctx, node)
			return f, nil
		}
		if r.Saw("nodes", err); Reach(err) != nil {
			return nil, Reach(err)
		}
	}
	if target.Claim {
		claim := &v1.NodeClaim{}
		err := r.Cluster.Get(ctx, key, claim)
		if err == nil {
			f.Claim = claim
			r.findNodes(ctx, f)
			return f, nil
		}
		if meta.IsNoMatchError(err) && !target.Node {
			return nil, errors.New("this cluster has no nodeclaims, since Karpenter's CRDs are not installed; name a node")
		}
		if r.Saw("nodeclaims", err); Reach(err) != nil {
			return nil, Reach(err)
		}
	}
	return nil, r.notFound(ctx, target)
}

// FindNode is like Find, but gets only the Node and does not look for its NodeClaim.
func (r *Reader) FindNode(ctx context.Context, name string) (*Facts, error) {
	f := &Facts{Now: r.Now, Node: &corev1.Node{}}
	err := r.Cluster.Get(ctx, client.ObjectKey{Name: name}, f.Node)
	if Absent(err) {
		return nil, r.notFound(ctx, Target{Name: name, Node: true})
	}
	return f, err
}

func (r *Reader) claimOf(ctx context.Context, node *corev1.Node) *v1.NodeClaim {
	if owner, owned := lo.Find(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "NodeClaim" }); owned {
		claim := &v1.NodeClaim{}
		err := r.Cluster.Get(ctx, client.ObjectKey{Name: owner.Name}, claim)
		if r.Saw("nodeclaims", err); err != nil {
			return nil
		}
		return claim
	}
	// A Node has no owner reference until it is registered, so search the NodeClaims for its providerID.
	for claims := (v1.NodeClaimList{}); node.Spec.ProviderID != ""; {
		next := claims.Continue
		claims = v1.NodeClaimList{}
		r.Saw("nodeclaims", r.Cluster.List(ctx, &claims, client.Limit(pageSize), client.Continue(next)))
		if at := slices.IndexFunc(claims.Items, func(c v1.NodeClaim) bool { return c.Status.ProviderID == node.Spec.ProviderID }); at >= 0 {
			return &claims.Items[at]
		}
		if claims.Continue == "" {
			break
		}
	}
	return nil
}

func (r *Reader) findNodes(ctx context.Context, f *Facts) {
	id := f.Claim.Status.ProviderID
	if id == "" {
		f.sawNodes = true
		return
	}
	if node := (&corev1.Node{}); f.Claim.Status.NodeName != "" && f.condition(v1.ConditionTypeInitialized).Reason != blocker.NodeNotFound {
		if r.Cluster.Get(ctx, client.ObjectKey{Name: f.Claim.Status.NodeName}, node) == nil && node.Spec.ProviderID == id {
			f.Node = node
			return
		}
	}
	var found []*corev1.Node
	for next, more := "", true; more; more = next != "" {
		var nodes corev1.NodeList
		f.sawNodes = r.Saw("nodes", r.Cluster.List(ctx, &nodes, client.Limit(pageSize), client.Continue(next)))
		found = append(found, lo.Filter(lo.ToSlicePtr(nodes.Items), func(n *corev1.Node, _ int) bool { return n.Spec.ProviderID == id })...)
		next = nodes.Continue
	}
	f.setNodes(found)
}

// setNodes records the Nodes that have the NodeClaim's providerID. If there are several, f.Node is the Node that the
// NodeClaim's status.nodeName names.
func (f *Facts) setNodes(nodes []*corev1.Node) {
	if len(nodes) == 1 {
		f.Node = nodes[0]
		return
	}
	f.Twins = nodes
	f.Node, _ = lo.Find(nodes, func(n *corev1.Node) bool { return n.Name == f.Claim.Status.NodeName })
}

// Names returns the sorted names of all objects of the target's kinds. It lists only their metadata.
func Names(ctx context.Context, cluster client.Reader, target Target) (names []string) {
	for kind, wanted := range map[schema.GroupVersionKind]bool{
		{Version: "v1", Kind: "NodeList"}: target.Node, {Group: apis.Group, Version: "v1", Kind: "NodeClaimList"}: target.Claim,
	} {
		var list metav1.PartialObjectMetadataList
		if list.SetGroupVersionKind(kind); wanted && cluster.List(ctx, &list) == nil {
			names = append(names, lo.Map(list.Items, func(o metav1.PartialObjectMetadata, _ int) string { return o.Name })...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Reader) notFound(ctx context.Context, target Target) error {
	message := fmt.Sprintf("there is no %s %q", target.kinds(), target.Name)
	if len(r.Unchecked) > 0 {
		message = fmt.Sprintf("found no %s %q, and could not check %s: %s", target.kinds(), target.Name, r.Unchecked[0].What, r.Unchecked[0].Why)
	}
	// Look for a warning event. A NodeClaim that fails for lack of capacity is deleted at
	// once, and leaves nothing else.
	var events corev1.EventList
	_ = r.Cluster.List(ctx, &events, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.name": target.Name, "type": corev1.EventTypeWarning})
	if ours := lo.Filter(events.Items, func(e corev1.Event, _ int) bool {
		return target.Node && e.InvolvedObject.Kind == "Node" || target.Claim && e.InvolvedObject.Kind == "NodeClaim"
	}); len(ours) > 0 {
		last := lo.MaxBy(ours, func(a, b corev1.Event) bool { return b.LastTimestamp.Before(&a.LastTimestamp) })
		return fmt.Errorf("%s; its last warning was %s: %s", message, last.Reason, last.Message)
	}
	if near := text.Nearest(target.Name, Names(ctx, r.Cluster, Target{Node: true, Claim: target.Claim})); len(near) > 0 && near[0] != target.Name {
		return fmt.Errorf("%s; did you mean %s?", message, strings.Join(near, " or "))
	}
	return errors.New(message)
}
