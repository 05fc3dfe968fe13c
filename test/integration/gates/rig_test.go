package gates

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/readiness"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	cniKey = "example.com/cni"
	passed = v1alpha1.ReasonProbesPassed
	notYet = v1alpha1.ReasonNotYetOpen
)

var (
	cluster     testenv.Env
	agentLabels = labels.Set{"app": "agent"}
	quiet       = slog.New(slog.DiscardHandler)
)

// Gates and the guard are the whole cluster's, so the tests take turns.
func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// A daemon is a socket, and a gate that waits for it.
type daemon struct {
	*v1alpha1.ReadinessGate
	socket string
}

func newDaemon(t *testing.T, key string, edits ...func(*v1alpha1.ReadinessGateSpec)) daemon {
	socket := filepath.Join(testenv.SocketDir(t), "daemon.sock")
	g := testenv.Gate(testenv.Name("gate"), key, testenv.SocketProbe(socket))
	for _, edit := range edits {
		edit(&g.Spec)
	}
	cluster.Create(t, g)
	return daemon{g, socket}
}

func continuous(spec *v1alpha1.ReadinessGateSpec) {
	spec.Mode, spec.PeriodSeconds, spec.Probes[0].FailureThreshold = v1alpha1.GateContinuous, 1, 1
}

func (d daemon) serve(t *testing.T) (stop func()) {
	stop, err := fleet.ServeSocket(d.socket)
	expect.NoError(t, err)
	t.Cleanup(stop)
	return stop
}

// awaitCounts also shows that the guard has made a whole pass, since it writes the status last.
func (d daemon) awaitCounts(t *testing.T, open, shut, withheld int32) (status v1alpha1.ReadinessGateStatus) {
	t.Helper()
	testenv.Await(t, "open, shut and withheld", [3]int32{open, shut, withheld}, func() [3]int32 {
		status = testenv.Current(t, &cluster, d.ReadinessGate).Status
		return [3]int32{status.Open, status.Shut, status.Withheld}
	})
	return status
}

// A machine is a Node and its agent's pod. The test plays the kubelet.
type machine struct {
	*corev1.Node
	pod *corev1.Pod
}

func newMachine(t *testing.T, taintKeys ...string) machine {
	node := testenv.Node("", lo.Map(taintKeys, func(key string, _ int) corev1.Taint {
		return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}
	})...)
	node.Status.NodeInfo.BootID = "first"
	m := machine{node, testenv.Pod(node.Name)}
	m.pod.Labels = agentLabels
	cluster.Create(t, m.Node, m.pod)
	setReady(t, m.pod, corev1.ConditionTrue, time.Now())
	return m
}

func setReady(t *testing.T, pod *corev1.Pod, status corev1.ConditionStatus, since time.Time) {
	testenv.EditStatus(t, &cluster, pod, func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.NewTime(since)}}
	})
}

func (m machine) now(t *testing.T) *corev1.Node {
	return testenv.Current(t, &cluster, m.Node)
}

func (m machine) reboot(t *testing.T) {
	testenv.EditStatus(t, &cluster, m.Node, func(n *corev1.Node) { n.Status.NodeInfo.BootID = testenv.Name("boot") })
}

func (m machine) runAgent(t *testing.T, edits ...func(*agent.Gatekeeper)) *program {
	keeper := &agent.Gatekeeper{NodeName: m.Name, Pod: client.ObjectKeyFromObject(m.pod), Log: quiet}
	for _, edit := range edits {
		edit(keeper)
	}
	return run(t, keeper.SetupWithManager)
}

func runGuard(t *testing.T, g readiness.Guard) *program {
	g.AgentNamespace, g.AgentSelector = metav1.NamespaceDefault, agentLabels.AsSelector()
	return run(t, g.SetupWithManager)
}

// A program is a manager whose requests are recorded.
type program struct {
	stop     func()
	mu       sync.Mutex
	requests []*http.Request
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func run(t *testing.T, setUp func(manager.Manager) error) *program {
	p, config := &program{}, rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			p.mu.Lock()
			p.requests = append(p.requests, r)
			p.mu.Unlock()
			return next.RoundTrip(r)
		})
	})
	mgr := testenv.NewManager(t, config)
	expect.NoError(t, setUp(mgr))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); ctx.Err() == nil {
			t.Errorf("the manager stopped: %v", err)
		}
	})
	p.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(p.stop)
	return p
}

func (p *program) sent(matches func(*http.Request) bool) []*http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lo.Filter(p.requests, func(r *http.Request, _ int) bool { return matches(r) })
}

func (p *program) writes() int {
	return len(p.sent(func(r *http.Request) bool { return r.Method != http.MethodGet }))
}

// history returns a function that gives each state that the Node's taints have had since the call.
func (m machine) history(t *testing.T) func() []string {
	from := m.now(t)
	return func() []string {
		events, err := cluster.Client.Watch(t.Context(), &corev1.NodeList{}, client.MatchingFields{"metadata.name": m.Name},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: from.ResourceVersion}})
		expect.NoError(t, err)
		defer events.Stop()
		states := []string{fmt.Sprint(testenv.TaintKeys(from))}
		for node, last := from, m.now(t); node.ResourceVersion != last.ResourceVersion; {
			node, _ = (<-events.ResultChan()).Object.(*corev1.Node)
			if state := fmt.Sprint(testenv.TaintKeys(node)); state != states[len(states)-1] {
				states = append(states, state)
			}
		}
		return states
	}
}

func awaitEvent(t *testing.T, reason, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var events corev1.EventList
		expect.NoError(t, cluster.Client.List(t.Context(), &events, client.MatchingFields{"reason": reason}))
		if messages := lo.Map(events.Items, func(e corev1.Event, _ int) string { return e.Message }); !strings.Contains(fmt.Sprint(messages), text) {
			return fmt.Errorf("no %s event has %q: %q", reason, text, messages)
		}
		return nil
	})
}
