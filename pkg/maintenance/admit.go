package maintenance

import (
	"cmp"
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// admit admits the request once the budget has room for its Node. The cache is enough to decide that a request must
// wait. Admitting or failing a request needs the API server, because the cache may lack the latest admission.
func (p *pass) admit(ctx context.Context) (bool, error) {
	// Reset the status, to drop any results of a dry run.
	was := p.request.Status
	p.request.Status = v1alpha1.NodeMaintenanceStatus{
		Phase: was.Phase, Conditions: was.Conditions, LastUpdate: was.LastUpdate, Arrival: cmp.Or(was.Arrival, p.request.ResourceVersion),
		// A request that has lost its finalizer is admitted again, and must not repeat its action.
		Reboot: was.Reboot, Tasks: was.Tasks, Replacement: was.Replacement,
	}
	if was.Reboot != nil || was.Replacement != nil {
		p.request.Status.DrainStartTime, p.request.Status.DrainEndTime, p.request.Status.LatePodsAfter = was.DrainStartTime, was.DrainEndTime, was.LatePodsAfter
	}
	v, unmet, err := p.checkFromCache(ctx)
	if err == nil && !unmet && (v.reason == "" || v.final) {
		p.admitting.Lock()
		defer p.admitting.Unlock()
		v, err = p.confirmAdmission(ctx)
	}
	if err != nil {
		return false, err
	}
	if v.reason != "" {
		if p.set(v1alpha1.ConditionAdmitted, v.reason, v.message); v.final {
			p.fail(v.reason, v.message)
		} else {
			p.wait(v.reason, v.message)
			p.showHold(v.hold)
			p.queuedFor = v.queuedFor
			p.requeue = lo.Ternary(v.hold.Until.IsZero(), steadyInterval, min(v.hold.Until.Sub(p.now), steadyInterval))
			if unmet {
				p.requeue = WaitDurationOnDrainError
			}
		}
		return false, nil
	}
	if err := p.startIntervals(ctx, v.node); err != nil {
		return false, err
	}
	p.recentAdmissions.add(p.request.Name)
	if err := p.editFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return false, err
	}
	p.request.Status.NodeUID = string(v.node.UID)
	p.set(v1alpha1.ConditionAdmitted, v1alpha1.ConditionAdmitted, "the budget has room for the node")
	p.wait(v1alpha1.ConditionAdmitted, "the node's lease is next")
	if err := p.save(ctx); err != nil {
		// Discard the admission, so that it cannot be saved after the lock is released.
		p.request = p.saved.DeepCopy()
		return false, err
	}
	p.justAdmitted = true
	return true, nil
}

// withdraw takes the admission back from a request that has not cordoned its Node, so that it takes no place in the budget
// while it waits.
func (p *pass) withdraw(ctx context.Context, d decision) error {
	if err := p.releaseLease(ctx); err != nil {
		return err
	}
	meta.RemoveStatusCondition(&p.request.Status.Conditions, v1alpha1.ConditionLeaseHeld)
	p.set(v1alpha1.ConditionAdmitted, d.reason, d.message)
	p.showHold(*p.hold)
	p.report(d)
	if err := p.save(ctx); err != nil {
		return err
	}
	return p.editFinalizer(ctx, controllerutil.RemoveFinalizer)
}

// checkFromCache returns the request's admission, and whether that comes from a precondition that is not met.
func (p *pass) checkFromCache(ctx context.Context) (_ admission, unmet bool, _ error) {
	swept, isSwept := p.lastSweep.of(p.saved, p.now)
	// Preconditions cost API requests, so those of a request far back in the queue are checked only when its status changes.
	// A repair's are always checked, because its timeouts go by them.
	if isSwept && swept.queuedFor != "" && !swept.isOutdated() && p.request.Spec.Repair == nil {
		return swept.admission, false, nil
	}
	if d, err := p.checkPreconditions(ctx); err != nil || d.reason != "" {
		return admission{reason: d.reason, message: d.message, final: d.final}, true, err
	}
	if waitsForPrecondition(p.request) {
		meta.RemoveStatusCondition(&p.request.Status.Conditions, v1alpha1.ConditionAdmitted)
	} else if isSwept {
		return swept.admission, false, nil
	}
	v, err := p.checkCachedAdmission(ctx)
	return v, false, err
}

func (p *pass) checkCachedAdmission(ctx context.Context) (admission, error) {
	requests, err := listRequests(ctx, p.Client)
	if err != nil {
		return admission{}, err
	}
	return p.checkAdmission(ctx, requests, p.Client, p.policyReader())
}

// confirmAdmission checks the admission again with the API server. The caller must hold p.admitting. A failed request is never
// retried, so a failure is confirmed with a full list of the requests.
func (p *pass) confirmAdmission(ctx context.Context) (admission, error) {
	if p.cache != nil {
		requests, err := p.recentAdmissions.listRequests(ctx, p.cache, p.live())
		if err != nil {
			return admission{}, err
		}
		if v, err := p.checkAdmission(ctx, requests, p.live(), p.live()); err != nil || !v.final {
			return v, err
		}
	}
	requests, err := listRequests(ctx, p.live())
	if err != nil {
		return admission{}, err
	}
	return p.checkAdmission(ctx, requests, p.live(), p.live())
}

// checkAdmission decides whether the request can be admitted. It reads this request's Node from nodeReader, and the other Nodes
// from the cache.
func (p *pass) checkAdmission(ctx context.Context, requests []*v1alpha1.NodeMaintenance, nodeReader, policyReader client.Reader) (admission, error) {
	policies, err := p.readPolicies(ctx, policyReader, p.now)
	if err != nil {
		p.wait(v1alpha1.ReasonPolicyInvalid, "no drain starts while the policies are unknown: "+err.Error())
		return admission{}, err
	}
	name, own := nodeName(p.request), &corev1.Node{}
	fleet, err := p.readFleet(ctx)
	if err := cmp.Or(err, client.IgnoreNotFound(nodeReader.Get(ctx, client.ObjectKey{Name: name}, own))); err != nil {
		return admission{}, fmt.Errorf("counting unavailable nodes: %w", err)
	}
	return judge(p.request, requests, fleet, rules{p.Budget, policies, p.now, map[string]*corev1.Node{name: lo.Ternary(own.Name == "", nil, own)}}), nil
}
