package explain

import (
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Facts are what the cluster has about one node. There is a Claim, a Node, or both.
type Facts struct {
	Now   time.Time
	Claim *v1.NodeClaim
	Node  *corev1.Node
	// Twins has the Nodes that share the claim's providerID, if several were seen.
	Twins []*corev1.Node
	Pool  *v1.NodePool
	// Controller is nil unless a slipway-controller was seen to be leading.
	Controller *leader.Settings
	Gates      []*v1alpha1.ReadinessGate
	Requests   []*v1alpha1.NodeMaintenance
	Integrity  *v1alpha1.NodeIntegrity

	Pods        []*corev1.Pod
	Budgets     []policyv1.PodDisruptionBudget
	Leases      []coordinationv1.Lease
	Slices      []resourcev1.ResourceSlice
	Attachments []storagev1.VolumeAttachment

	// Where one of these was not read, what a controller has recorded stands in.
	sawNodes, sawPods, sawBudgets, sawSlices, sawAttachments bool

	Unchecked []Unchecked
}

func (f *Facts) condition(conditionType string) status.Condition {
	if f.Claim == nil {
		return status.Condition{}
	}
	return deadline.Condition(f.Claim, conditionType)
}

func (f *Facts) is(conditionType string) bool {
	return f.condition(conditionType).Status == "True"
}

// deleted returns when the termination began, or zero.
func (f *Facts) deleted() time.Time {
	var times []time.Time
	if f.Claim != nil && f.Claim.DeletionTimestamp != nil {
		times = append(times, f.Claim.DeletionTimestamp.Time)
	}
	if f.Node != nil && f.Node.DeletionTimestamp != nil {
		times = append(times, f.Node.DeletionTimestamp.Time)
	}
	return lo.Earliest(times...)
}

// arriving returns the stage of a node that has yet to be initialized, or "".
func (f *Facts) arriving() Stage {
	switch {
	case f.Claim == nil || f.is(v1.ConditionTypeInitialized):
		return ""
	case f.is(v1.ConditionTypeRegistered):
		return Initializing
	case f.is(v1.ConditionTypeLaunched):
		return Registering
	}
	return Launching
}

// stage takes whether anything but a drain keeps work off the node.
func (f *Facts) stage(unfit bool) Stage {
	switch {
	case !f.deleted().IsZero():
		return Terminating
	case f.request() != nil && f.request().Status.Phase != v1alpha1.MaintenancePending && f.request().Status.Phase != "":
		return Maintenance
	case f.arriving() != "":
		return f.arriving()
	case unfit:
		return Unavailable
	case f.Node != nil && (f.Node.Spec.Unschedulable || f.disrupted()):
		return Cordoned
	}
	return Ready
}

// disrupted holds once Karpenter has chosen the node for removal.
func (f *Facts) disrupted() bool {
	return f.Node != nil && taint.Has(f.Node, taint.WithKey(v1.DisruptedTaintKey))
}

// karpenters holds for a node that Karpenter would drain, by its rules.
func (f *Facts) karpenters() bool {
	return f.Claim != nil || slices.Contains(f.Node.Finalizers, v1.TerminationFinalizer)
}

func (f *Facts) poolName() string {
	if f.Claim != nil {
		return f.Claim.Labels[v1.NodePoolLabelKey]
	}
	return f.Node.Labels[v1.NodePoolLabelKey]
}

// engine names the controller that the claim belongs to.
func (f *Facts) engine() string {
	return lo.Ternary(f.Controller != nil && f.Controller.Lifecycle, "slipway-controller", "Karpenter")
}
