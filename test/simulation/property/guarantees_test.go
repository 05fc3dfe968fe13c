package property

import (
	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/faultinject"
)

// Each failure starts with "broken: " and the name of the guarantee, which test/simulation/mutants reports.

// lasting are the conditions that stay True once they are. Drifted is another writer's.
var lasting = []string{
	v1.ConditionTypeLaunched, v1.ConditionTypeRegistered, v1.ConditionTypeInitialized, status.ConditionReady,
	v1.ConditionTypeInstanceTerminating, v1.ConditionTypeDrifted,
}

// observe checks the world after a write or a provider call.
func (w *world) observe(byController bool) {
	w.nodeLog.record(func(was, is *corev1.Node) {
		for label, place := range map[string]int{v1.NodeRegisteredLabelKey: beforeRegistration, v1.NodeInitializedLabelKey: beforeInitialization} {
			if w.composition == customSteps && is != nil && is.Labels[label] != "" && !w.lifeOf(is.Name).passed[place] {
				w.t.Fatalf("broken: a step holds the stages after it: node %s has the label %s", is.Name, label)
			}
		}
		if byController && !hasStartupTaint(was) && hasStartupTaint(is) {
			c := w.lifeOf(is.Name)
			if c.tainted++; c.tainted > 1 {
				w.t.Fatalf("broken: a startup taint is applied once: node %s got it again", is.Name)
			}
		}
	})
	w.claimLog.record(func(was, is *v1.NodeClaim) {
		if was != nil && is != nil {
			w.checkChange(was, is, byController)
		}
	})
	for _, c := range w.claims {
		switch live := len(w.cloud.InstancesOf(c.created.UID)); {
		case live > 1:
			w.t.Fatalf("broken: at most one instance: %s has %d", c.name(), live)
		case live > 0 && w.claimLog.now()[c.name()] == nil:
			w.t.Fatalf("broken: no instance outlives its claim: %s is gone, and its instance runs", c.name())
		}
	}
}

func (w *world) checkChange(was, is *v1.NodeClaim, byController bool) {
	for _, condition := range lasting {
		if isTrue(was, condition) && !isTrue(is, condition) {
			w.t.Fatalf("broken: no True condition reverts: %s of %s did", condition, is.Name)
		}
	}
	if !isTrue(was, v1.ConditionTypeInitialized) && isTrue(is, v1.ConditionTypeInitialized) && hasStartupTaint(w.nodeLog.now()[is.Name]) {
		w.t.Fatalf("broken: not Initialized under a startup taint: %s is", is.Name)
	}
	if byController && was.DeletionTimestamp.IsZero() && !is.DeletionTimestamp.IsZero() && isTrue(was, v1.ConditionTypeRegistered) {
		w.t.Fatalf("broken: a registered claim is not timed out: %s was", is.Name)
	}
}

// checkFresh is told of a call before it is made.
func (p *process) checkFresh(c faultinject.Call) {
	if c.Object == nil {
		return
	}
	read, written := c.Object.GetResourceVersion(), p.heard[hearing{p.running, c.Object.GetUID()}]
	if order, err := resourceversion.CompareResourceVersion(read, written); err == nil && order < 0 {
		p.t.Fatalf("broken: no act on a copy older than our last write: %s is from version %s, after we wrote %s", c.Name, read, written)
	}
}

// checkStepsPassed is told of a call before it is made.
func (p *process) checkStepsPassed(c faultinject.Call) {
	passed := p.working.passed
	if c.Name == faultinject.Create && p.composition == customSteps && !passed[beforeLaunch] {
		p.t.Fatalf("broken: a step holds the stages after it: %s is launched", p.working.name())
	}
	if c.Name == faultinject.Delete && p.hasDeletionStep() && !passed[beforeTermination] {
		p.t.Fatalf("broken: a deletion step holds the instance: that of %s is terminated", p.working.name())
	}
}

// checkConverged wants every claim to be a working node, or gone for a reason.
func (w *world) checkConverged() {
	for _, c := range w.claims {
		claim, instances := w.claimLog.now()[c.name()], w.cloud.InstancesOf(c.created.UID)
		switch {
		case claim == nil && !c.doomed:
			w.t.Fatalf("broken: every claim converges: %s was given up for no reason", c.name())
		case claim == nil:
		case !claim.DeletionTimestamp.IsZero() || !isTrue(claim, v1.ConditionTypeInitialized):
			w.t.Fatalf("broken: every claim converges: %s is stuck with %+v", c.name(), claim.Status.Conditions)
		case len(instances) == 0 && !c.doomed, len(instances) > 0 && instances[0].Status.ProviderID != claim.Status.ProviderID:
			w.t.Fatalf("broken: every claim converges: %s records an instance that does not run", c.name())
		}
	}
}

func (w *world) checkEmpty() {
	for _, c := range w.claims {
		if claim := w.claimLog.now()[c.name()]; claim != nil {
			w.t.Fatalf("broken: every claim converges: the deletion of %s is stuck with %+v", c.name(), claim.Status.Conditions)
		}
	}
}

func (w *world) conditions(claim *v1.NodeClaim) status.ConditionSet {
	return claim.StatusConditions(status.WithClock(w.clock))
}

func isTrue(claim *v1.NodeClaim, condition string) bool {
	return claim.StatusConditions(status.WithObservedOnly()).Get(condition).IsTrue()
}
