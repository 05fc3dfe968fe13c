package agent

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/internal/readiness/probe"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// settled reports whether a gate needs no more probing until the next reboot. An expired condition counts as open
// here, because only the condition of an open gate can expire.
func settled(g *v1alpha1.ReadinessGate, was gate.Report) bool {
	return g.Spec.Mode != v1alpha1.GateContinuous && (was.Open() || was.ThisBoot && was.Expired())
}

// nextReport returns the gate's new Node condition, or false if the condition should stay as it is.
func nextReport(g *v1alpha1.ReadinessGate, was gate.Report, verdict *probe.Verdict) (gate.Report, bool) {
	switch {
	case settled(g, was) || verdict != nil && verdict.Open:
		return gate.Report{Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonProbesPassed, Message: "every probe passed"}, true
	case verdict == nil:
		return gate.Report{}, false
	}
	reason := v1alpha1.ReasonNotYetOpen
	if was.Rebooted() {
		reason = v1alpha1.ReasonRebooted
	} else if g.Spec.Mode == v1alpha1.GateContinuous && (was.Open() || was.Expired() || was.Reason == v1alpha1.ReasonProbeFailed) {
		// Only a gate that was open gets ProbeFailed. Otherwise a mistake in a new gate would taint running Nodes.
		reason = v1alpha1.ReasonProbeFailed
	}
	return gate.Report{Status: corev1.ConditionFalse, Reason: reason, Message: fmt.Sprintf("%s; the owner is %s", verdict.Problems, g.Spec.Owner)}, true
}
