package agent_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func start(t *testing.T, mgr manager.Manager, removers ...*agent.TaintRemover) {
	t.Helper()
	for _, r := range removers {
		r.Client = mgr.GetClient()
		expect.NoError(t, r.SetupWithManager(mgr))
	}
	testenv.StartManager(t, mgr)
}

// ownNode allows nothing on any other Node. Under it, a list or a watch is refused
// unless it has a field selector for the name.
func ownNode(node *corev1.Node, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, ResourceNames: []string{node.Name}, Verbs: verbs}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// countRefusals counts the Forbidden replies to requests about Nodes, by method.
func countRefusals(config *rest.Config, method string) *atomic.Int32 {
	var refusals atomic.Int32
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			reply, err := next.RoundTrip(r)
			if err == nil && reply.StatusCode == http.StatusForbidden && r.Method == method && strings.Contains(r.URL.Path, "/nodes") {
				refusals.Add(1)
			}
			return reply, err
		})
	})
	return &refusals
}

func awaitCount(t *testing.T, count *atomic.Int32, want int32) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := count.Load(); got < want {
			return fmt.Errorf("the count is %d, want %d", got, want)
		}
		return nil
	})
}

func TestTheTaintGoesEachTimeWithRightsOnTheOwnNodeAloneAndNoLease(t *testing.T) {
	node, user := newNode(t, ours, other), testenv.Name("agent")
	cluster.Grant(t, user, ownNode(node, "get", "list", "watch", "patch"))
	r := newRemover(t, node, crashed)
	expect.Equal(t, "needs the lead", r.NeedLeaderElection(), false)
	// The user may not touch leases, so this manager never leads.
	start(t, testenv.NewManager(t, cluster.As(user), func(o *manager.Options) {
		o.LeaderElection, o.LeaderElectionID, o.LeaderElectionNamespace = true, "never", "default"
	}), r)

	serving(t, r.SocketPath)
	for range 3 {
		awaitTaints(t, node, other.Key)
		testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, ours) })
	}
	awaitTaints(t, node, other.Key)
}

func TestTaintsGoSoonAfterAnOutageOfTheAPIServer(t *testing.T) {
	var down atomic.Bool
	var attempts atomic.Int32
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if down.Load() {
				attempts.Add(1)
				return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
			}
			return next.RoundTrip(r)
		})
	})
	// Waits are random, so there are many agents.
	nodes := lo.Times(20, func(int) *corev1.Node { return newNode(t, ours) })
	mgr := testenv.NewManager(t, config)
	down.Store(true)
	start(t, mgr, lo.Map(nodes, func(n *corev1.Node, _ int) *agent.TaintRemover { return newRemover(t, n, serving) })...)
	<-time.After(20 * time.Second)
	down.Store(false)

	recovered := time.Now()
	for _, node := range nodes {
		awaitTaints(t, node)
	}
	expect.Equal(t, fmt.Sprintf("%s is within 15 s", time.Since(recovered)), time.Since(recovered) < 15*time.Second, true)
	expect.Equal(t, fmt.Sprintf("%d attempts are at most one in 2 s for each agent", attempts.Load()), attempts.Load() <= 200, true)
}

func TestAGatekeepersRemoverWorksWithoutTheCRD(t *testing.T) {
	node, health := newNode(t, ours), testenv.FreeAddress(t)
	mgr := testenv.NewManager(t, cluster.Config, func(o *manager.Options) { o.HealthProbeBindAddress = health })
	remover := newRemover(t, node, serving)
	expect.NoError(t, (&agent.Gatekeeper{NodeName: node.Name, Remover: remover, Log: remover.Log}).SetupWithManager(mgr))
	testenv.StartManager(t, mgr)
	awaitTaints(t, node)
	testenv.AwaitPage(t, "http://"+health+"/readyz")
}

func TestFailuresDoNotStopTheManager(t *testing.T) {
	node, user := testenv.Node("", ours), testenv.Name("agent")
	config := cluster.As(user)
	reads, patches := countRefusals(config, http.MethodGet), countRefusals(config, http.MethodPatch)
	start(t, testenv.NewManager(t, config, func(o *manager.Options) { o.Controller.CacheSyncTimeout = time.Nanosecond }), newRemover(t, node, serving))

	awaitCount(t, reads, 2)
	cluster.Grant(t, user, ownNode(node, "get", "list", "watch"))
	cluster.Create(t, node)
	awaitCount(t, patches, 2)
	cluster.Grant(t, user, ownNode(node, "patch"))
	awaitTaints(t, node)
}

func TestManyRemoversShareANode(t *testing.T) {
	node := newNode(t, other)
	var removers []*agent.TaintRemover
	var taints []corev1.Taint
	for i := range 8 {
		r := newRemover(t, node, serving)
		r.TaintKey = fmt.Sprint("example.com/gate-", i)
		removers, taints = append(removers, r), append(taints, corev1.Taint{Key: r.TaintKey, Effect: corev1.TaintEffectNoSchedule})
	}
	start(t, testenv.NewManager(t, cluster.Config, func(o *manager.Options) { o.Controller.SkipNameValidation = nil }), removers...)

	watch, err := cluster.Client.Watch(t.Context(), &corev1.NodeList{}, client.MatchingFields{"metadata.name": node.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: node.ResourceVersion, TimeoutSeconds: new(int64(120))}})
	expect.NoError(t, err)
	defer watch.Stop()
	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, taints...) })
	awaitTaints(t, node, other.Key)

	// Each version has one taint fewer than the last, so none was ever put back.
	for want := len(taints) + 1; want > 0; want-- {
		version, ok := (<-watch.ResultChan()).Object.(*corev1.Node)
		expect.Equal(t, "the watch gave a node", ok, true)
		expect.Equal(t, "number of taints", len(version.Spec.Taints), want)
	}
}

func TestSetupRefusesWhatCouldNeverWork(t *testing.T) {
	for _, tc := range []struct {
		name string
		edit func(*agent.TaintRemover)
		err  string
	}{
		{"no client", func(r *agent.TaintRemover) { r.Client = nil }, "no client"},
		{"no node name", func(r *agent.TaintRemover) { r.NodeName = "" }, "no node name"},
		{"an unexpanded variable as the name", func(r *agent.TaintRemover) { r.NodeName = "$(NODE_NAME)" }, `"$(NODE_NAME)" is not valid`},
		{"no socket", func(r *agent.TaintRemover) { r.SocketPath = "" }, "no socket path"},
		{"a URL as the socket", func(r *agent.TaintRemover) { r.SocketPath = "unix:///run/csi.sock" }, "give the path alone"},
		{"a path too long to connect to", func(r *agent.TaintRemover) { r.SocketPath = "/" + strings.Repeat("x", 120) }, "121 bytes"},
		{"a key with its effect", func(r *agent.TaintRemover) { r.TaintKey = "example.com/a:NoSchedule" }, "give the key alone"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRemover(t, testenv.Node(""), absent)
			tc.edit(r)
			expect.ErrorHas(t, r.SetupWithManager(testenv.NewManager(t, cluster.Config)), tc.err)
		})
	}
}
