// Package gate reads and writes the Node condition in which the agent reports on a ReadinessGate. The agent, which
// removes taints, and the guard in pkg/readiness, which restores them, both interpret the condition with these
// functions, so that neither undoes the other's work.
package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A Report is the content of a gate's condition on a Node. Status is empty if the Node has no such condition.
//
// The condition's message ends in a stamp, "[gate UID, boot ID]". A condition has no other field for these IDs, and the
// agent is not permitted to write anything but conditions.
type Report struct {
	Status corev1.ConditionStatus
	Reason string
	// Message is the condition's message without the stamp.
	Message string
	// ThisBoot is false if the report was written before the node's last reboot.
	ThisBoot bool
}

// ConditionType returns the type of the gate's condition.
func ConditionType(g *v1alpha1.ReadinessGate) corev1.NodeConditionType {
	return corev1.NodeConditionType(v1alpha1.GateConditionPrefix + g.Name)
}

// IsReport reports whether the Node condition belongs to a ReadinessGate.
func IsReport(c corev1.NodeCondition) bool {
	return strings.HasPrefix(string(c.Type), v1alpha1.GateConditionPrefix)
}

const stampStart = " [gate "

func stamp(g *v1alpha1.ReadinessGate) string {
	return stampStart + string(g.UID) + ", boot "
}

// Unstamped returns a condition's message without the stamp. Unlike [Read], it does not need the ReadinessGate.
func Unstamped(message string) string {
	message, _, _ = strings.Cut(message, stampStart)
	return message
}

func index(node *corev1.Node, want corev1.NodeConditionType) int {
	return slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == want })
}

// Read returns the gate's report from the Node's conditions. It returns an empty Report if there is no condition, or if
// the condition was written for an earlier ReadinessGate with the same name.
func Read(node *corev1.Node, g *v1alpha1.ReadinessGate) Report {
	return read(node, g, ConditionType(g))
}

func read(node *corev1.Node, g *v1alpha1.ReadinessGate, conditionType corev1.NodeConditionType) Report {
	at := index(node, conditionType)
	if at < 0 {
		return Report{}
	}
	c := node.Status.Conditions[at]
	message, boot, found := strings.Cut(c.Message, stamp(g))
	if !found {
		return Report{}
	}
	return Report{
		Status: c.Status, Reason: c.Reason, Message: message,
		ThisBoot: strings.TrimSuffix(boot, "]") == node.Status.NodeInfo.BootID,
	}
}

// Write sets the gate's condition on the Node in memory, stamped with the Node's current boot ID. It changes nothing if
// the condition already has the same status, reason, message and stamp.
func Write(node *corev1.Node, g *v1alpha1.ReadinessGate, report Report, now time.Time) {
	write(node, g, ConditionType(g), report, now)
}

func write(node *corev1.Node, g *v1alpha1.ReadinessGate, conditionType corev1.NodeConditionType, report Report, now time.Time) {
	c := corev1.NodeCondition{
		Type: conditionType, Status: report.Status, Reason: report.Reason,
		Message:           fmt.Sprint(report.Message, stamp(g), node.Status.NodeInfo.BootID, "]"),
		LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
	}
	at, was := index(node, conditionType), read(node, g, conditionType)
	switch {
	case at < 0:
		node.Status.Conditions = append(node.Status.Conditions, c)
	case !was.ThisBoot || was.Status != report.Status:
		node.Status.Conditions[at] = c
	case was.Reason != report.Reason || was.Message != report.Message:
		c.LastTransitionTime = node.Status.Conditions[at].LastTransitionTime
		node.Status.Conditions[at] = c
	}
}

// Prune removes from the Node, in memory, the conditions of all gates that are not in keep.
func Prune(node *corev1.Node, keep []*v1alpha1.ReadinessGate) {
	node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return Orphaned(c, keep) })
}

// Orphaned reports whether the condition belongs to a ReadinessGate that is not in gates, or to a hold that none of them has.
func Orphaned(c corev1.NodeCondition, gates []*v1alpha1.ReadinessGate) bool {
	return (IsReport(c) || IsPodHoldReport(c)) && !slices.ContainsFunc(gates, func(g *v1alpha1.ReadinessGate) bool {
		return ConditionType(g) == c.Type || g.Spec.HoldPods != nil && PodHoldConditionType(g) == c.Type
	})
}

// Open reports whether the condition is True and was written since the last reboot. Only then may the taint be removed.
func (r Report) Open() bool {
	return r.ThisBoot && r.Status == corev1.ConditionTrue
}

// Expired reports whether the condition is Unknown, which means that the gate was open until its agent went away.
func (r Report) Expired() bool {
	return r.Status == corev1.ConditionUnknown
}

// Rebooted reports whether the node has rebooted, and the gate has not opened since.
func (r Report) Rebooted() bool {
	return r.Status != "" && !r.ThisBoot || r.Reason == v1alpha1.ReasonRebooted
}

// Due returns the reason why the taint should be restored, or "" if it should not. It returns "" for an open gate.
func (r Report) Due(mode v1alpha1.GateMode) string {
	switch {
	case r.Rebooted():
		return v1alpha1.ReasonRebooted
	case r.Expired():
		return v1alpha1.ReasonAgentGone
	case r.Reason == v1alpha1.ReasonProbeFailed && mode == v1alpha1.GateContinuous:
		return v1alpha1.ReasonProbeFailed
	}
	return ""
}
