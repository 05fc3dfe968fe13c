package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReadinessGate keeps a taint on each selected Node until the gate's probes pass on that Node. The gate is then open,
// and the agent removes the taint. The taint is restored if the node reboots, if its agent is gone, or if a probe of a
// Continuous gate fails.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories={slipway}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Taint",type=string,JSONPath=`.spec.taint.key`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Open",type=integer,JSONPath=`.status.open`
// +kubebuilder:printcolumn:name="Shut",type=integer,JSONPath=`.status.shut`
// +kubebuilder:printcolumn:name="Withheld",type=integer,JSONPath=`.status.withheld`
// +kubebuilder:printcolumn:name="Stranded",type=integer,JSONPath=`.status.stranded`
// +kubebuilder:printcolumn:name="Warning",type=string,JSONPath=`.status.warning`,priority=1
// +kubebuilder:printcolumn:name="Owner",type=string,JSONPath=`.spec.owner`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 58",message="metadata.name becomes part of a condition's type, so it may have at most 58 characters"
// +kubebuilder:validation:XValidation:rule="self.spec.probes.all(p, !has(p.nodeCondition) || p.nodeCondition.type != 'slipway.sh/gate-' + self.metadata.name)",fieldPath=".spec.probes",message="a gate cannot wait for its own condition"
type ReadinessGate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the taint, and the probes that must pass before it is removed.
	Spec ReadinessGateSpec `json:"spec"`
	// Status counts the Nodes on which the gate is open and shut.
	//
	// +optional
	Status ReadinessGateStatus `json:"status,omitzero"`
}

// ReadinessGateSpec describes a taint, and the probes that must pass before it is removed.
type ReadinessGateSpec struct {
	// NodeSelector selects the Nodes that the gate applies to. An empty selector selects every Node.
	//
	// +optional
	NodeSelector Selector `json:"nodeSelector,omitzero"`
	// Taint is the taint that the gate controls. It is removed from a Node once all of the Node's gates with this
	// taint key are open.
	Taint GateTaint `json:"taint"`
	// Owner names the component or team to contact while the gate is shut.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Owner string `json:"owner"`
	// Mode is OncePerBoot, to stop probing an open gate until the node reboots, or Continuous, to keep probing and
	// shut the gate when a probe fails. Defaults to OncePerBoot.
	//
	// +optional
	// +kubebuilder:default=OncePerBoot
	Mode GateMode `json:"mode,omitempty"`
	// PeriodSeconds is the time in seconds between probes of an open Continuous gate. It is also the time between the
	// results that count towards a success or failure threshold. A shut gate is probed several times a second.
	// Defaults to 10.
	//
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	PeriodSeconds int32 `json:"periodSeconds,omitempty"`
	// Probes lists the checks to run on the node. The gate opens when all of them pass at the same time.
	//
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Probes []Probe `json:"probes"`
	// HoldPods, if present, also keeps the pods that are already bound to a node from starting after a reboot, until the
	// gate has opened. It needs the chart's readiness.holdPods.enabled, and a container runtime with NRI.
	//
	// +optional
	HoldPods *HoldPods `json:"holdPods,omitempty"`
}

// HoldPods says how long bound pods wait for a gate.
type HoldPods struct {
	// Timeout is how long after the first pod was held all pods are let go, although the gate has not opened. Defaults to 10m.
	//
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('2h')",message="must be a duration from a second to two hours, such as 10m"
	Timeout metav1.Duration `json:"timeout,omitzero"`
}

// GateMode says whether an open gate is still probed.
//
// +kubebuilder:validation:Enum=OncePerBoot;Continuous
type GateMode string

// Values of GateMode.
const (
	// GateOncePerBoot stops probing once the gate is open. The gate stays open until the node reboots.
	GateOncePerBoot GateMode = "OncePerBoot"
	// GateContinuous keeps probing an open gate, and also shuts it when a probe fails.
	GateContinuous GateMode = "Continuous"
)

// GateTaint describes the taint that a gate controls. A taint with this key is removed whatever its value and effect.
// It is always restored with the effect NoSchedule.
type GateTaint struct {
	// Key is the taint key. It may belong to a vendor, but not to Karpenter or Kubernetes, except for keys under
	// readiness.k8s.io/ and under Cluster Autoscaler's prefixes for startup and status taints. It is immutable.
	//
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be a taint's key, such as example.com/not-ready, with no value or effect"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(readiness[.]k8s[.]io|(startup|ignore|status)-taint[.]cluster-autoscaler[.]kubernetes[.]io)/') || !self.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io)/|^(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler$')",message="is one of Kubernetes' own taints; of those, only keys under readiness.k8s.io/, and the startup and status taints of Cluster Autoscaler, may be gated"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^([^/]*[.])?karpenter[.]sh/')",message="is one of Karpenter's own taints"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable; make another gate"
	Key string `json:"key"`
	// Value is the value that the taint gets when it is restored. Set it if daemons tolerate the taint by value.
	//
	// +optional
	Value LabelValue `json:"value,omitempty"`
}

// ReadinessGateStatus summarizes a gate across all selected Nodes. The state of the gate on each Node is in a
// condition on that Node.
type ReadinessGateStatus struct {
	// ObservedGeneration is the metadata.generation whose nodeSelector the counts were computed for.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Open is the number of selected Nodes on which the gate is open.
	//
	// +optional
	Open int32 `json:"open"`
	// Shut is the number of selected Nodes on which the gate is not open.
	//
	// +optional
	Shut int32 `json:"shut"`
	// Withheld is the number of shut Nodes whose taint should be restored but has not been, because of the fleet-wide
	// limit or dry-run mode.
	//
	// +optional
	Withheld int32 `json:"withheld"`
	// Stranded is the number of Nodes that have the gate's taint, and that no gate with that taint selects. No gate will remove
	// the taint from them.
	//
	// +optional
	Stranded int32 `json:"stranded,omitempty"`
	// Warning says that the gate strands Nodes, selects none, or cannot hold the pods of some.
	//
	// +optional
	Warning string `json:"warning,omitempty"`
	// ShutNodes lists up to 10 of the Nodes on which the gate is shut. Nodes whose taint is withheld come first.
	//
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	ShutNodes []ShutNode `json:"shutNodes,omitempty"`
	// HoldPods says where spec.holdPods works. It is absent if that is.
	//
	// +optional
	HoldPods *HoldPodsStatus `json:"holdPods,omitempty"`
}

// HoldPodsStatus counts the selected Nodes by what becomes of their bound pods.
type HoldPodsStatus struct {
	// Holding is the number of Nodes whose pods wait for the gate now.
	//
	// +optional
	Holding int32 `json:"holding"`
	// Released is the number of Nodes whose pods were let go in the current boot before the gate had opened.
	//
	// +optional
	Released int32 `json:"released"`
	// NotHeld is the number of Nodes whose pods would not be held after a reboot, such as those without NRI.
	//
	// +optional
	NotHeld int32 `json:"notHeld"`
	// Nodes lists up to 10 of the Nodes that count as released or not held.
	//
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Nodes []UnheldNode `json:"nodes,omitempty"`
}

// UnheldNode says why a gate does not hold the pods of one node.
type UnheldNode struct {
	// Name is the name of the Node.
	Name string `json:"name"`
	// Reason is that of the Node's hold condition, or NoReport if it has none.
	Reason string `json:"reason"`
	// Message is a human-readable explanation.
	Message string `json:"message"`
}

// ShutNode says why a gate is shut on one node.
type ShutNode struct {
	// Name is the name of the Node.
	Name string `json:"name"`
	// Reason says why the gate is shut: NotYetOpen, Rebooted, ProbeFailed, AgentGone or NoReport.
	Reason string `json:"reason"`
	// Message is a human-readable explanation of why the gate is shut.
	Message string `json:"message"`
	// WithheldBy says why the Node's taint has not been restored although it should be: FleetLimit or DryRun. It is
	// empty if no taint is withheld.
	//
	// +optional
	WithheldBy string `json:"withheldBy,omitempty"`
}

// ReadinessGateList is a list of ReadinessGates.
//
// +kubebuilder:object:root=true
type ReadinessGateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items holds the ReadinessGates.
	Items []ReadinessGate `json:"items"`
}
