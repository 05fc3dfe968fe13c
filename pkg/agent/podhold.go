package agent

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/samber/lo"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/internal/readiness/podhold"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// podHoldInterval is how often the agent looks at what the plugin has done.
const podHoldInterval = 2 * time.Second

// PodHold says where a [Gatekeeper] finds slipway-hold, the NRI plugin behind a ReadinessGate's spec.holdPods. Both fields are
// required, and are paths as this process sees them. "slipway-agent --install-hold-plugin" installs the plugin.
type PodHold struct {
	// StateDir is the host's /var/lib/slipway/hold.
	StateDir string
	// NRISocket is the runtime's NRI socket. The agent only checks whether it exists.
	NRISocket string
}

func (p *PodHold) validate() error {
	if p != nil && (p.StateDir == "" || p.NRISocket == "") {
		return errors.New("holding pods needs a state directory, and the path of the NRI socket")
	}
	return nil
}

// podHoldState keeps the plugin's state current.
type podHoldState struct {
	dir       podhold.Dir
	nriSocket string
	log       *slog.Logger
	logErrors rate.Sometimes
	// stored is what the disk should have.
	stored podhold.State
	// wasLost is true from a start with no usable state until the gates have been listed again.
	wasLost bool
}

func newPodHoldState(paths *PodHold, log *slog.Logger) *podHoldState {
	dir := podhold.Dir(paths.StateDir)
	stored, err := dir.ReadState()
	return &podHoldState{dir: dir, nriSocket: paths.NRISocket, log: log, logErrors: rate.Sometimes{Interval: time.Minute}, stored: stored, wasLost: err != nil}
}

// syncPodHolds updates the plugin's state, and then the Node's pod hold conditions, in memory. A fault of the node's disk must not
// keep a taint in place, so it is only reported.
func (k *keeper) syncPodHolds(node *corev1.Node, gates []*v1alpha1.ReadinessGate) {
	state, pods, boot := k.podHolds, k.view.allPods, node.Status.NodeInfo.BootID
	if state == nil {
		node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, gate.IsPodHoldReport)
		return
	}
	gates = lo.Filter(gates, func(g *v1alpha1.ReadinessGate, _ int) bool { return g.Spec.HoldPods != nil })
	slices.SortFunc(gates, func(a, b *v1alpha1.ReadinessGate) int { return cmp.Compare(a.Name, b.Name) })
	record, podsAreKnown := state.dir.ReadRecord(), pods.HasSynced() && !pods.forbidden()
	var entries []podhold.Gate
	for _, g := range gates {
		pods.want()
		entry := state.nextEntry(g, boot, gate.Read(node, g).Open() || lo.FromPtr(k.verdict(g)).Open, record)
		if podsAreKnown {
			entry.Pods = lo.FilterMap(all[*corev1.Pod](pods), func(pod *corev1.Pod, _ int) (string, bool) { return string(pod.UID), gate.Holds(g, pod) })
			slices.Sort(entry.Pods)
		}
		entries = append(entries, entry)
	}
	failure := state.save(podhold.State{Boot: boot, Gates: entries})
	if pods.forbidden() {
		failure = errors.New("the agent may not list the node's pods")
	} else if !podsAreKnown {
		return
	}
	for i, g := range gates {
		gate.WritePodHold(node, g, state.report(state.stored.Gates[i], gate.ReadPodHold(node, g), failure), time.Now())
	}
}

// nextEntry returns the gate's part of the state, with the pods that it had before.
func (s *podHoldState) nextEntry(g *v1alpha1.ReadinessGate, boot string, isOpen bool, record podhold.Record) podhold.Gate {
	entry, known := lo.Find(s.stored.Gates, func(entry podhold.Gate) bool { return entry.UID == string(g.UID) })
	entry.UID, entry.Name, entry.Owner, entry.Timeout = string(g.UID), g.Name, g.Spec.Owner, g.Spec.HoldPods.Timeout.Duration
	switch cause := record.Released(entry.UID, boot); {
	case !known:
		// A new gate holds from the next boot, so that a mistake in it stops no pod on a running node.
		entry.ReleasedInBoot, entry.ReleasedEarly = boot, lo.Ternary(s.wasLost, cause, "")
	case entry.ReleasedInBoot != boot && (cause != "" || isOpen):
		entry.ReleasedInBoot, entry.ReleasedEarly = boot, cause
	}
	return entry
}

func (s *podHoldState) save(next podhold.State) error {
	s.stored, s.wasLost = next, false
	if !s.dir.HasPlugin() {
		// No state is to stay behind after an uninstall.
		_ = os.Remove(s.dir.StateFile())
		return errors.New("the plugin is not installed; see this node's pod of the DaemonSet whose name ends in hold-installer")
	}
	err := s.dir.WriteState(next)
	if err == nil {
		return nil
	}
	s.logErrors.Do(func() { s.log.Error("cannot write the hold plugin's state", "error", err) })
	// The old state could hold pods whose gate has opened. Removing a file also works on a full disk.
	if os.Remove(s.dir.StateFile()) == nil {
		for i, entry := range next.Gates {
			if entry.ReleasedInBoot != next.Boot {
				s.stored.Gates[i].ReleasedInBoot, s.stored.Gates[i].ReleasedEarly = next.Boot, podhold.StateMissing
			}
		}
	}
	// The error has the random name of a temporary file, so each attempt would change the Node's condition.
	return fmt.Errorf("the agent cannot write to %s; see its log", podhold.HostDir)
}

// report returns the gate's pod hold condition. was is the one that the Node has.
func (s *podHoldState) report(g podhold.Gate, was gate.PodHoldReport, failure error) gate.PodHoldReport {
	notHolding := func(reason, message string) gate.PodHoldReport {
		return gate.PodHoldReport{Status: corev1.ConditionFalse, Reason: reason, Message: message}
	}
	const letGo = "bound pods were let go before the gate had opened, "
	_, socketErr := os.Stat(s.nriSocket)
	// A runtime starts plugins only when it starts, so one that was installed in this boot does not run yet.
	shouldRun := was.Status != "" && !was.ThisBoot || was.Holding() || was.Reason == v1alpha1.ReasonPluginNotRunning
	switch runs, released := s.dir.PluginRuns(), g.ReleasedInBoot == s.stored.Boot; {
	case released && g.ReleasedEarly == podhold.TimedOut:
		return notHolding(v1alpha1.ReasonHoldTimedOut, letGo+"at the timeout")
	case released && g.ReleasedEarly != "":
		return notHolding(v1alpha1.ReasonHoldStateLost, letGo+"because the state in "+string(podhold.HostDir)+" was "+
			map[podhold.Cause]string{podhold.StateMissing: "missing", podhold.StateDamaged: "damaged", podhold.StateOutdated: "outdated"}[g.ReleasedEarly])
	case !runs && socketErr != nil:
		return notHolding(v1alpha1.ReasonNoNRI, "the container runtime has no NRI socket, and has not started the plugin; turn NRI on in its configuration")
	case !runs && shouldRun:
		return notHolding(v1alpha1.ReasonPluginNotRunning, "the container runtime has not started the plugin, or the plugin has ended; "+
			"read the runtime's log, and check the chart's readiness.holdPods.pluginDirectory")
	case failure != nil:
		return notHolding(v1alpha1.ReasonHoldSetupFailed, failure.Error())
	case runs && !released && len(g.Pods) > 0:
		return gate.PodHoldReport{Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonHoldingPods,
			Message: fmt.Sprintf("bound pods that do not tolerate the gate's taint wait for it, for at most %s", g.Timeout)}
	}
	return notHolding(v1alpha1.ReasonHoldsAfterReboot, "after the next reboot, bound pods will wait for the gate")
}
