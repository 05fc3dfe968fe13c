package repair

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file keeps a Node's history in step with its requests. A request is created before its attempt is opened, and deleted after
// that is closed. So an attempt that is open without its request was ended by a person, whichever process has died when.

// editHistory writes only to this version of the Node. The rest of the pass sees the result.
func (p *pass) editHistory(ctx context.Context, node *corev1.Node, edit func(*progress.Repairs)) (*corev1.Node, error) {
	edited, history := node.DeepCopy(), progress.RepairsOf(node)
	edit(&history)
	history.Store(edited)
	if err := guarded.Patch(ctx, p.Client, node, edited); err != nil {
		return nil, fmt.Errorf("recording the repair of node %s: %w", node.Name, err)
	}
	p.nodes[node.Name] = edited
	return edited, nil
}

func openAttempt(history *progress.Repairs, attempt progress.Attempt) {
	history.Serial, history.Attempts = attempt.Serial, append(history.Attempts, attempt)
}

// closeRunning forgets the attempt if the outcome is empty.
func (p *pass) closeRunning(history *progress.Repairs, outcome progress.Outcome, message string) {
	attempt := history.Running()
	if attempt.Outcome, attempt.End, attempt.Message = outcome, metav1.NewTime(p.now), message; outcome == "" {
		history.Attempts = history.Attempts[:len(history.Attempts)-1]
	}
	history.Dismissed = outcome == progress.Dismissed
}

// tidyHistory notes that a person has deleted a request, and later that the Node has been well since.
func (p *pass) tidyHistory(ctx context.Context, node *corev1.Node) error {
	history := progress.RepairsOf(node)
	attempt := history.Running()
	if history.Dismissed && p.isWell(node) {
		_, err := p.editHistory(ctx, node, func(history *progress.Repairs) { history.Dismissed = false })
		return err
	}
	if attempt == nil || slices.ContainsFunc(p.requestsOf[node.Name], func(request *v1alpha1.NodeMaintenance) bool { return request.Name == attempt.Request }) {
		return nil
	}
	if err := p.live().Get(ctx, client.ObjectKey{Name: attempt.Request}, &v1alpha1.NodeMaintenance{}); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := p.editHistory(ctx, node, func(history *progress.Repairs) { p.closeRunning(history, progress.Dismissed, dismissedMessage) })
	if err == nil {
		p.meters.countEnded(*attempt, progress.Dismissed)
	}
	return err
}

const dismissedMessage = "someone has deleted its nodemaintenance"

func (p *pass) isWell(node *corev1.Node) bool {
	return !slices.ContainsFunc(p.policies, func(w *policyState) bool { return w.unhealthy[node.Name] != nil && !w.Spec.DryRun })
}
