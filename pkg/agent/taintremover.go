package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// pollInterval is how often the socket is probed while the Node has the taint. A probe makes no request to the API
// server.
const pollInterval = 100 * time.Millisecond

const noSuchNode = "waiting for the node, which does not exist; the name must be the one that the kubelet registers with"

// TaintRemover removes a taint from one Node when a Unix socket accepts a connection. If the taint comes back, it is
// removed again in the same way. A TaintRemover never adds the taint. It needs permission to get, list, watch and
// patch Nodes.
//
// A TaintRemover must not be copied after first use.
type TaintRemover struct {
	// Client is used to patch the Node, and also to read it unless SetupWithManager has been called. It is required.
	Client client.Client
	// NodeName is the name of the Node that this process runs on. It is required.
	NodeName string
	// SocketPath is the path of the daemon's Unix socket. It is required.
	SocketPath string
	// Log is the logger. It defaults to slog.Default().
	Log *slog.Logger
	// TaintKey is the key of the taint to remove, whatever its value and effect. It defaults to
	// [v1alpha1.AgentNotReadyTaintKey].
	TaintKey string

	// watched and live are set by SetupWithManager.
	watched *nodeWatch
	live    client.Reader
	// yields reports whether a Gatekeeper controls the taint key, in which case the remover leaves the taint alone.
	yields func(*corev1.Node, string) bool

	ledger guarded.Ledger
	// awaited is the last probe failure that was logged, so that the same failure is logged only once.
	awaited atomic.Pointer[string]
}

// NeedLeaderElection returns false: every node runs its own remover.
func (r *TaintRemover) NeedLeaderElection() bool {
	return false
}

// Reconcile removes the taint if the socket accepts a connection, and otherwise requeues. It ignores requests for
// other Nodes. Any error that it returns can be retried.
func (r *TaintRemover) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if req.Name != r.NodeName {
		return reconcile.Result{}, nil
	}
	again := reconcile.Result{RequeueAfter: pollInterval}
	ours := taint.WithKey(r.key())

	node, err := r.node(ctx)
	switch {
	case apierrors.IsNotFound(err):
		r.log().WarnContext(ctx, noSuchNode)
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("reading node %s: %w", r.NodeName, err)
	case r.ledger.Stale(node):
		return again, nil
	case !taint.Has(node, ours):
		r.awaited.Store(nil)
		return reconcile.Result{}, nil
	case r.yields != nil && r.yields(node, r.key()):
		return again, nil
	}
	if err := probeSocket(ctx, r.SocketPath); err != nil {
		r.logWait(ctx, err.Error())
		return again, nil
	}

	editor := taint.Editor{Writer: r.Client, Reader: cmp.Or[client.Reader](r.live, r.Client), Ledger: &r.ledger}
	_, removed, err := editor.Edit(ctx, node, func(n *corev1.Node) { taint.Remove(n, ours) })
	if apierrors.IsConflict(err) {
		return again, nil
	}
	if removed {
		r.awaited.Store(nil)
		r.log().InfoContext(ctx, "removed the taint, since the socket accepts connections")
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func (r *TaintRemover) node(ctx context.Context) (*corev1.Node, error) {
	if r.watched != nil {
		return r.watched.get()
	}
	node := &corev1.Node{}
	return node, r.Client.Get(ctx, client.ObjectKey{Name: r.NodeName}, node)
}

func (r *TaintRemover) validate() error {
	switch {
	case r.Client == nil:
		return errors.New("the taint remover has no client")
	case r.NodeName == "":
		return errors.New("the taint remover has no node name")
	}
	if err := validateNodeName(r.NodeName); err != nil {
		return err
	}
	if problems := content.IsLabelKey(r.key()); len(problems) > 0 {
		return fmt.Errorf("taint key %q is not valid; give the key alone, with no value or effect: %s", r.key(), strings.Join(problems, "; "))
	}
	return validateSocketPath(r.SocketPath)
}

func validateNodeName(name string) error {
	if problems := content.IsDNS1123Subdomain(name); len(problems) > 0 {
		return fmt.Errorf("node name %q is not valid: %s", name, strings.Join(problems, "; "))
	}
	return nil
}

func (r *TaintRemover) key() string {
	return cmp.Or(r.TaintKey, v1alpha1.AgentNotReadyTaintKey)
}

func (r *TaintRemover) log() *slog.Logger {
	return cmp.Or(r.Log, slog.Default()).With("node", r.NodeName, "taint", r.key(), "socket", r.SocketPath)
}

func (r *TaintRemover) logWait(ctx context.Context, cause string) {
	if last := r.awaited.Swap(&cause); last == nil || *last != cause {
		r.log().InfoContext(ctx, "keeping the taint until the socket accepts connections", "cause", cause)
	}
}
