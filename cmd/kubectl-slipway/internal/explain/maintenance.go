package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/maintenance/lease"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Active returns the NodeMaintenance that has been admitted for the node, or else the first in line, or nil. It ignores
// dry runs, and those that have failed or completed.
func Active(requests []*v1alpha1.NodeMaintenance) *v1alpha1.NodeMaintenance {
	return lo.MinBy(lo.Filter(requests, func(r *v1alpha1.NodeMaintenance, _ int) bool {
		return !r.Spec.DryRun && !progress.HasEnded(r)
	}), func(a, b *v1alpha1.NodeMaintenance) bool {
		return cmp.Or(len(b.Finalizers)-len(a.Finalizers), a.CreationTimestamp.Compare(b.CreationTimestamp.Time)) < 0
	})
}

func (f *Facts) request() *v1alpha1.NodeMaintenance {
	return Active(f.Requests)
}

func (f *Facts) failedRequests() []string {
	return lo.FilterMap(f.Requests, func(r *v1alpha1.NodeMaintenance, _ int) (string, bool) {
		return fmt.Sprintf("Nodemaintenance %s has failed: %s", r.Name, r.Status.LastError), r.Status.Phase == v1alpha1.MaintenanceFailed
	})
}

func (f *Facts) maintenance(request *v1alpha1.NodeMaintenance) []Blocker {
	state, name := progress.State(request), "nodemaintenance "+request.Name
	b := Blocker{Owner: "slipway-controller", Since: cmp.Or(state.LastTransitionTime, request.CreationTimestamp), Message: name + " waits: " + state.Message}
	var found []Blocker
	if !request.Status.DrainStartTime.IsZero() {
		found = append(found, f.outOfService(request))
	}
	switch step, isStep := f.step(request, b); {
	case isStep:
		b = step
	case request.DeletionTimestamp != nil:
		b.Kind, b.Message, b.Since = "AwaitingController", name+" is deleted, and has yet to give the node back", *request.DeletionTimestamp
		b.Details, b.Action = lo.Compact([]string{request.Status.LastError}), "If this lasts, check that slipway-controller is running, and read its log."
		return []Blocker{b}
	case state.Reason == "":
		b.Kind, b.Message, b.Action = "AwaitingController", "no controller has seen "+name+" yet", "If this lasts, check that slipway-controller is running, with maintenance on."
	case state.Reason == v1alpha1.ReasonLeaseTaken:
		named := lo.Filter(f.leases(), func(l Blocker, _ int) bool { return l.Subject == request.Status.LeaseHolder })
		b.Kind, b.Owner = "Lease", cmp.Or(request.Status.LeaseHolder, "the lease's holder")
		b = lo.FirstOr(named, b)
		b.Action = leaseAction
	case state.Reason == v1alpha1.ReasonIntegrityScan:
		b.Kind, b.Owner, b.Action = state.Reason, "slipway-scanner", "Wait, before you change any file."
	case state.Reason == v1alpha1.ReasonLeaseError:
		b.Kind, b.Action = state.Reason, "Mend what keeps the controller from the lease. It is retried by itself."
	case request.Status.HeldByPolicy != "":
		held := policyBlocker(policy.Hold{Policy: request.Status.HeldByPolicy, Reason: state.Reason, Message: b.Message, Until: request.Status.HeldUntil.Time})
		held.Since = b.Since
		b = held
	case state.Reason == v1alpha1.ReasonQueued:
		b.Kind, b.Subject = "MaintenanceBudget", state.Reason
		b.Action, b.Command = "Wait, or see what the oldest pending requests wait for.", "kubectl slipway maintenance list"
	case request.Status.DrainStartTime.IsZero():
		b.Kind, b.Subject = "MaintenanceBudget", state.Reason
		b.Action, b.Command = "Wait, bring other nodes back, or raise the limit.", "kubectl slipway maintenance list"
	default:
		return append(found, until(drainDeadline(request), since(request.Status.DrainStartTime, append(f.pendingPods(request), attachedVolumes(request)...)))...)
	}
	return append(found, b)
}

// pendingPods returns blockers for the pods that the NodeMaintenance's status lists as not yet gone. It predicts each
// blocker where it can, and takes from the status those that it cannot predict, such as a webhook's refusal.
func (f *Facts) pendingPods(request *v1alpha1.NodeMaintenance) []Blocker {
	predictable := []string{v1alpha1.ReasonDisruptionBudget, v1alpha1.ReasonSeveralBudgets, v1alpha1.ReasonSlurmDrain}
	recorded := lo.Filter(request.Status.BlockingPods, func(held v1alpha1.BlockingPod, _ int) bool {
		pod := f.pod(held.PodReference)
		return !f.sawPods || pod != nil && pod.DeletionTimestamp == nil && (!f.sawBudgets || !slices.Contains(predictable, held.Reason))
	})
	others := lo.FilterMap(request.Status.PendingPodsRefs, func(ref v1alpha1.PodReference, _ int) (*corev1.Pod, bool) {
		return f.pod(ref), f.pod(ref) != nil && !slices.ContainsFunc(recorded, func(held v1alpha1.BlockingPod) bool { return held.PodReference == ref })
	})
	return append(lo.Map(recorded, func(held v1alpha1.BlockingPod, _ int) Blocker { return f.podBlocker(held) }), f.draining(others, "slipway-controller")...)
}

func attachedVolumes(request *v1alpha1.NodeMaintenance) []Blocker {
	volumes := request.Status.AttachedVolumes
	if len(volumes) == 0 || request.Status.Phase == v1alpha1.MaintenanceSucceeded {
		return nil
	}
	return []Blocker{{
		Kind: "VolumeAttachment", Message: "volumes are yet to be detached: " + strings.Join(volumes, ", "), Owner: "their CSI driver",
		Action: "Wait. If this lasts, see what the driver has answered:", Command: "kubectl describe volumeattachments",
	}}
}

func drainDeadline(request *v1alpha1.NodeMaintenance) *Deadline {
	switch d := request.Spec.Deadline; {
	case d != nil && d.Then == v1alpha1.DeadlineForce:
		return due(request.Status.DrainStartTime.Add(d.After.Duration), "pods are deleted whatever their budgets")
	case d != nil && request.Status.DrainEndTime.IsZero():
		return due(request.Status.DrainStartTime.Add(d.After.Duration), "the request fails, and gives the node back")
	}
	return nil
}

const leaseAction = "Let the holder finish its work on the node. Maintenance waits until then."

func (f *Facts) leases() []Blocker {
	return slices.Concat(f.heldLeases())
}

// heldLeases returns the Node's maintenance Leases that someone holds: the one that a maintenance would wait for, and the others.
func (f *Facts) heldLeases() (awaited, others []Blocker) {
	ours := lo.FromPtr(f.Controller).NodeLease(f.Node.Name)
	for _, l := range f.Leases {
		holder := lease.ApparentHolder(l.Spec, f.Now)
		if holder == "" {
			continue
		}
		lapse := l.Spec.RenewTime.Add(time.Duration(lo.FromPtr(l.Spec.LeaseDurationSeconds)) * time.Second)
		b := Blocker{
			Kind: "Lease", Subject: holder, Message: fmt.Sprintf("%s holds lease %s/%s", holder, l.Namespace, l.Name), Owner: holder,
			Since: metav1.NewTime(lo.FromPtr(l.Spec.AcquireTime).Time), Deadline: due(lapse, "it lapses, unless it is renewed"), Action: leaseAction,
		}
		if client.ObjectKeyFromObject(&l) == ours {
			awaited = append(awaited, b)
			continue
		}
		b.Action = "Let the holder finish first. A maintenance would not wait for it, since it takes lease " + ours.String() + "."
		others = append(others, b)
	}
	return awaited, others
}

// cordon returns a blocker if the Node is cordoned. It is called only when the Node has no active NodeMaintenance.
func (f *Facts) cordon() []Blocker {
	if !f.Node.Spec.Unschedulable {
		return nil
	}
	marker, _ := lo.Find(f.Node.Spec.Taints, taint.WithKey(corev1.TaintNodeUnschedulable))
	b := Blocker{
		Kind: "Cordoned", Message: "it is cordoned", Since: lo.FromPtr(marker.TimeAdded), Owner: "whoever cordoned it",
		Action: "If they are done with it:", Command: "kubectl uncordon " + f.Node.Name,
	}
	if manager := managerOf(f.Node.ObjectMeta, "f:spec", "f:unschedulable"); manager != "" {
		b.Owner += ", with " + manager
	}
	if nodestate.Held(f.Node) {
		b.Message, b.Owner = "it is cordoned for a maintenance whose request was not found", "slipway-controller"
		b.Action, b.Command = "The controller gives such a node back, or says why it cannot:", "kubectl describe node "+f.Node.Name
	}
	return []Blocker{b}
}
