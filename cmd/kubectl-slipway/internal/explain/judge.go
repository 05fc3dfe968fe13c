package explain

import (
	"slices"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Judge builds a node's Report from its Facts. It makes no API calls.
func Judge(f *Facts) Report {
	r := Report{NodePool: f.poolName(), Timeline: f.timeline(), Blockers: []Blocker{}, Recorded: f.recorded(), Unchecked: f.Unchecked}
	if f.Claim != nil {
		r.NodeClaim = f.Claim.Name
	}
	if f.Node != nil {
		r.Node, r.Repairs, r.PastRepairs = f.Node.Name, f.Repairs, f.pastRepairs()
	}
	if !f.deleted().IsZero() {
		r.Stage, r.Blockers, r.Departure = Terminating, append(r.Blockers, f.termination()...), f.departureCause()
		return r
	}

	unfit := slices.Concat(f.joining(), f.unfit())
	limit, spared := f.arrivalDeadline()
	r.Stage, r.Blockers = f.stage(len(unfit) > 0), append(r.Blockers, until(limit, unfit)...)
	r.Notes = slices.Concat(spared, f.customNotes(), f.failedRequests())
	if f.Node == nil {
		return r
	}
	r.Blockers = append(r.Blockers, f.health()...)
	r.Notes = slices.Concat(r.Notes, f.daemonsDown(r.Blockers), f.otherTaints(), f.releaseNotes(), f.comingRollouts())

	// The rules of the drain depend on who is taking the node out of service.
	switch request := f.request(); {
	case request != nil:
		r.Blockers = append(r.Blockers, f.maintenance(request)...)
		if request.Status.DrainStartTime.IsZero() {
			r.IfDrained = f.keptPods()
		}
	case f.is(v1.ConditionTypeDrifted) || f.disrupted():
		r.Blockers = slices.Concat(r.Blockers, f.cordon(), f.disruption())
	case f.Node.Spec.Unschedulable:
		r.Blockers, r.IfDrained = slices.Concat(r.Blockers, f.cordon(), f.heldPods(f.movable())), f.leases()
	default:
		r.IfDrained = slices.Concat(f.optOuts(f.Pods), f.heldPods(f.movable()), f.furtherLackOfConsent(), f.leases())
	}
	r.Blockers, r.Stays = append(r.Blockers, f.integrity()...), f.stays()
	f.dateBudgets(r.Blockers, r.IfDrained)
	return r
}
