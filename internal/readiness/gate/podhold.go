package gate

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Holds reports whether the gate makes the pod wait after a reboot. It holds the pods that do not tolerate its restored
// taint, except static pods, finished pods and Slipway's own.
func Holds(g *v1alpha1.ReadinessGate, pod *corev1.Pod) bool {
	_, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]
	restored := RestoredTaint(g.Spec.Taint)
	return g.Spec.HoldPods != nil && !isStatic && !nodestate.PodFinished(pod) && pod.Labels["app.kubernetes.io/name"] != "slipway" &&
		!corev1helpers.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &restored, true)
}

// PodHoldConditionType returns the type of the condition that says whether the gate holds a Node's pods.
func PodHoldConditionType(g *v1alpha1.ReadinessGate) corev1.NodeConditionType {
	return corev1.NodeConditionType(v1alpha1.PodHoldConditionPrefix + g.Name)
}

// IsPodHoldReport reports whether the Node condition is a gate's hold condition.
func IsPodHoldReport(c corev1.NodeCondition) bool {
	return strings.HasPrefix(string(c.Type), v1alpha1.PodHoldConditionPrefix)
}

// A PodHoldReport is the content of a gate's hold condition. Its fields are as those of a [Report].
type PodHoldReport Report

// ReadPodHold is like [Read], for the hold condition.
func ReadPodHold(node *corev1.Node, g *v1alpha1.ReadinessGate) PodHoldReport {
	return PodHoldReport(read(node, g, PodHoldConditionType(g)))
}

// WritePodHold is like [Write], for the hold condition.
func WritePodHold(node *corev1.Node, g *v1alpha1.ReadinessGate, report PodHoldReport, now time.Time) {
	write(node, g, PodHoldConditionType(g), Report(report), now)
}

// CannotHold reports whether the node's pods would start at once after a reboot.
func (r PodHoldReport) CannotHold() bool {
	return r.Status == "" || r.Reason == v1alpha1.ReasonNoNRI || r.Reason == v1alpha1.ReasonPluginNotRunning || r.Reason == v1alpha1.ReasonHoldSetupFailed
}

// Holding reports whether the node's pods wait for the gate. After a reboot, that is true even before the agent has reported.
func (r PodHoldReport) Holding() bool {
	return r.Status == corev1.ConditionTrue || !r.ThisBoot && !r.CannotHold()
}

// ReleasedEarly reports whether the pods were let go in this boot before the gate had opened.
func (r PodHoldReport) ReleasedEarly() bool {
	return r.ThisBoot && (r.Reason == v1alpha1.ReasonHoldTimedOut || r.Reason == v1alpha1.ReasonHoldStateLost)
}
