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
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/internal/text"
)

// pageSize is the page size for lists, so that searching a large cluster does not load all objects at once.
const pageSize = 500

// Find gets the target, and its counterpart: a Node's NodeClaim, or a NodeClaim's Node. Given the name of a
// Node, it does not list Nodes.
func (r *Reader) Find(ctx context.Context, target Target) (*Facts, error) {
	f, err := r.find(ctx, target)
	if f == nil && err == nil {
		err = r.notFound(ctx, target)
	}
	return f, err
}

// find returns nil if it did not find the target.
func (r *Reader) find(ctx context.Context, target Target) (*Facts, error) {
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
			return nil, errNoKarpenter("nodeclaims")
		}
		if r.Saw("nodeclaims", err); Reach(err) != nil {
			return nil, Reach(err)
		}
	}
	return nil, nil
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
	if owner, owned := nodestate.OwningClaim(node); owned {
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

// NotFoundError says that the target does not exist.
type NotFoundError struct{ error }

func errNoKarpenter(resource string) error {
	return fmt.Errorf("this cluster has no %s, since Karpenter's CRDs are not installed; name a node", resource)
}

func (r *Reader) notFound(ctx context.Context, target Target) error {
	near := lo.Without(text.Nearest(target.Name, Names(ctx, r.Cluster, Target{Node: true, Claim: target.Claim})), target.Name)
	if len(r.Unchecked) > 0 {
		return missing(fmt.Sprintf("found no %s %q, and could not check %s: %s", target.kinds(), target.Name, r.Unchecked[0].What, r.Unchecked[0].Why), near)
	}
	return NotFoundError{missing(fmt.Sprintf("there is no %s %q", target.kinds(), target.Name), near)}
}

func missing(message string, near []string) error {
	return errors.New(message + lo.Ternary(len(near) > 0, "; did you mean "+strings.Join(near, " or ")+"?", ""))
}
