// Package taint is the one place where Slipway edits a Node's taints.
//
// The taints are a single list, and the kubelet, the node lifecycle controller and every vendor's daemon each
// replace the whole list. A write without a resourceVersion precondition would therefore restore a taint that
// another writer has just removed.
package taint

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
)

// maxAttempts limits how often Edit tries to patch a Node that keeps changing.
const maxAttempts = 5

// Matcher selects taints.
type Matcher func(corev1.Taint) bool

// WithKey matches every taint with the key, whatever its effect.
func WithKey(key string) Matcher {
	return func(t corev1.Taint) bool { return t.Key == key }
}

// Like matches taints with the same key and effect as want. Those two fields identify a taint on a Node.
func Like(want corev1.Taint) Matcher {
	return func(t corev1.Taint) bool { return t.MatchTaint(&want) }
}

// Has reports whether the Node has a matching taint.
func Has(node *corev1.Node, match Matcher) bool {
	return slices.ContainsFunc(node.Spec.Taints, match)
}

// Add appends each of the taints that the Node does not have yet. It changes only the object in memory.
func Add(node *corev1.Node, taints ...corev1.Taint) {
	for _, t := range taints {
		if !Has(node, Like(t)) {
			node.Spec.Taints = append(node.Spec.Taints, t)
		}
	}
}

// Remove removes every matching taint from the Node. It changes only the object in memory.
func Remove(node *corev1.Node, match Matcher) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, match)
}

// Editor saves changes to Nodes.
type Editor struct {
	Writer client.Writer
	// Reader is used to get the Node again after a conflict. It may be a cache.
	Reader client.Reader
	// Ledger records each write.
	Ledger *guarded.Ledger
}

// Edit calls change on a copy of the Node, and saves all that change has set, taints or other fields, in one patch with
// optimistic locking. After a conflict it gets the Node again and calls change again, so change must decide from the
// Node that it is given. Edit returns the resulting Node, and whether it wrote anything.
//
// Edit never waits. If Reader has no newer copy, or the name now belongs to another Node, Edit returns the conflict so
// that the caller can requeue.
func (e Editor) Edit(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) (*corev1.Node, bool, error) {
	for attempt := 1; ; attempt++ {
		edited := node.DeepCopy()
		change(edited)
		if equality.Semantic.DeepEqual(node, edited) {
			return node, false, nil
		}
		err := guarded.Patch(ctx, e.Writer, node, edited)
		if err == nil {
			e.Ledger.Wrote(edited)
			return edited, true, nil
		}
		err = fmt.Errorf("updating node %s: %w", node.Name, err)
		if !apierrors.IsConflict(err) || attempt == maxAttempts || e.Reader == nil {
			return nil, false, err
		}
		newer := &corev1.Node{}
		if readErr := e.Reader.Get(ctx, client.ObjectKeyFromObject(node), newer); readErr != nil {
			return nil, false, fmt.Errorf("reading node %s after a conflict: %w", node.Name, readErr)
		}
		if newer.UID != node.UID || newer.ResourceVersion == node.ResourceVersion || e.Ledger.Stale(newer) {
			return nil, false, err
		}
		node = newer
	}
}

// EditOnce is like Edit, but returns a conflict without retrying. Use it for a change that is valid only for the
// given version of the Node.
func (e Editor) EditOnce(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	e.Reader = nil
	_, _, err := e.Edit(ctx, node, change)
	return err
}
