package gates

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/readiness"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// A holdingMachine has a disk, and a bound pod. The test plays the container runtime.
type holdingMachine struct {
	machine
	daemon daemon
	paths  agent.PodHold
	web    *corev1.Pod

	agent                  *program
	stopDaemon, stopPlugin func()
	plugin                 *podhold.Holder
	uptime                 time.Duration
}

func holding(spec *v1alpha1.ReadinessGateSpec) { spec.HoldPods = &v1alpha1.HoldPods{} }

// newHoldingMachine returns once its gate is open, and the agent has listed its pod.
func newHoldingMachine(t *testing.T, edits ...func(*v1alpha1.ReadinessGateSpec)) *holdingMachine {
	m := &holdingMachine{machine: newMachine(t), daemon: newDaemon(t, cniKey, append(edits, holding)...), stopPlugin: func() {}, paths: agent.PodHold{
		StateDir: testenv.SocketDir(t), NRISocket: filepath.Join(t.TempDir(), "nri.sock"),
	}}
	expect.NoError(t, podhold.Install("hold_test.go", t.TempDir(), m.dir()))
	expect.NoError(t, os.WriteFile(m.paths.NRISocket, nil, 0o600))
	testenv.Edit(t, &cluster, m.pod, func(pod *corev1.Pod) { pod.Labels["app.kubernetes.io/name"] = "slipway" })
	m.web, m.stopDaemon = testenv.Pod(m.Name), m.daemon.serve(t)
	cluster.Create(t, m.web)
	m.startAgent(t)
	cluster.AwaitGate(t, m.Name, m.daemon.Name, passed, "")
	m.awaitHold(t, v1alpha1.ReasonHoldsAfterReboot, "")
	return m
}

func (m *holdingMachine) dir() podhold.Dir { return podhold.Dir(m.paths.StateDir) }

func (m *holdingMachine) startAgent(t *testing.T) {
	m.agent = m.runAgent(t, func(k *agent.Gatekeeper) { k.PodHold = &m.paths })
}

// powerCycle leaves the agent and the daemon stopped.
func (m *holdingMachine) powerCycle(t *testing.T) {
	m.agent.stop()
	m.stopDaemon()
	m.stopPlugin()
	m.reboot(t)
	ctx, stop := context.WithCancel(t.Context())
	expect.NoError(t, m.dir().ShowRunning(ctx))
	m.stopPlugin, m.plugin = stop, podhold.NewHolder(m.dir(), m.now(t).Status.NodeInfo.BootID, func() time.Duration { return m.uptime })
}

func (m *holdingMachine) awaitHold(t *testing.T, reason, text string) {
	t.Helper()
	cluster.AwaitPodHold(t, m.Name, m.daemon.Name, reason, text)
}

func (m *holdingMachine) holds(pod *corev1.Pod) bool {
	return m.plugin.Admit(string(pod.UID)) != nil
}

func (m *holdingMachine) awaitHeld(t *testing.T, pod *corev1.Pod, held bool) {
	t.Helper()
	testenv.Await(t, "the pod is held", held, func() bool { return m.holds(pod) })
}

func (m *holdingMachine) awaitStatus(t *testing.T, holding, released, notHeld int32) (status v1alpha1.ReadinessGateStatus) {
	t.Helper()
	testenv.Await(t, "holding, released and not held", [3]int32{holding, released, notHeld}, func() [3]int32 {
		status = testenv.Current(t, &cluster, m.daemon.ReadinessGate).Status
		holds := lo.FromPtr(status.HoldPods)
		return [3]int32{holds.Holding, holds.Released, holds.NotHeld}
	})
	for state, want := range map[string]int32{"holding": holding, "released": released, "not_held": notHeld} {
		expect.Equal(t, "the metric for "+state, testenv.Metric(t, "slipway_gate_hold_nodes", m.daemon.Name, state), float64(want))
	}
	return status
}

func TestABoundPodWaitsUntilItsGateOpensInThisBoot(t *testing.T) {
	m := newHoldingMachine(t, continuous)
	runGuard(t, readiness.Guard{})
	m.powerCycle(t)
	expect.ErrorHas(t, m.plugin.Admit(string(m.web.UID)), "gate "+m.daemon.Name+" opens, for at most 10m0s (its owner is "+m.daemon.Spec.Owner)
	m.awaitStatus(t, 1, 0, 0)

	// A restart of the agent releases nothing.
	for range 2 {
		m.agent.stop()
		m.startAgent(t)
		m.awaitHold(t, v1alpha1.ReasonHoldingPods, "")
	}
	late := testenv.Pod(m.Name)
	cluster.Create(t, late)
	m.awaitHeld(t, late, true)
	testenv.Edit(t, &cluster, late, func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: cniKey, Operator: corev1.TolerationOpExists})
	})
	m.awaitHeld(t, late, false)
	expect.Equal(t, "the other pod is held", m.holds(m.web), true)

	stop := m.daemon.serve(t)
	m.awaitHeld(t, m.web, false)
	cluster.AwaitGate(t, m.Name, m.daemon.Name, passed, "")
	stop()
	cluster.AwaitGate(t, m.Name, m.daemon.Name, v1alpha1.ReasonProbeFailed, "")
	expect.Equal(t, "a gate that shuts again holds the pod", m.holds(m.web), false)
	m.awaitStatus(t, 0, 0, 0)
}

func TestAnEarlyReleaseIsReportedUntilTheNextBoot(t *testing.T) {
	for _, tc := range []struct {
		name, reason, text string
		cause              func(*holdingMachine) error
	}{
		{"the timeout", v1alpha1.ReasonHoldTimedOut, "at the timeout", func(m *holdingMachine) error {
			m.uptime += 10 * time.Minute
			return nil
		}},
		{"a missing state", v1alpha1.ReasonHoldStateLost, "was missing", func(m *holdingMachine) error { return os.Remove(m.dir().StateFile()) }},
		{"a damaged state", v1alpha1.ReasonHoldStateLost, "was damaged", func(m *holdingMachine) error { return os.Truncate(m.dir().StateFile(), 40) }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newHoldingMachine(t)
			runGuard(t, readiness.Guard{})
			m.powerCycle(t)
			expect.Equal(t, "held at first", m.holds(m.web), true)
			expect.NoError(t, tc.cause(m))
			expect.Equal(t, "held afterwards", m.holds(m.web), false)

			m.startAgent(t)
			m.awaitHold(t, tc.reason, tc.text)
			cluster.AwaitGate(t, m.Name, m.daemon.Name, v1alpha1.ReasonRebooted, tc.text)
			awaitEvent(t, "HeldPodsReleased", "Gate "+m.daemon.Name+": bound pods were let go")
			cluster.AwaitTaints(t, m.Name, cniKey)
			m.stopDaemon = m.daemon.serve(t)
			cluster.AwaitGate(t, m.Name, m.daemon.Name, passed, tc.text)
			expect.Equal(t, "the reason in the gate's status", m.awaitStatus(t, 0, 1, 0).HoldPods.Nodes[0].Reason, tc.reason)

			m.powerCycle(t)
			expect.Equal(t, "held after the next boot", m.holds(m.web), true)
			m.startAgent(t)
			m.awaitHold(t, v1alpha1.ReasonHoldingPods, "")
		})
	}
}

func TestANewGateHoldsNoPodOfARunningNode(t *testing.T) {
	m := newHoldingMachine(t)
	m.powerCycle(t)
	m.daemon.serve(t)
	m.startAgent(t)
	m.awaitHeld(t, m.web, false)
	mistaken := newDaemon(t, "example.com/mistaken", holding)
	cluster.AwaitPodHold(t, m.Name, mistaken.Name, v1alpha1.ReasonHoldsAfterReboot, "")
	expect.Equal(t, "held", m.holds(m.web), false)
}

func TestAPersonCanLetHeldPodsGo(t *testing.T) {
	for name, act := range map[string]func(*testing.T, *v1alpha1.ReadinessGate){
		"by deleting the gate": func(t *testing.T, g *v1alpha1.ReadinessGate) {
			expect.NoError(t, cluster.Client.Delete(t.Context(), g))
		},
		"by removing holdPods": func(t *testing.T, g *v1alpha1.ReadinessGate) {
			testenv.Edit(t, &cluster, g, func(g *v1alpha1.ReadinessGate) { g.Spec.HoldPods = nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHoldingMachine(t)
			m.powerCycle(t)
			m.startAgent(t)
			m.awaitHold(t, v1alpha1.ReasonHoldingPods, "")
			act(t, m.daemon.ReadinessGate)
			m.awaitHold(t, "", "")
			expect.Equal(t, "held", m.holds(m.web), false)
		})
	}
}

func TestTheGateSaysWhyPodsAreNotHeld(t *testing.T) {
	m := newHoldingMachine(t)
	runGuard(t, readiness.Guard{})
	m.powerCycle(t)
	m.startAgent(t)
	m.awaitHold(t, v1alpha1.ReasonHoldingPods, "")

	m.stopPlugin()
	m.awaitHold(t, v1alpha1.ReasonPluginNotRunning, "readiness.holdPods.pluginDirectory")
	expect.NoError(t, os.Remove(m.paths.NRISocket))
	m.awaitHold(t, v1alpha1.ReasonNoNRI, "")
	expect.Contains(t, m.awaitStatus(t, 0, 0, 1).Warning, "pods are not held on node "+m.Name)

	m.agent.stop()
	m.runAgent(t)
	m.awaitHold(t, "", "")
	testenv.Await(t, "the reason", v1alpha1.ReasonNoReport, func() string { return m.awaitStatus(t, 0, 0, 1).HoldPods.Nodes[0].Reason })
}

func TestABootWithoutThePluginIsReportedEvenIfItIsInstalledAgain(t *testing.T) {
	m := newHoldingMachine(t)
	m.agent.stop()
	expect.NoError(t, podhold.Uninstall(t.TempDir(), m.dir()))
	m.reboot(t)
	expect.NoError(t, podhold.Install("hold_test.go", t.TempDir(), m.dir()))
	m.startAgent(t)
	m.awaitHold(t, v1alpha1.ReasonPluginNotRunning, "")
}

func TestAnAgentLeavesNoStateWithoutThePlugin(t *testing.T) {
	m := newHoldingMachine(t)
	expect.NoError(t, podhold.Uninstall(t.TempDir(), m.dir()))
	m.awaitHold(t, v1alpha1.ReasonHoldSetupFailed, "the plugin is not installed")
	// The agent may have been writing its state just as the installer removed it.
	expect.NoError(t, m.dir().WriteState(podhold.State{}))
	testenv.Await(t, "files", 0, func() int { return len(lo.Must(os.ReadDir(m.paths.StateDir))) })
}

func TestAStateThatCannotBeWrittenLetsPodsGoAndKeepsNoTaintInPlace(t *testing.T) {
	m := newHoldingMachine(t)
	m.powerCycle(t)
	testenv.Edit(t, &cluster, m.Node, func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: cniKey, Effect: corev1.TaintEffectNoSchedule}}
	})
	m.startAgent(t)
	m.awaitHold(t, v1alpha1.ReasonHoldingPods, "")

	// No file can be renamed over a directory.
	testenv.Eventually(t, func() error { return errors.Join(os.Remove(m.dir().StateFile()), os.Mkdir(m.dir().StateFile(), 0o700)) })
	m.awaitHold(t, v1alpha1.ReasonHoldStateLost, "was missing")
	expect.Equal(t, "held", m.holds(m.web), false)
	m.daemon.serve(t)
	cluster.AwaitTaints(t, m.Name)
}

func TestADrainedNodeDoesNotCountAsHolding(t *testing.T) {
	m := newHoldingMachine(t)
	m.powerCycle(t)
	m.startAgent(t)
	m.awaitHold(t, v1alpha1.ReasonHoldingPods, "")
	cluster.ForceDelete(t, m.web)
	m.awaitHold(t, v1alpha1.ReasonHoldsAfterReboot, "")
}
