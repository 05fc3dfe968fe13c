package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/lineup"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// patience is how long a request may wait for something that only its own Node lacks, before that Node is passed over.
const patience = time.Minute

// count brings status.requests, status.done and status.failures up to date with the rollout's requests.
func (p *pass) count() {
	status := &p.Rollout.Status
	if token := p.Rollout.Annotations[v1alpha1.ResumeAnnotation]; token != "" && token != status.Resumed {
		status.Resumed, status.Failures = token, nil
		p.setState(v1alpha1.ReasonProgressing, "the rollout is resumed")
	}
	known := lo.KeyBy(status.Requests, func(r v1alpha1.RolloutRequest) string { return r.UID })
	status.Requests = lo.Map(p.own, func(request *v1alpha1.NodeMaintenance, _ int) v1alpha1.RolloutRequest {
		was := known[string(request.UID)].Counted
		delete(known, string(request.UID))
		return recordOf(request, p.countRequest(request, was))
	})
	for _, gone := range known {
		// Creating it again would fight whoever has deleted it.
		if gone.Counted == "" && lo.HasKey(p.entries, gone.Node) {
			p.addDeletion(gone.Node, gone.Name)
		}
	}
}

func recordOf(request *v1alpha1.NodeMaintenance, counted string) v1alpha1.RolloutRequest {
	return v1alpha1.RolloutRequest{Name: request.Name, UID: string(request.UID), Node: request.Spec.NodeName, Counted: counted}
}

// countRequest returns how the request is counted from now on, and adds it to that count unless it was there.
func (p *pass) countRequest(request *v1alpha1.NodeMaintenance, was string) string {
	switch state, deleted := progress.State(request), !request.DeletionTimestamp.IsZero(); {
	case request.Status.Phase == v1alpha1.MaintenanceCompleted:
		p.Rollout.Status.Done += lo.Ternary[int32](was == v1alpha1.CountedDone, 0, 1)
		return v1alpha1.CountedDone
	case deleted && was != "":
		return was
	case hasLostItsNode(request):
		return v1alpha1.CountedWithdrawn
	case request.Status.Phase == v1alpha1.MaintenanceFailed || progress.IsStalled(request):
		if was != v1alpha1.CountedFailed {
			p.addFailure(request.Spec.NodeName, state.Reason, "nodemaintenance "+request.Name+": "+state.Message)
		}
		return v1alpha1.CountedFailed
	case deleted:
		p.addDeletion(request.Spec.NodeName, request.Name)
		return v1alpha1.CountedFailed
	}
	return ""
}

// hasLostItsNode is true if someone else has deleted or taken the Node. One that goes after the order to reboot may have died of
// it, which is a failure.
func hasLostItsNode(request *v1alpha1.NodeMaintenance) bool {
	return request.Status.Phase == v1alpha1.MaintenanceFailed && !hasTouchedMachine(request) &&
		slices.Contains([]string{v1alpha1.ReasonNodeNotFound, v1alpha1.ReasonNodeGone, v1alpha1.ReasonDuplicateRequest}, progress.State(request).Reason)
}

func hasTouchedMachine(request *v1alpha1.NodeMaintenance) bool {
	return request.Status.Reboot != nil || request.Status.Tasks.AfterDrain.State != "" || progress.IsBeingReplaced(request)
}

func (p *pass) addDeletion(node, request string) {
	p.addFailure(node, v1alpha1.ReasonRequestDeleted, "someone has deleted nodemaintenance "+request+" before it completed")
}

func (p *pass) addFailure(node, reason, message string) {
	if status := &p.Rollout.Status; !p.hasFailed(node) {
		status.Failures = append(status.Failures, v1alpha1.RolloutFailure{Node: node, Reason: reason, Message: text.Truncate(message, maxMessageBytes)})
	}
}

func (p *pass) hasFailed(node string) bool {
	return slices.ContainsFunc(p.Rollout.Status.Failures, func(f v1alpha1.RolloutFailure) bool { return f.Node == node })
}

// withdrawUnneeded marks the requests that have not been admitted, and would not be created now. Each would keep a place from a
// Node that can begin.
func (p *pass) withdrawUnneeded() {
	limits := sync.OnceValue(p.takeCensus)
	for at, request := range p.own {
		record := &p.Rollout.Status.Requests[at]
		if record.Counted != "" || hasBegun(request) {
			continue
		}
		entry, due := p.entries[request.Spec.NodeName]
		if !due || entry.Reason != "" && entry.Reason != v1alpha1.ReasonMinInterval || p.stop().Reason != "" || p.givesUpOn(request, entry.Node, limits) {
			record.Counted = v1alpha1.CountedWithdrawn
		}
	}
}

// givesUpOn passes over a Node whose request has long waited for something that the forecast did not show.
func (p *pass) givesUpOn(request *v1alpha1.NodeMaintenance, node *corev1.Node, limits func() *census.Census) bool {
	state := progress.State(request)
	if state.Reason == v1alpha1.ReasonQueued {
		state.Reason = limits().Refuse(node).Reason
	}
	waited := p.Now.Sub(p.waitStarts.Since(request.UID, state.Reason, p.Now))
	switch state.Reason {
	case v1alpha1.ReasonRebooterUnavailable, v1alpha1.ReasonLocalVolume, v1alpha1.ReasonPoolAtLimit:
		if waited >= patience {
			p.forecasts.remember(request.Spec.NodeName, lineup.Forecast{Prospect: lineup.BlocksForGood, Cause: state.Message}, p.Now.Add(passedOverFor))
		}
	case v1alpha1.ReasonLabelLimit, v1alpha1.ReasonPolicyLimit, v1alpha1.ReasonControlPlane:
	default:
		return false
	}
	return waited >= patience
}

func hasBegun(request *v1alpha1.NodeMaintenance) bool {
	return controllerutil.ContainsFinalizer(request, v1alpha1.MaintenanceFinalizer) || !request.Status.DrainStartTime.IsZero() && !progress.HasEnded(request)
}

// deleteCounted deletes the requests that have given their Node back. One that has failed stays to be read until the rollout is resumed.
func (p *pass) deleteCounted(ctx context.Context) error {
	status := &p.Rollout.Status
	for at, request := range slices.Backward(p.own) {
		counted := status.Requests[at].Counted
		if counted == "" || hasBegun(request) || counted == v1alpha1.CountedFailed && p.hasFailed(request.Spec.NodeName) {
			continue
		}
		if err := p.deleteRequest(ctx, request); err != nil {
			return err
		}
		p.own, status.Requests = slices.Delete(p.own, at, at+1), slices.Delete(status.Requests, at, at+1)
	}
	return nil
}

// deleteRequest conflicts if the request has gone further meanwhile.
func (p *pass) deleteRequest(ctx context.Context, request *v1alpha1.NodeMaintenance) error {
	if err := guarded.Delete(ctx, p.Client, request); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting nodemaintenance %s: %w", request.Name, err)
	}
	return nil
}

// windDown ends a deleted rollout. A Node is given back, unless its update, reboot or deletion has begun. A stalled
// request stays without the rollout, since its Node is not fit to return.
func (p *pass) windDown(ctx context.Context) error {
	var awaited []string
	for _, request := range p.own {
		goesOn := hasTouchedMachine(request) && !progress.HasEnded(request)
		if !goesOn && request.DeletionTimestamp.IsZero() {
			if err := p.deleteRequest(ctx, request); err != nil {
				return err
			}
		}
		if hasBegun(request) && (!goesOn || !progress.IsStalled(request)) {
			awaited = append(awaited, request.Name)
		}
	}
	if len(awaited) == 0 {
		return p.editFinalizer(ctx, controllerutil.RemoveFinalizer)
	}
	p.setState(v1alpha1.ReasonTerminating, fmt.Sprintf("the rollout is deleted, and waits for nodemaintenances %v to give their nodes back", awaited))
	return p.save(ctx)
}
