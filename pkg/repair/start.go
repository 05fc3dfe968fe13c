package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/observed"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/maintenance/replacement"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// startDue begins the next step for each of the policy's Nodes that is due one.
func (p *pass) startDue(ctx context.Context, w *policyState) (err error) {
	for _, node := range w.selected {
		period := w.unhealthy[node.Name]
		if period == nil || lo.HasKey(w.nodeStatuses, node.Name) {
			continue
		}
		last := p.lastAttempt(ctx, w, node)
		shown := v1alpha1.RepairNode{Name: node.Name, Fault: period.fault, Step: nextStep(last)}
		shown.Action = w.step(shown.Step).Action
		if shown.State, shown.Message = p.obstacle(w, node, period, last); shown.State == "" {
			var failure error
			if shown, failure = p.start(ctx, w, node, shown); failure != nil {
				shown.State, shown.Message = v1alpha1.RepairLeftAlone, failure.Error()
			}
			err = errors.Join(err, failure)
		}
		w.nodeStatuses[node.Name] = shown
	}
	return err
}

// lastAttempt returns the policy's last attempt on the Node that has ended, or the zero Attempt if that was too long before this unhealthy period to count.
func (p *pass) lastAttempt(ctx context.Context, w *policyState, node *corev1.Node) progress.Attempt {
	last, _, _ := lo.FindLastIndexOf(progress.RepairsOf(node).Attempts, func(a progress.Attempt) bool { return a.Policy == w.Name && a.Outcome != "" })
	ended := p.waitStarts.Resume(ctx, observed.Wait{Object: node.UID, For: fmt.Sprint(w.UID, last.Request)}, last.End.Time, p.now)
	return lo.Ternary(cmp.Or(lo.FromPtr(w.unhealthy[node.Name]).began, p.now).Sub(ended) < w.Spec.ForgetAfter.Duration, last, progress.Attempt{})
}

func nextStep(last progress.Attempt) int32 {
	switch last.Outcome {
	case progress.Done, progress.Failed:
		return last.Step + 1
	case progress.CalledOff:
		return last.Step
	case progress.Dismissed:
	}
	return 1
}

// step returns the step with that number, from 1. Past the last, that is a Hold.
func (w *policyState) step(number int32) v1alpha1.RepairStep {
	if number < 1 || int(number) > len(w.Spec.Steps) {
		return v1alpha1.RepairStep{Action: v1alpha1.RepairHold}
	}
	return w.Spec.Steps[number-1]
}

// obstacle returns the state of a Node for which no step starts now, or "".
func (p *pass) obstacle(w *policyState, node *corev1.Node, period *unhealthyPeriod, last progress.Attempt) (state, message string) {
	// A monitor needs a moment to withdraw its report from before a reboot.
	lasts := max(period.lasts, lo.Ternary(last.Outcome == progress.Done, w.Spec.HealthyFor.Duration, time.Duration(0)))
	other, isTaken := lo.Find(p.requestsOf[node.Name], func(request *v1alpha1.NodeMaintenance) bool {
		return !request.Spec.DryRun && (!progress.HasEnded(request) || progress.Holds(request) || request.Spec.Repair != nil)
	})
	switch why := exemption(node); {
	case isTaken:
		if other.Labels[v1alpha1.RepairLabel] != w.Name && progress.Holds(other) {
			period.since = p.now
		}
		return v1alpha1.RepairLeftAlone, "nodemaintenance " + other.Name + " is for it"
	case why != "":
		// Whoever has the Node may be the cause, so the fault must last again afterwards.
		period.since = p.now
		return v1alpha1.RepairLeftAlone, why
	case !period.present:
		return v1alpha1.RepairWatching, fmt.Sprintf("the fault has passed less than %s ago", w.Spec.HealthyFor.Duration)
	case p.now.Sub(period.since) < lasts:
		return v1alpha1.RepairWatching, fmt.Sprintf("it has yet to be unhealthy for %s", lasts)
	case w.inStorm():
		return v1alpha1.RepairStorm, w.storm.Message
	case w.Spec.DryRun:
		return v1alpha1.RepairWouldRepair, "the policy is a dry run"
	}
	return "", ""
}

// start reads the Node from the API server first. The request's name follows from that Node's history, so no step is begun twice.
func (p *pass) start(ctx context.Context, w *policyState, cached *corev1.Node, shown v1alpha1.RepairNode) (v1alpha1.RepairNode, error) {
	node := &corev1.Node{}
	if err := p.live().Get(ctx, client.ObjectKeyFromObject(cached), node); err != nil {
		return shown, fmt.Errorf("reading node %s: %w", cached.Name, err)
	}
	source, err := replacement.Find(ctx, p.live(), node)
	if err != nil {
		return shown, err
	}
	_, present := faultOf(w.RepairPolicy, node)
	history := progress.RepairsOf(node)
	switch {
	case source.Claim != nil && source.Claim.Annotations[doNotRepair] == "true":
		shown.State, shown.Message = v1alpha1.RepairLeftAlone, "its NodeClaim is annotated "+doNotRepair
		return shown, nil
	case !present || exemption(node) != "" || history.Running() != nil || node.UID != cached.UID ||
		node.Annotations[v1alpha1.RepairsAnnotation] != cached.Annotations[v1alpha1.RepairsAnnotation]:
		shown.State, shown.Message = v1alpha1.RepairWatching, "it has just changed"
		return shown, nil
	}
	attempt := progress.Attempt{
		Serial: history.Serial + 1, NodeUID: node.UID, Policy: w.Name, Step: shown.Step, Action: shown.Action, Fault: shown.Fault, Start: metav1.NewTime(p.now),
		Request: fmt.Sprintf("repair-%s-%d", node.UID, history.Serial+1),
	}
	request := w.newRequest(node, attempt)
	if needsAgent(request) && nodestate.Unreachable(node) {
		shown.State, shown.Message = v1alpha1.RepairWatching, deadAgentMessage
		_, err := p.editHistory(ctx, node, func(history *progress.Repairs) {
			openAttempt(history, attempt)
			p.closeRunning(history, progress.Failed, deadAgentMessage)
		})
		return shown, err
	}
	if err := p.Create(ctx, request); err != nil {
		shown.State, shown.Message = v1alpha1.RepairWatching, "it has just changed"
		return shown, client.IgnoreAlreadyExists(fmt.Errorf("creating a nodemaintenance for node %s: %w", node.Name, err))
	}
	p.requestsOf[node.Name] = append(p.requestsOf[node.Name], request)
	message := fmt.Sprintf("Node %s has the fault %s, so repairpolicy %s takes step %d, %s, with nodemaintenance %s", node.Name, attempt.Fault, w.Name, attempt.Step, attempt.Action, request.Name)
	for _, on := range []client.Object{w.RepairPolicy, node} {
		p.event(on, corev1.EventTypeWarning, "RepairStarted", message)
	}
	_, err = p.editHistory(ctx, node, func(history *progress.Repairs) { openAttempt(history, attempt) })
	return running(request, attempt, "its nodemaintenance has just been created"), err
}

const deadAgentMessage = "its kubelet is silent, so its agent cannot reboot it"

func needsAgent(request *v1alpha1.NodeMaintenance) bool {
	return request.Spec.Action == v1alpha1.ActionReboot && progress.RebootSettings(request.Spec).Method == v1alpha1.RebootByAgent
}

func (w *policyState) newRequest(node *corev1.Node, attempt progress.Attempt) *v1alpha1.NodeMaintenance {
	step := w.step(attempt.Step)
	request := &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{
			Name: attempt.Request, Labels: map[string]string{v1alpha1.RepairLabel: w.Name},
			Annotations: map[string]string{v1alpha1.RepairAttemptAnnotation: string(lo.Must(json.Marshal(attempt)))},
		},
		Spec: v1alpha1.NodeMaintenanceSpec{
			NodeName: node.Name, Reboot: step.Reboot, Urgent: w.Spec.Urgent, Drain: w.Spec.Drain,
			Reason: fmt.Sprintf("repairpolicy %s, step %d, for %s", w.Name, attempt.Step, attempt.Fault),
			Repair: &v1alpha1.MaintenanceRepair{While: w.matches(), Template: step.TemplateRef},
		},
	}
	// A Hold that failed at a deadline would give its Node back.
	if d := w.Spec.Deadline; d != nil && (step.Action != v1alpha1.RepairHold || d.Then == v1alpha1.DeadlineForce) {
		request.Spec.Deadline = d
	}
	if slices.Contains([]v1alpha1.RepairAction{v1alpha1.RepairReboot, v1alpha1.RepairReplace}, step.Action) {
		request.Spec.Action = v1alpha1.MaintenanceAction(step.Action)
	}
	return request
}

func (w *policyState) matches() []v1alpha1.ConditionMatch {
	return lo.Map(w.Spec.Unhealthy, func(f v1alpha1.Fault, _ int) v1alpha1.ConditionMatch { return f.ConditionMatch })
}
