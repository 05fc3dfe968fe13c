package gates

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/readiness"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func also(p v1alpha1.Probe) func(*v1alpha1.ReadinessGateSpec) {
	return func(spec *v1alpha1.ReadinessGateSpec) { spec.Probes = append(spec.Probes, p) }
}

func TestTheSocketFileOfACrashedDaemonKeepsTheGateShut(t *testing.T) {
	m, d := newMachine(t, cniKey, "example.com/other"), newDaemon(t, cniKey)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: d.socket})
	expect.NoError(t, err)
	listener.SetUnlinkOnClose(false)
	expect.NoError(t, listener.Close())

	m.runAgent(t)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "socket "+d.socket+": connection refused; the owner is "+d.Spec.Owner)
	cluster.AwaitTaints(t, m.Name, cniKey, "example.com/other")
	d.serve(t)
	cluster.AwaitTaints(t, m.Name, "example.com/other")
	cluster.AwaitGate(t, m.Name, d.Name, passed, "")
}

func TestAPathThatIsNotMountedSaysSo(t *testing.T) {
	m, d := newMachine(t, cniKey), newDaemon(t, cniKey)
	d.serve(t)
	m.runAgent(t, func(k *agent.Gatekeeper) { k.HostRoot = testenv.SocketDir(t) })
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "not mounted in the agent; add its directory to the chart's agent.hostPaths")
}

func TestAnAnsweringCSISocketIsNotEnough(t *testing.T) {
	m, d := newMachine(t, cniKey), newDaemon(t, cniKey, also(v1alpha1.Probe{CSIDriver: &v1alpha1.CSIDriverProbe{Name: "disk.example.com"}}))
	d.serve(t)
	m.runAgent(t)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "the node has no CSINode")

	csiNode := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}
	cluster.Create(t, csiNode)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "the CSINode does not list it")
	list := func(drivers ...storagev1.CSINodeDriver) {
		testenv.Edit(t, &cluster, csiNode, func(n *storagev1.CSINode) { n.Spec.Drivers = drivers })
	}
	driver := storagev1.CSINodeDriver{Name: "disk.example.com", NodeID: "i-1"}
	list(driver)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "no count of volumes")
	cluster.AwaitTaints(t, m.Name, cniKey)

	driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(25))}
	list()
	list(driver)
	cluster.AwaitTaints(t, m.Name)
}

func TestRemoversThatWriteAtOnceAllFinishAndRestoreNothing(t *testing.T) {
	keys := lo.Times(8, func(i int) string { return fmt.Sprint("example.com/daemon-", i) })
	m, d := newMachine(t, keys...), newDaemon(t, keys[0])
	history := m.history(t)
	m.runAgent(t)
	for _, key := range keys[1:] {
		run(t, (&agent.TaintRemover{Client: cluster.Client, NodeName: m.Name, SocketPath: d.socket, TaintKey: key, Log: quiet}).SetupWithManager)
	}
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "")
	d.serve(t)
	cluster.AwaitTaints(t, m.Name)
	expect.Equal(t, "states of the taints, in "+fmt.Sprint(history()), len(history()), len(keys)+1)
}

func TestTwoGatesOnOneTaintBothHaveToOpen(t *testing.T) {
	m, first, second := newMachine(t, cniKey, "example.com/last"), newDaemon(t, cniKey), newDaemon(t, cniKey, continuous)
	last, history := newDaemon(t, "example.com/last"), m.history(t)
	m.runAgent(t)
	runGuard(t, readiness.Guard{})

	first.serve(t)
	cluster.AwaitGate(t, m.Name, first.Name, passed, "")
	last.serve(t)
	cluster.AwaitTaints(t, m.Name, cniKey)
	stop := second.serve(t)
	cluster.AwaitTaints(t, m.Name)

	stop()
	cluster.AwaitTaints(t, m.Name, cniKey)
	second.awaitCounts(t, 0, 1, 0)
	second.serve(t)
	cluster.AwaitTaints(t, m.Name)
	second.awaitCounts(t, 1, 0, 0)
	expect.Equal(t, "history", history(), []string{"[example.com/cni example.com/last]", "[example.com/cni]", "[]", "[example.com/cni]", "[]"})
}

func TestADaemonThatMostlyFailsShutsItsGate(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1)%4 != 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	m, d := newMachine(t, cniKey), newDaemon(t, cniKey, continuous, func(spec *v1alpha1.ReadinessGateSpec) {
		spec.Probes = []v1alpha1.Probe{{HTTP: probeOf(server), FailureThreshold: 3}}
	})
	m.runAgent(t)
	cluster.AwaitGate(t, m.Name, d.Name, v1alpha1.ReasonProbeFailed, "503")
}

func probeOf(server *httptest.Server) *v1alpha1.HTTPProbe {
	return &v1alpha1.HTTPProbe{LocalPort: v1alpha1.LocalPort{Port: int32(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())}}
}

func TestThePlainRemoverLeavesItsTaintToAGate(t *testing.T) {
	m, shut, last := newMachine(t, cniKey, "example.com/last"), newDaemon(t, cniKey), newDaemon(t, "example.com/last")
	last.serve(t)
	m.runAgent(t, func(k *agent.Gatekeeper) {
		k.Remover = &agent.TaintRemover{Client: cluster.Client, NodeName: m.Name, SocketPath: last.socket, TaintKey: cniKey, Log: quiet}
	})
	cluster.AwaitGate(t, m.Name, shut.Name, notYet, "")
	cluster.AwaitTaints(t, m.Name, cniKey)

	cluster.ForceDelete(t, shut.ReadinessGate)
	cluster.AwaitTaints(t, m.Name)
	cluster.AwaitGate(t, m.Name, shut.Name, "", "")
}

func TestAnEditedGateIsProbedAnewAndOneMadeAgainStartsShut(t *testing.T) {
	m, d := newMachine(t, cniKey), newDaemon(t, cniKey, also(v1alpha1.Probe{Allocatable: &v1alpha1.AllocatableProbe{Resource: "example.com/gpu"}}))
	stop, running := d.serve(t), m.runAgent(t)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "resource example.com/gpu: 0 allocatable, of 1 needed")
	testenv.Edit(t, &cluster, d.ReadinessGate, func(g *v1alpha1.ReadinessGate) { g.Spec.Probes = g.Spec.Probes[:1] })
	cluster.AwaitTaints(t, m.Name)

	running.stop()
	stop()
	cluster.ForceDelete(t, d.ReadinessGate)
	cluster.Create(t, testenv.Gate(d.Name, cniKey, testenv.SocketProbe(d.socket)))
	m.runAgent(t)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "no such file")
}

func TestEveryWatchButThatOfTheGatesIsOfTheOwnNode(t *testing.T) {
	m := newMachine(t, cniKey)
	elsewhere := testenv.Pod("another")
	elsewhere.Labels = map[string]string{"app": "cni"}
	cluster.Create(t, elsewhere)
	setReady(t, elsewhere, corev1.ConditionTrue, time.Now())
	d := newDaemon(t, cniKey, also(v1alpha1.Probe{CSIDriver: &v1alpha1.CSIDriverProbe{Name: "a"}}), also(v1alpha1.Probe{
		Pod: &v1alpha1.PodProbe{Namespace: "default", Selector: v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"app": "cni"}}},
	}))
	running := m.runAgent(t)
	cluster.AwaitGate(t, m.Name, d.Name, notYet, "none on this node matches")

	reads := running.sent(func(r *http.Request) bool { return r.URL.Query().Has("watch") || r.URL.Query().Has("limit") })
	selectors := lo.UniqMap(reads, func(r *http.Request, _ int) string {
		return path.Base(r.URL.Path) + " " + r.URL.Query().Get("fieldSelector")
	})
	slices.Sort(selectors)
	expect.Equal(t, "watches", selectors, []string{"csinodes metadata.name=" + m.Name, "nodes metadata.name=" + m.Name, "pods spec.nodeName=" + m.Name, "readinessgates "})
}

func TestNothingIsWrittenWhileNothingChanges(t *testing.T) {
	var probes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { probes.Add(1) }))
	defer server.Close()
	awaitProbes := func() {
		want := probes.Load() + 2
		testenv.Await(t, "probed again", true, func() bool { return probes.Load() >= want })
	}
	m, open, shut := newMachine(t, cniKey), newDaemon(t, cniKey, continuous, also(v1alpha1.Probe{HTTP: probeOf(server)})), newDaemon(t, "example.com/shut")
	open.serve(t)
	first, guard := m.runAgent(t), runGuard(t, readiness.Guard{})
	cluster.AwaitTaints(t, m.Name)
	cluster.AwaitGate(t, m.Name, shut.Name, notYet, "")
	open.awaitCounts(t, 1, 0, 0)
	testenv.Await(t, "the status has the report", true, func() bool { return shut.awaitCounts(t, 0, 1, 0).ShutNodes[0].Reason == notYet })

	// Neither a restart of the agent nor a heartbeat is a change.
	first.stop()
	before, second := guard.writes(), m.runAgent(t)
	awaitProbes()
	testenv.EditStatus(t, &cluster, m.Node, func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Now() })
	awaitProbes()
	expect.Equal(t, "writes of the agent and the guard", []int{second.writes(), guard.writes() - before}, []int{0, 0})
}
