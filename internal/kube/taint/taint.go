// Package taint is the one place where Slipway edits a Node's taints.
//
// The taints are a single list that the kubelet, the node lifecycle controller
// and every vendor's daemon all replace whole, so an unguarded write restores
// whatever another writer has just removed.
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

// maxAttempts bounds the work of one Edit on a Node that keeps changing.
const maxAttempts = 5

// Matcher selects taints.
type Matcher func(corev1.Taint) bool

// WithKey matches every taint with the key, whatever its effect.
func WithKey(key string) Matcher {
	return func(t corev1.Taint) bool { return t.Key == key }
}

// Like matches on key and effect, which is a taint's identity on a Node.
func Like(want corev1.Taint) Matcher {
	return func(t corev1.Taint) bool { return t.MatchTaint(&want) }
}

// Has reports whether the Node has a matching taint.
func Has(node *corev1.Node, match Matcher) bool {
	return slices.ContainsFunc(node.Spec.Taints, match)
}

// Add appends, in memory, those taints that the Node lacks.
func Add(node *corev1.Node, taints ...corev1.Taint) {
	for _, t := range taints {
		if !Has(node, Like(t)) {
			node.Spec.Taints = append(node.Spec.Taints, t)
		}
	}
}

// Remove drops, in memory, every matching taint.
func Remove(node *corev1.Node, match Matcher) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, match)
}

// Editor saves changes to Nodes.
type Editor struct {
	Writer client.Writer
	// Reader supplies a newer Node after a conflict. It may be a cache.
	Reader client.Reader
	// Ledger records each write.
	Ledger *guarded.Ledger
}

// Edit applies change to a copy of the Node and saves it, with whatever else
// change sets, in one guarded write. After a conflict it reads the Node again
// and calls change anew, so change must decide from the Node that it is given.
// It returns the Node as it now stands, and whether it wrote.
//
// Edit never waits. When Reader has nothing newer, or the name now belongs to
// another Node, it returns the conflict for the caller to requeue.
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

// EditOnce is Edit for a change that was decided on this very version of the Node. It returns a conflict at once.
func (e Editor) EditOnce(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	e.Reader = nil
	_, _, err := e.Edit(ctx, node, change)
	return err
}
