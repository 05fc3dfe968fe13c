//go:build e2e

package hold

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/e2e"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	socket      = "/run/slipway/network.sock"
	withoutHold = "controller.replicas=1,readiness.limit=2"
	withHold    = withoutHold + ",readiness.holdPods.enabled=true,readiness.holdPods.pluginDirectory=" + e2e.NRIPlugins
)

// A story is the life of the machine with NRI. Each chapter starts from where the last one ended.
type story struct {
	*e2e.Cluster
	// whole is the test whose end stops the machines and the daemons.
	whole  *testing.T
	worker *e2e.Machine
}

func TestBoundPodsWaitForTheirGate(t *testing.T) {
	s := &story{Cluster: e2e.Start(t), whole: t}
	e2e.Tell(t,
		e2e.Chapter("the gate says where it cannot hold pods", s.install),
		e2e.Chapter("after a power cut a pod waits until its daemon serves", s.hold),
		e2e.Chapter("a rollout of the agent and the installer leaves the plugin running", s.rollOut),
		e2e.Chapter("the timeout lets the pod go", s.timeOut),
		e2e.Chapter("a damaged state lets the pod go", s.damage),
		e2e.Chapter("turning the value off removes the plugin", s.turnOff),
		e2e.Chapter("so does an uninstall", s.uninstall),
	)
}

func (s *story) install(t *testing.T) {
	s.Boot(s.whole, "system").Serve(s.whole, socket)
	s.Install(t, withHold)
	s.worker = s.BootWithNRI(s.whole, "worker")
	s.worker.Serve(s.whole, socket)
	t.Log(s.Run(t, "get", "node/worker", "--output=jsonpath={.status.nodeInfo.containerRuntimeVersion}"))
	s.Run(t, "apply", "--filename=testdata/objects.yaml")
	s.Run(t, "wait", "--for=condition=Ready", "pods", "--all", "--timeout=90s")

	s.AwaitGate(t, "worker", "network", v1alpha1.ReasonProbesPassed, "")
	s.AwaitPodHold(t, "worker", "network", v1alpha1.ReasonHoldsAfterReboot, "")
	s.AwaitPodHold(t, "system", "network", v1alpha1.ReasonNoNRI, "")
	s.awaitOutput(t, "1 pods are not held on node system: the container runtime has no NRI",
		"get", "readinessgate/network", "--output=jsonpath={.status.holdPods.notHeld} {.status.warning}")
	s.awaitListed(t, "web")
}

func (s *story) hold(t *testing.T) {
	s.worker.Reboot(t)
	s.awaitRestarts(t, "daemon", 1)
	s.AwaitPodHold(t, "worker", "network", v1alpha1.ReasonHoldingPods, "")
	s.awaitOutput(t, "until readiness gate network opens, for at most 10m0s (its owner is the network team)", "events", "--for=pod/web")
	expect.Contains(t, s.Plugin(t, "explain", "pod/web"), "gate network holds the pod", "the network team")
	expect.Contains(t, s.Plugin(t, "explain", "worker"), "gate network holds the pods default/web")

	// Each refusal that the runtime failed to clean up after would leave a shim.
	testenv.Await(t, "the pod has been refused again", true, func() bool {
		var events corev1.EventList
		expect.NoError(t, s.Client.List(t.Context(), &events))
		return lo.SumBy(events.Items, func(e corev1.Event) int32 {
			return lo.Ternary(strings.Contains(e.Message, "Slipway holds"), e.Count, 0)
		}) > 1
	})
	testenv.Await(t, "the shims are those of the four pods, at most", true, func() bool { return s.worker.Processes("containerd-shim") <= 4 })
	expect.Equal(t, "the held pod runs", s.container(t, "web").State.Running != nil, false)

	s.worker.Serve(s.whole, socket)
	s.awaitRestarts(t, "web", 1)
	s.AwaitPodHold(t, "worker", "network", v1alpha1.ReasonHoldsAfterReboot, "")
}

func (s *story) rollOut(t *testing.T) {
	s.Run(t, "rollout", "restart", "daemonsets", "--namespace="+e2e.Namespace)
	s.Run(t, "rollout", "status", "daemonsets", "--namespace="+e2e.Namespace, "--timeout=2m")
	expect.Equal(t, "plugins", s.worker.Processes(podhold.PluginName), 1)
}

func (s *story) timeOut(t *testing.T) {
	s.Run(t, "patch", "readinessgate/network", "--type=merge", `--patch={"spec": {"holdPods": {"timeout": "3s"}}}`)
	testenv.Await(t, "the timeout on the disk", "3s", func() string { return s.storedGate().Timeout.String() })
	s.worker.Reboot(t)
	s.awaitRestarts(t, "web", 2)
	s.expectRelease(t, v1alpha1.ReasonHoldTimedOut, "at the timeout")
}

func (s *story) damage(t *testing.T) {
	s.Run(t, "patch", "readinessgate/network", "--type=merge", `--patch={"spec": {"holdPods": {"timeout": "1h"}}}`)
	s.worker.RebootWithFile(t, podhold.HostDir.StateFile(), `{"version": 1, "gates": [{"ui`)
	s.awaitRestarts(t, "web", 3)
	s.expectRelease(t, v1alpha1.ReasonHoldStateLost, "was damaged")
	s.awaitListed(t, "web")
}

func (s *story) turnOff(t *testing.T) {
	s.Install(t, withoutHold)
	s.awaitNoPlugin(t)
	s.AwaitPodHold(t, "worker", "network", "", "")
	s.awaitOutput(t, "set the chart's readiness.holdPods.enabled", "get", "readinessgate/network", "--output=jsonpath={.status.warning}")
}

func (s *story) uninstall(t *testing.T) {
	s.Install(t, withHold)
	s.awaitListed(t, "web")
	// The plugin does not run, since the runtime has not restarted. The last chapter has seen it end.
	s.Uninstall(t)
	s.awaitNoPlugin(t)
}

func (s *story) expectRelease(t *testing.T, reason, text string) {
	t.Helper()
	s.AwaitPodHold(t, "worker", "network", reason, text)
	s.AwaitGate(t, "worker", "network", v1alpha1.ReasonRebooted, text)
	s.awaitOutput(t, text, "get", "events", "--field-selector=reason=HeldPodsReleased")
}

func (s *story) awaitNoPlugin(t *testing.T) {
	t.Helper()
	testenv.Await(t, "files, and running plugins", "[] [] 0", func() string {
		return fmt.Sprint(lo.Must(filepath.Glob(s.worker.Path(e2e.NRIPlugins+"/*"))), " ",
			lo.Must(filepath.Glob(s.worker.Path(string(podhold.HostDir)+"/*"))), " ", s.worker.Processes(podhold.PluginName))
	})
}

func (s *story) storedGate() podhold.Gate {
	state, _ := podhold.Dir(s.worker.Path(string(podhold.HostDir))).ReadState()
	return lo.FirstOrEmpty(state.Gates)
}

// awaitListed waits until the plugin is installed, and this pod is the only one to hold.
func (s *story) awaitListed(t *testing.T, name string) {
	t.Helper()
	testenv.Await(t, "the pods to hold, and whether the plugin is installed", fmt.Sprintf("[%s] true", s.pod(t, name).UID), func() string {
		return fmt.Sprint(s.storedGate().Pods, podhold.IsInstalled(s.worker.Path(e2e.NRIPlugins)))
	})
}

func (s *story) pod(t *testing.T, name string) *corev1.Pod {
	return testenv.Current(t, s.Env, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}})
}

func (s *story) container(t *testing.T, name string) corev1.ContainerStatus {
	return lo.FirstOrEmpty(s.pod(t, name).Status.ContainerStatuses)
}

// awaitRestarts waits until the pod runs again after that many reboots.
func (s *story) awaitRestarts(t *testing.T, name string, reboots int32) {
	t.Helper()
	testenv.Await(t, "restarts of "+name+", and whether it runs", fmt.Sprint(reboots, true), func() string {
		status := s.container(t, name)
		return fmt.Sprint(status.RestartCount, status.State.Running != nil)
	})
}

func (s *story) awaitOutput(t *testing.T, text string, kubectlArgs ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if output := s.Run(t, kubectlArgs...); !strings.Contains(output, text) {
			return fmt.Errorf("kubectl %v lacks %q: %s", kubectlArgs, text, output)
		}
		return nil
	})
}
