//go:build bench

// Package agent measures slipway-agent as the chart runs it: with its own token, under the
// admission policy, beside the guard, on a node with 110 pods.
package agent

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/process"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	samples = 300
	idle    = time.Minute
	key     = "example.com/cni"
)

type bench struct {
	*testenv.Env
	audit  testenv.Audit
	node   *corev1.Node
	socket string
	agent  *process.Process
}

func TestAgent(t *testing.T) {
	b := setUp(t)
	b.lift(t)
	fresh := b.rest(t)
	times := lo.Times(samples, func(int) time.Duration { return b.lift(t) })
	slices.Sort(times)
	used := b.rest(t)

	p99 := times[samples*99/100-1]
	fmt.Printf("Socket serving to taint gone, %d reboots: p50 %d ms, p99 %d ms, most %d ms\n",
		samples, times[samples/2].Milliseconds(), p99.Milliseconds(), times[samples-1].Milliseconds())
	fmt.Printf("Idle for %s after the first: %s\nIdle for %s after the last:  %s\n", idle, fresh, idle, used)
	expect.Equal(t, "p99 is within 250 ms", p99 <= 250*time.Millisecond, true)
	expect.Equal(t, "resident memory is under half of the chart's limit", max(fresh.resident, used.resident) < 64, true)
	expect.Equal(t, "private memory is under half of the chart's request", max(fresh.private, used.private) < 16, true)
	expect.Equal(t, "idle writes", fresh.writes+used.writes, 0)
}

func setUp(t *testing.T) *bench {
	b := &bench{audit: testenv.NewAudit(t, "system:serviceaccounts:slipway"), node: testenv.Node(""), socket: filepath.Join(testenv.SocketDir(t), "cni.sock")}
	b.Env = testenv.Start(t, testenv.Options{NoCRDs: true, APIServerArgs: b.audit.Flags})
	b.Helm(t, "install", "slipway", "../../../charts/slipway", "--namespace=slipway", "--create-namespace")
	b.StartReleasedController(t)

	pod := testenv.Pod(b.node.Name)
	pod.Namespace, pod.Spec.ServiceAccountName = "slipway", "slipway-agent"
	pod.Labels = map[string]string{"app.kubernetes.io/name": "slipway", "app.kubernetes.io/component": "agent"}
	b.Create(t, b.node, pod, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: b.node.Name},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: "disk", NodeID: "1"}}},
	})
	testenv.EditStatus(t, b.Env, pod, func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	})
	for range 109 {
		b.Create(t, testenv.Pod(b.node.Name))
	}

	// The second gate keeps every watch open, and the costliest probe running.
	busy := testenv.Gate("busy", "example.com/busy",
		v1alpha1.Probe{GRPC: &v1alpha1.GRPCProbe{LocalPort: serveHealth(t)}},
		v1alpha1.Probe{CSIDriver: &v1alpha1.CSIDriverProbe{Name: "disk", RequireCount: new(false)}},
		v1alpha1.Probe{Pod: &v1alpha1.PodProbe{Namespace: "slipway", Selector: v1alpha1.Selector{
			MatchLabels: map[string]v1alpha1.LabelValue{"app.kubernetes.io/name": "slipway"},
		}}})
	busy.Spec.Mode = v1alpha1.GateContinuous
	b.Create(t, busy, testenv.Gate("cni", key, testenv.SocketProbe(b.socket)))
	b.agent = testenv.Build(t, "cmd/slipway-agent").Start(t, "--node-name="+b.node.Name, "--gates", "--pod=slipway/"+pod.Name,
		"--health-probe-bind-address="+testenv.FreeAddress(t),
		"--kubeconfig="+testenv.Kubeconfig(t, b.AsAccount(t, "slipway-agent", "--bound-object-kind=Pod", "--bound-object-name="+pod.Name)))
	b.AwaitGate(t, b.node.Name, "cni", v1alpha1.ReasonNotYetOpen, "")
	return b
}

func serveHealth(t *testing.T) v1alpha1.LocalPort {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return v1alpha1.LocalPort{Port: int32(netip.MustParseAddrPort(listener.Addr().String()).Port())}
}

// lift reboots the node, and returns the time from the socket's serving until a watch shows no taint.
func (b *bench) lift(t *testing.T) time.Duration {
	testenv.EditStatus(t, b.Env, b.node, func(n *corev1.Node) { n.Status.NodeInfo.BootID = testenv.Name("boot") })
	b.AwaitGate(t, b.node.Name, "cni", v1alpha1.ReasonRebooted, "")
	b.AwaitTaints(t, b.node.Name, key)
	events, err := b.Client.Watch(t.Context(), &corev1.NodeList{}, &client.ListOptions{Raw: &metav1.ListOptions{
		ResourceVersion: testenv.Current(t, b.Env, b.node).ResourceVersion, TimeoutSeconds: new(int64(60)),
	}})
	expect.NoError(t, err)
	defer events.Stop()
	// The daemon comes up at any point of the agent's round.
	<-time.After(rand.N(200 * time.Millisecond))

	start := time.Now()
	stop, err := fleet.ServeSocket(b.socket)
	expect.NoError(t, err)
	defer stop()
	var took time.Duration
	for event := range events.ResultChan() {
		node, _ := event.Object.(*corev1.Node)
		if took == 0 && !slices.Contains(testenv.TaintKeys(node), key) {
			took = time.Since(start)
		}
		if took > 0 && node.Annotations[v1alpha1.RestoredTaintsAnnotation] == "" {
			return took
		}
	}
	t.Fatal("the taint stayed")
	return 0
}

type idleness struct {
	resident, private float64
	writes            int
}

func (i idleness) String() string {
	return fmt.Sprintf("%.1f MiB resident, %.1f of them private; %d writes", i.resident, i.private, i.writes)
}

// rest gives the most memory in the second half of an idle time.
func (b *bench) rest(t *testing.T) idleness {
	writes := func() int {
		return lo.CountBy(b.audit.Requests(t), func(r testenv.Request) bool {
			return strings.HasSuffix(r.User.Username, "slipway-agent") && !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
		})
	}
	// The log may lag the last write's reply.
	<-time.After(time.Second)
	before := writes()
	<-time.After(idle / 2)
	var most idleness
	for range int(idle / 2 / time.Second) {
		<-time.After(time.Second)
		status, err := lo.Must(procfs.NewProc(b.agent.PID())).NewStatus()
		expect.NoError(t, err)
		most.resident, most.private = max(most.resident, float64(status.VmRSS)/(1<<20)), max(most.private, float64(status.RssAnon)/(1<<20))
	}
	most.writes = writes() - before
	return most
}
