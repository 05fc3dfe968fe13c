package agent_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var (
	cluster testenv.Env

	ours   = corev1.Taint{Key: v1alpha1.AgentNotReadyTaintKey, Effect: corev1.TaintEffectNoSchedule}
	vendor = corev1.Taint{Key: "ebs.csi.aws.com/agent-not-ready", Effect: corev1.TaintEffectNoExecute}
	other  = corev1.Taint{Key: "example.com/dedicated", Effect: corev1.TaintEffectNoSchedule}
)

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{NoCRDs: true}))
}

// A socketState leaves something, or nothing, at the path.
type socketState func(t *testing.T, path string)

func absent(*testing.T, string) {}

func serving(t *testing.T, path string) {
	stop, err := fleet.ServeSocket(path)
	expect.NoError(t, err)
	t.Cleanup(stop)
}

func crashed(t *testing.T, path string) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	expect.NoError(t, err)
	listener.SetUnlinkOnClose(false)
	expect.NoError(t, listener.Close())
}

func plainFile(t *testing.T, path string) {
	expect.NoError(t, os.WriteFile(path, nil, 0o600))
}

func newNode(t *testing.T, taints ...corev1.Taint) *corev1.Node {
	node := testenv.Node("", taints...)
	cluster.Create(t, node)
	return node
}

func newRemover(t *testing.T, node *corev1.Node, socket socketState) *agent.TaintRemover {
	path := filepath.Join(testenv.SocketDir(t), "daemon.sock")
	socket(t, path)
	return &agent.TaintRemover{Client: cluster.Client, NodeName: node.Name, SocketPath: path, Log: slog.New(slog.DiscardHandler)}
}

func reconcileOwn(t *testing.T, r *agent.TaintRemover) (reconcile.Result, error) {
	return r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: r.NodeName}})
}

func taintKeys(t *testing.T, node *corev1.Node) []string {
	return testenv.TaintKeys(testenv.Current(t, &cluster, node))
}

func awaitTaints(t *testing.T, node *corev1.Node, want ...string) {
	t.Helper()
	cluster.AwaitTaints(t, node.Name, want...)
}

func TestReconcile(t *testing.T) {
	oursNoExecute := corev1.Taint{Key: ours.Key, Value: "true", Effect: corev1.TaintEffectNoExecute}
	for _, tc := range []struct {
		name    string
		key     string
		taints  []corev1.Taint
		socket  socketState
		left    []string
		requeue bool
	}{
		{name: "a serving socket lifts the taint and no other", taints: []corev1.Taint{other, ours, vendor}, socket: serving, left: []string{other.Key, vendor.Key}},
		{name: "every effect of the key goes", taints: []corev1.Taint{ours, oursNoExecute}, socket: serving},
		{name: "the key can be a vendor's", key: vendor.Key, taints: []corev1.Taint{ours, vendor}, socket: serving, left: []string{ours.Key}},
		{name: "no socket keeps the taint", taints: []corev1.Taint{ours}, socket: absent, left: []string{ours.Key}, requeue: true},
		{name: "the socket file of a crashed daemon keeps the taint", taints: []corev1.Taint{ours}, socket: crashed, left: []string{ours.Key}, requeue: true},
		{name: "a plain file keeps the taint", taints: []corev1.Taint{ours}, socket: plainFile, left: []string{ours.Key}, requeue: true},
		{name: "without the taint there is nothing to wait for", taints: []corev1.Taint{other}, socket: absent, left: []string{other.Key}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := newNode(t, tc.taints...)
			r := newRemover(t, node, tc.socket)
			r.TaintKey = tc.key
			result, err := reconcileOwn(t, r)

			expect.NoError(t, err)
			expect.Equal(t, "taints", taintKeys(t, node), tc.left)
			expect.Equal(t, "requeue", result.RequeueAfter > 0, tc.requeue)
			expect.Equal(t, "written", testenv.Current(t, &cluster, node).ResourceVersion != node.ResourceVersion, len(tc.left) != len(tc.taints))
		})
	}
}

func TestOtherNodesAndAMissingNodeAreLeftAlone(t *testing.T) {
	own, foreign := newNode(t, ours), newNode(t, ours)
	r := newRemover(t, own, serving)
	_, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(foreign)})
	expect.NoError(t, err)
	expect.Equal(t, "taints", slices.Concat(taintKeys(t, own), taintKeys(t, foreign)), []string{ours.Key, ours.Key})

	cluster.ForceDelete(t, own)
	r.Log = nil
	result, err := reconcileOwn(t, r)
	expect.NoError(t, err)
	expect.Equal(t, "result", result, reconcile.Result{})
}

func TestTwoRemoversAtOnceBothFinishAndRestoreNothing(t *testing.T) {
	for _, tc := range []struct {
		name string
		// cached makes the first remover read the old Node once more after its conflict.
		cached bool
		calls  int
	}{
		{name: "a fresh read finishes in the same call", calls: 1},
		{name: "a cache that is behind leads to a requeue", cached: true, calls: 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := newNode(t, ours, other, vendor)
			first, second := newRemover(t, node, serving), newRemover(t, node, serving)
			second.TaintKey = vendor.Key
			behind := tc.cached
			first.Client = interceptor.NewClient(cluster.Client, interceptor.Funcs{
				Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
					if target, ok := o.(*corev1.Node); ok && behind {
						node.DeepCopyInto(target)
						return nil
					}
					return c.Get(ctx, key, o)
				},
				// The second gets in between the first's read and its write.
				Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
					_, err := reconcileOwn(t, second)
					return errors.Join(err, c.Patch(ctx, o, p))
				},
			})

			for call := 1; call <= tc.calls; call++ {
				result, err := reconcileOwn(t, first)
				expect.NoError(t, err)
				expect.Equal(t, "requeue", result.RequeueAfter > 0, call < tc.calls)
				expect.Equal(t, "the second's taint is back", slices.Contains(taintKeys(t, node), vendor.Key), false)
				behind = false
			}
			expect.Equal(t, "taints", taintKeys(t, node), []string{other.Key})
		})
	}
}

func TestAWaitIsLoggedOnceForEachCause(t *testing.T) {
	var logged bytes.Buffer
	r := newRemover(t, newNode(t, ours), absent)
	r.Log = slog.New(slog.NewTextHandler(&logged, nil))
	for _, state := range []socketState{absent, absent, crashed, absent, serving} {
		state(t, r.SocketPath)
		_, err := reconcileOwn(t, r)
		expect.NoError(t, err)
	}
	lines := strings.Split(strings.TrimSpace(logged.String()), "\n")
	expect.Equal(t, "lines", len(lines), 3)
	expect.Contains(t, lines[0], "no such file", r.SocketPath)
	expect.Contains(t, lines[1], "connection refused")
	expect.Contains(t, lines[2], "removed the taint")
}
