package repair

import (
	"cmp"
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A repair is a step that has its request.
type repair struct {
	*pass
	request *v1alpha1.NodeMaintenance
	attempt progress.Attempt
	node    *corev1.Node
	// policy is nil if that has been deleted.
	policy *policyState
}

// A stepResult says whether a step ends. One that ends with no outcome has done nothing, and is forgotten.
type stepResult struct {
	ends    bool
	outcome progress.Outcome
	message string
}

func ending(outcome progress.Outcome, message string) stepResult {
	return stepResult{ends: true, outcome: outcome, message: message}
}

// follow takes a step's request further, or ends it.
func (p *pass) follow(ctx context.Context, request *v1alpha1.NodeMaintenance, attempt progress.Attempt) (err error) {
	r := &repair{pass: p, request: request, attempt: attempt, node: p.nodes[request.Spec.NodeName]}
	r.policy, _ = lo.Find(p.policies, func(w *policyState) bool { return w.Name == attempt.Policy })
	if r.node == nil || r.node.UID != attempt.NodeUID || r.node.DeletionTimestamp != nil {
		return r.followWithoutNode(ctx)
	}
	history := progress.RepairsOf(r.node)
	switch current := history.Running(); {
	// The process has died before it could open the attempt, or the cache is behind and the write fails.
	case current == nil && history.Serial < attempt.Serial:
		if r.node, err = p.editHistory(ctx, r.node, func(history *progress.Repairs) { openAttempt(history, attempt) }); err != nil {
			return err
		}
	case current == nil || current.Request != request.Name:
		return r.removeIfClosed(ctx)
	}
	v, err := r.judge(ctx)
	if v.ends && err == nil {
		return r.end(ctx, v)
	}
	r.show(lo.Ternary(err == nil, v.message, fmt.Sprint(err)))
	return err
}

// followWithoutNode lets a replacement finish. Any other request ends by itself once it sees that the Node is gone.
func (r *repair) followWithoutNode(ctx context.Context) error {
	if !progress.HasEnded(r.request) {
		r.show(progress.State(r.request).Message)
		return nil
	}
	if r.request.DeletionTimestamp != nil {
		return nil
	}
	if keeps, err := r.keepsMachine(ctx); keeps || err != nil {
		return err
	}
	err := r.remove(ctx)
	if err == nil {
		r.meters.countEnded(r.attempt, lo.Ternary(r.request.Status.Phase == v1alpha1.MaintenanceCompleted, progress.Done, progress.Failed))
	}
	return err
}

// keepsMachine reports whether the request still protects a machine whose Node has been deleted. Someone may be working on it, and some
// remediators delete the Node themselves.
func (r *repair) keepsMachine(ctx context.Context) (bool, error) {
	if r.policy == nil || !nodestate.HoldsMachine(r.request) || r.attempt.Action == v1alpha1.RepairReplace {
		return false, nil
	}
	remediation, err := r.findRemediation(ctx)
	if remediation != nil {
		r.show("its Node has been deleted, and its " + r.remediationKind() + " is at work")
		return successOf(remediation).Status != metav1.ConditionTrue && r.waitedFor(remediation.GetUID(), "remediation") < r.policy.step(r.attempt.Step).Timeout.Duration, nil
	}
	shown := running(r.request, r.attempt, "its Node has been deleted; once the machine is mended or gone, delete nodemaintenance "+r.request.Name)
	shown.State = v1alpha1.RepairNeedsPerson
	r.policy.nodeStatuses[shown.Name] = shown
	return r.attempt.Action != v1alpha1.RepairRemediate, err
}

// removeIfClosed asks the API server, since the cache may not show the attempt's opening yet.
func (r *repair) removeIfClosed(ctx context.Context) error {
	node := &corev1.Node{}
	if err := r.live().Get(ctx, client.ObjectKeyFromObject(r.node), node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if history := progress.RepairsOf(node); history.Serial < r.attempt.Serial && history.Running() == nil || lo.FromPtr(history.Running()).Request == r.request.Name {
		return nil
	}
	return r.remove(ctx)
}

func (r *repair) hasCordoned() bool {
	return !r.request.Status.DrainStartTime.IsZero() || progress.Holds(r.request) && nodestate.Held(r.node)
}

// unhealthyPeriod is nil once the Node has been well for the policy's healthyFor.
func (r *repair) unhealthyPeriod() *unhealthyPeriod {
	return r.policy.unhealthy[r.node.Name]
}

func (r *repair) judge(ctx context.Context) (stepResult, error) {
	state := progress.State(r.request)
	switch {
	case r.request.Status.Phase == v1alpha1.MaintenanceCompleted:
		return ending(progress.Done, state.Message), nil
	case r.request.DeletionTimestamp != nil:
		return ending(progress.Dismissed, dismissedMessage), nil
	case r.request.Status.Phase == v1alpha1.MaintenanceFailed:
		return ending(lo.Ternary(state.Reason == v1alpha1.ReasonDuplicateRequest, "", progress.Failed), state.Message), nil
	case r.policy == nil:
		return ending(lo.Ternary(r.hasCordoned(), progress.CalledOff, ""), "its repairpolicy has been deleted"), nil
	case !r.hasCordoned() && r.withdrawal() != "":
		return ending("", r.withdrawal()), nil
	case r.unhealthyPeriod() == nil && len(lo.FromPtr(r.request.Spec.Repair).While) > 0 && r.request.Status.Reboot == nil && !progress.IsBeingReplaced(r.request):
		if v, err := r.callOff(ctx); v.ends || err != nil {
			return v, err
		}
	case r.attempt.Action == v1alpha1.RepairReboot && r.rebootFailure() != "":
		return ending(progress.Failed, r.rebootFailure()), nil
	}
	return r.advanceStep(ctx)
}

// withdrawal says why a step that has not cordoned its Node is no longer wanted, or is "".
func (r *repair) withdrawal() string {
	switch {
	case r.unhealthyPeriod() == nil:
		return "the fault has passed"
	case r.policy.inStorm():
		return r.policy.storm.Message
	case r.policy.Spec.DryRun:
		return "the policy is a dry run"
	case r.policy.step(r.attempt.Step).Action != r.attempt.Action:
		return "the policy's steps have changed"
	}
	return exemption(r.node)
}

// callOff is for a Node that is well again, while the request still depends on the fault.
func (r *repair) callOff(ctx context.Context) (stepResult, error) {
	if remediation, err := r.findRemediation(ctx); remediation != nil || err != nil {
		return stepResult{}, err
	}
	return lo.Ternary(r.continuesWithoutFault(ctx), stepResult{}, ending(progress.CalledOff, "the fault has passed, or the policy no longer selects the node")), nil
}

// continuesWithoutFault reports whether the step goes on once it has begun, even if the fault passes. A drain can hide a fault
// by taking the load away, so a step that was called off is carried through the next time.
func (r *repair) continuesWithoutFault(ctx context.Context) bool {
	return r.attempt.Action == v1alpha1.RepairHold || r.lastAttempt(ctx, r.policy, r.node).Outcome == progress.CalledOff
}

// rebootFailure says why the reboot will not come, or is "".
func (r *repair) rebootFailure() string {
	state := progress.State(r.request)
	agentIsDead := needsAgent(r.request) && nodestate.Unreachable(r.node)
	switch waited := r.waitedFor(r.request.UID, lo.Ternary(agentIsDead, deadAgentMessage, state.Reason)); {
	// Without a fault no next step would follow, so the request stays, and raises its own alert.
	case state.Reason == v1alpha1.ReasonRebootTimedOut && r.unhealthyPeriod() != nil:
		return state.Message
	case r.request.Status.Reboot != nil:
	case agentIsDead && waited >= r.policy.Spec.HealthyFor.Duration:
		return deadAgentMessage
	case state.Reason == v1alpha1.ReasonRebooterUnavailable && waited >= r.policy.step(r.attempt.Step).Timeout.Duration:
		return state.Message
	}
	return ""
}

// advanceStep runs the step's remediator, and keeps the request's spec.repair current.
func (r *repair) advanceStep(ctx context.Context) (stepResult, error) {
	v, edited := stepResult{message: cmp.Or(progress.State(r.request).Message, "no controller has seen its nodemaintenance yet")}, r.request.DeepCopy()
	if edited.Spec.Repair == nil {
		return v, nil
	}
	if edited.Spec.Urgent = edited.Spec.Urgent || r.policy.Spec.Urgent; !r.hasCordoned() {
		edited.Spec.Repair.While = r.policy.matches()
		return v, r.update(ctx, edited)
	}
	var fencedBy string
	if edited.Spec.Repair.Template != nil {
		remediated, source, err := r.remediate(ctx)
		if remediated.ends || err != nil {
			return remediated, err
		}
		v.message, fencedBy = cmp.Or(remediated.message, v.message), source
	}
	if r.continuesWithoutFault(ctx) {
		edited.Spec.Repair.While = nil
	}
	var doubt string
	if edited.Spec.Repair.MachineOff, doubt = r.proveOff(ctx, fencedBy); doubt != "" && len(r.request.Status.PendingPods) > 0 {
		v.message = "its pods cannot run elsewhere without proof that the machine is off: " + doubt + ". Meanwhile, " + v.message
	}
	return v, r.update(ctx, edited)
}

func (r *repair) update(ctx context.Context, edited *v1alpha1.NodeMaintenance) error {
	if equality.Semantic.DeepEqual(edited.Spec, r.request.Spec) {
		return nil
	}
	return guarded.Patch(ctx, r.Client, r.request, edited)
}

// end closes the attempt, and only then deletes the request.
func (r *repair) end(ctx context.Context, v stepResult) error {
	// What the cache shows of the request may be over, such as that it has not begun.
	current := &v1alpha1.NodeMaintenance{}
	if err := r.live().Get(ctx, client.ObjectKeyFromObject(r.request), current); err != nil || current.ResourceVersion != r.request.ResourceVersion {
		r.show(progress.State(r.request).Message)
		return client.IgnoreNotFound(err)
	}
	message := text.Truncate(v.message, maxMessageBytes)
	if _, err := r.editHistory(ctx, r.node, func(history *progress.Repairs) { r.closeRunning(history, v.outcome, message) }); err != nil {
		return err
	}
	if r.policy != nil && r.unhealthyPeriod() != nil && v.outcome == progress.Done {
		r.unhealthyPeriod().since = r.now
	}
	if v.outcome != "" {
		r.meters.countEnded(r.attempt, v.outcome)
	}
	r.event(r.node, lo.Ternary(v.outcome == progress.Failed, corev1.EventTypeWarning, corev1.EventTypeNormal), "Repair"+cmp.Or(string(v.outcome), "Withdrawn"),
		fmt.Sprintf("Step %d of repairpolicy %s, %s, has ended: %s", r.attempt.Step, r.attempt.Policy, r.attempt.Action, message))
	return r.remove(ctx)
}

// remove has the remediator let go first, so that it does not act on a Node that is back in service.
func (r *repair) remove(ctx context.Context) error {
	if gone, err := r.deleteRemediation(ctx); !gone || r.request.DeletionTimestamp != nil {
		return err
	}
	return client.IgnoreNotFound(r.Delete(ctx, r.request, client.Preconditions{UID: &r.request.UID}))
}

func (r *repair) show(message string) {
	if r.policy != nil {
		r.policy.nodeStatuses[r.request.Spec.NodeName] = running(r.request, r.attempt, message)
	}
}

func running(request *v1alpha1.NodeMaintenance, attempt progress.Attempt, message string) v1alpha1.RepairNode {
	return v1alpha1.RepairNode{
		Name: request.Spec.NodeName, Fault: attempt.Fault, Step: attempt.Step, Action: attempt.Action, Request: request.Name, Message: message,
		State: lo.Ternary(attempt.Action == v1alpha1.RepairHold, v1alpha1.RepairNeedsPerson, v1alpha1.RepairRepairing),
	}
}
