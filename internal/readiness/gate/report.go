// Package gate is the evidence that the agent and the guard share: what a Node
// says about a readiness gate. Both judge it with these functions, so that one
// never undoes the other's work.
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

// A Report is a gate's condition on a Node. Its Status is empty if there is none.
//
// The message ends in "[gate UID, boot ID]". A condition has no other room for
// those, and the agent may write nothing but conditions.
type Report struct {
	Status corev1.ConditionStatus
	Reason string
	// Message is without the stamp.
	Message string
	// ThisBoot is false for a report from before a reboot.
	ThisBoot bool
	Written  time.Time
}

// ConditionType returns the type of the gate's condition.
func ConditionType(g *v1alpha1.ReadinessGate) corev1.NodeConditionType {
	return corev1.NodeConditionType(v1alpha1.GateConditionPrefix + g.Name)
}

// IsReport tells a gate's condition from a Node's others.
func IsReport(c corev1.NodeCondition) bool {
	return strings.HasPrefix(string(c.Type), v1alpha1.GateConditionPrefix)
}

const stampStart = " [gate "

func stamp(g *v1alpha1.ReadinessGate) string {
	return stampStart + string(g.UID) + ", boot "
}

// Unstamped returns a condition's message as [Read] would, for a caller that does not have the gate.
func Unstamped(message string) string {
	message, _, _ = strings.Cut(message, stampStart)
	return message
}

func index(node *corev1.Node, g *v1alpha1.ReadinessGate) int {
	want := ConditionType(g)
	return slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == want })
}

// Read returns the gate's report. That of an earlier gate of the same name is none.
func Read(node *corev1.Node, g *v1alpha1.ReadinessGate) Report {
	at := index(node, g)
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
		ThisBoot: strings.TrimSuffix(boot, "]") == node.Status.NodeInfo.BootID, Written: c.LastHeartbeatTime.Time,
	}
}

// Write sets the gate's condition in memory, for the Node's present boot. It changes nothing if that says the same already.
func Write(node *corev1.Node, g *v1alpha1.ReadinessGate, report Report, now time.Time) {
	c := corev1.NodeCondition{
		Type: ConditionType(g), Status: report.Status, Reason: report.Reason,
		Message:           fmt.Sprint(report.Message, stamp(g), node.Status.NodeInfo.BootID, "]"),
		LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
	}
	at, was := index(node, g), Read(node, g)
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

// Prune drops, in memory, the conditions of all gates but these.
func Prune(node *corev1.Node, keep []*v1alpha1.ReadinessGate) {
	node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return Orphaned(c, keep) })
}

// Orphaned reports whether the condition is a gate's, and of none of these.
func Orphaned(c corev1.NodeCondition, gates []*v1alpha1.ReadinessGate) bool {
	return IsReport(c) && !slices.ContainsFunc(gates, func(g *v1alpha1.ReadinessGate) bool { return ConditionType(g) == c.Type })
}

// Open is the only ground for lifting the taint.
func (r Report) Open() bool {
	return r.ThisBoot && r.Status == corev1.ConditionTrue
}

// Expired reports whether the gate was open until its agent went away.
func (r Report) Expired() bool {
	return r.Status == corev1.ConditionUnknown
}

// Rebooted reports whether the node has rebooted, and the gate has not opened since.
func (r Report) Rebooted() bool {
	return r.Status != "" && !r.ThisBoot || r.Reason == v1alpha1.ReasonRebooted
}

// Due returns the ground for restoring the taint, or "". An open gate has none.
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
