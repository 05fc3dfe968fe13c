package v1alpha1

// AgentNotReadyTaintKey is the key of the taint that the agent removes by default. Karpenter treats every key under
// readiness.k8s.io/ as ephemeral, so it does not launch a second node for a pod that is waiting for this taint to go.
const AgentNotReadyTaintKey = "readiness.k8s.io/agent-not-ready"

// Annotations that set a timeout, on a NodePool or on a single NodeClaim. The value is a duration such as "20m". The
// initialization and rejoin timeouts also accept [Never].
const (
	// LaunchTimeoutAnnotation limits the time from a NodeClaim's creation to its launch. The default is 5 minutes.
	LaunchTimeoutAnnotation = Group + "/launch-timeout"
	// RegistrationTimeoutAnnotation limits the time from launch to registration. The default is 15 minutes.
	RegistrationTimeoutAnnotation = Group + "/registration-timeout"
	// InitializationTimeoutAnnotation limits the time from registration to initialization. By default there is no
	// limit.
	InitializationTimeoutAnnotation = Group + "/initialization-timeout"
	// RejoinTimeoutAnnotation limits how long a registered NodeClaim may be without its Node. The default is 5
	// minutes.
	RejoinTimeoutAnnotation = Group + "/rejoin-timeout"

	// Never is the annotation value that turns a timeout off.
	Never = "Never"
)

// SkipDeletionStepsAnnotation lets a deleted NodeClaim's instance be terminated although its deletion steps have not
// passed. The value must be "true".
const SkipDeletionStepsAnnotation = Group + "/skip-deletion-steps"

// Annotations that Slipway writes.
const (
	// LaunchIntentAnnotation is set on a NodeClaim just before the provider's Create is called, and removed when the
	// result is stored. After a crash, it shows that an instance may exist.
	LaunchIntentAnnotation = Group + "/launch-intent"
	// LaunchRepeatedAnnotation is set on a NodeClaim for which Create was called again after a call with an unknown
	// outcome. Slipway keeps looking for a second instance of such a NodeClaim. The value is the time of the last call.
	LaunchRepeatedAnnotation = Group + "/launch-repeated"
	// WaitingForAnnotation is set on a NodeClaim while custom steps or checks hold it back. It is a JSON list with the
	// reason, message, owner and advice of each.
	WaitingForAnnotation = Group + "/waiting-for"
	// StrictResourcesAnnotation is "true" on a NodeClaim that has waited for the whole requested amount of an extended resource.
	StrictResourcesAnnotation = Group + "/strict-resources"
	// ParametersHashAnnotation is the annotation on a NodeClaim that holds a hash of the RemoteNodeClass parameters
	// that its instance was launched with. It is used to detect drift.
	ParametersHashAnnotation = Group + "/parameters-hash"
	// ClusterIDAnnotation says which cluster an instance was launched for. Its value is the UID of that cluster's namespace
	// kube-system. A provider sets it on what its Create, Get and List return, and it is copied to the NodeClaim. An instance
	// that has no NodeClaim is terminated only if it has this cluster's ID.
	ClusterIDAnnotation = Group + "/cluster-id"
	// BreakerAnnotation is the annotation on a NodePool that stores the state of its circuit breaker; see
	// [ConditionBreakerOpen]. Removing the annotation closes the breaker.
	BreakerAnnotation = Group + "/breaker"
)

// Conditions that Slipway adds to NodeClaims and NodePools. Each is either True or absent.
const (
	// ConditionNodeMissing is set on a registered NodeClaim whose Node no longer exists, or has joined again and is not
	// registered yet.
	ConditionNodeMissing = Group + "/NodeMissing"
	// ConditionDeletionWaiting is set on a NodeClaim that is being deleted, and says what the deletion is waiting for.
	ConditionDeletionWaiting = Group + "/DeletionWaiting"
	// ConditionDeletionSteps is set on a NodeClaim whose controller has deletion steps. While its reason is
	// [ReasonDeletionStepsPending], the instance must not be terminated.
	ConditionDeletionSteps = Group + "/DeletionSteps"
	// ConditionDetailsMissing is set on a NodeClaim whose instance was adopted, while the NodeClaim lacks details that
	// Create would have given it. The message names them.
	ConditionDetailsMissing = Group + "/DetailsMissing"
	// ConditionBreakerOpen is set on a NodePool when Slipway has stopped replacing its stuck nodes, because the
	// replacements got stuck too.
	ConditionBreakerOpen = Group + "/BreakerOpen"
	// ConditionProvisioningPaused is set on a NodePool while another Karpenter is running in the cluster. Its reason is
	// [ReasonAnotherKarpenter].
	ConditionProvisioningPaused = Group + "/ProvisioningPaused"
)

// Reasons that Slipway uses on a NodeClaim's conditions, in addition to Karpenter's reasons.
const (
	// ReasonLaunchPending, on Launched, means that the provider has accepted the launch, but the instance has no
	// providerID yet.
	ReasonLaunchPending = "LaunchPending"
	// ReasonLaunchUnconfirmed, on Launched or ConditionDeletionWaiting, means that an instance may exist although the
	// provider does not report it yet.
	ReasonLaunchUnconfirmed = "LaunchUnconfirmed"
	// ReasonProviderIDInUse, on Launched, means that Create returned an instance that belongs to another NodeClaim.
	ReasonProviderIDInUse = "ProviderIDInUse"
	// ReasonInvalidInstance, on Launched, means that Create returned an instance that is not what was asked for.
	ReasonInvalidInstance = "InvalidInstance"
	// ReasonRateLimited, on Launched, means that the provider's service has asked for a pause between requests.
	ReasonRateLimited = "RateLimited"
	// ReasonInstanceAdopted is the reason of ConditionDetailsMissing.
	ReasonInstanceAdopted = "InstanceAdopted"
	// ReasonRegistrationPending, on ConditionNodeMissing, means that the Node has joined again and is not registered yet.
	ReasonRegistrationPending = "RegistrationPending"
	// ReasonStepPending is used when a custom step waits without giving a valid reason of its own.
	ReasonStepPending = "StepPending"
	// ReasonStepFailed means that a custom step returned an error, panicked or timed out.
	ReasonStepFailed = "StepFailed"
	// ReasonInstanceLost, on Registered, means that the instance terminated before its Node joined the cluster.
	ReasonInstanceLost = "InstanceLost"
	// ReasonCheckPending, on Initialized, is used when a custom initialization check blocks the Node without giving a
	// valid reason of its own.
	ReasonCheckPending = "InitializationCheckPending"
	// ReasonCheckFailed, on Initialized, means that an initialization check returned an error.
	ReasonCheckFailed = "InitializationCheckFailed"
)

// ReasonAnotherKarpenter is the reason of ConditionProvisioningPaused.
const ReasonAnotherKarpenter = "AnotherKarpenter"

// Reasons of ConditionDeletionWaiting, besides ReasonLaunchUnconfirmed.
const (
	// ReasonNodeTerminating means that the NodeClaim's Node is still being drained and deleted.
	ReasonNodeTerminating = "NodeTerminating"
	// ReasonInstanceTerminating means that the provider is still terminating the instance.
	ReasonInstanceTerminating = "InstanceTerminating"
	// ReasonProviderError means that a call to the provider failed.
	ReasonProviderError = "ProviderError"
	// ReasonForeignFinalizer means that only finalizers of other controllers remain on the NodeClaim.
	ReasonForeignFinalizer = "ForeignFinalizer"
)

// Reasons of ConditionDeletionSteps.
const (
	// ReasonDeletionStepsPending means that the deletion steps have not run yet, or have not all passed.
	ReasonDeletionStepsPending = "Pending"
	// ReasonDeletionStepsPassed means that the deletion steps no longer hold the instance.
	ReasonDeletionStepsPassed = "Passed"
)

// Reasons of a RemoteNodeClass's Ready condition when it is False.
const (
	// ReasonServiceUnavailable means that the remote service did not return a valid list of instance types.
	ReasonServiceUnavailable = "ServiceUnavailable"
	// ReasonNoInstanceTypes means that the remote service lists no instance types for the class.
	ReasonNoInstanceTypes = "NoInstanceTypes"
)

// The conditions and the annotation that readiness gates put on a Node.
const (
	// GateConditionPrefix, followed by the name of a ReadinessGate, is the type of that gate's Node condition.
	GateConditionPrefix = Group + "/gate-"
	// PodHoldConditionPrefix, followed by the name of a ReadinessGate with spec.holdPods, is the type of the Node condition that
	// says whether that gate holds the Node's pods.
	PodHoldConditionPrefix = Group + "/pod-hold-"
	// RestoredTaintsAnnotation records the taints that the readiness guard put back on the Node, as a JSON object that
	// maps each taint key to its timeAdded.
	RestoredTaintsAnnotation = Group + "/restored-taints"
)

// Reasons of a ReadinessGate's Node condition. The status of the condition is in parentheses.
const (
	// ReasonProbesPassed (True) means that every probe passed, and the gate is open.
	ReasonProbesPassed = "ProbesPassed"
	// ReasonNotYetOpen (False) means that the gate has not opened yet. This reason does not cause the taint to be
	// restored.
	ReasonNotYetOpen = "NotYetOpen"
	// ReasonRebooted (False) means that the node has rebooted, and the gate has not opened again since.
	ReasonRebooted = "Rebooted"
	// ReasonProbeFailed (False) means that a probe of a Continuous gate has reached its failure threshold.
	ReasonProbeFailed = "ProbeFailed"
	// ReasonAgentGone (Unknown) means that the gate was open, but the agent's pod is gone or no longer Ready, so its
	// report has expired.
	ReasonAgentGone = "AgentGone"
	// ReasonNoReport means that the Node does not have the gate's condition. It appears only in the status of the
	// ReadinessGate.
	ReasonNoReport = "NoReport"
)

// Reasons of a ReadinessGate's hold condition. Its status is True only with the first.
const (
	// ReasonHoldingPods means that the node has rebooted, and that its bound pods wait for the gate.
	ReasonHoldingPods = "HoldingPods"
	// ReasonHoldsAfterReboot means that no pod is held now, and that pods will be after the next reboot.
	ReasonHoldsAfterReboot = "HoldsAfterReboot"
	// ReasonHoldTimedOut means that the pods were let go in this boot, at the timeout.
	ReasonHoldTimedOut = "HoldTimedOut"
	// ReasonHoldStateLost means that the pods were let go in this boot, because the state on the node's disk was missing,
	// damaged or outdated.
	ReasonHoldStateLost = "HoldStateLost"
	// ReasonNoNRI means that the container runtime has no NRI, or has it turned off.
	ReasonNoNRI = "NoNRI"
	// ReasonPluginNotRunning means that the runtime has NRI, and did not start the plugin at boot, or that the plugin ended
	// while it held pods.
	ReasonPluginNotRunning = "PluginNotRunning"
	// ReasonHoldSetupFailed means that the plugin is not installed, or that the agent cannot write its state or list the node's pods.
	ReasonHoldSetupFailed = "HoldSetupFailed"
)

// Values of [ShutNode.WithheldBy].
const (
	// WithheldByFleetLimit means that the limit on Nodes with a restored taint has been reached.
	WithheldByFleetLimit = "FleetLimit"
	// WithheldByDryRun means that the readiness guard is in dry-run mode.
	WithheldByDryRun = "DryRun"
)

// EventNodeReplaced is the reason of the event on a NodeClaim or a Node that Slipway has deleted, or whose NodeClaim it has deleted.
const EventNodeReplaced = "NodeReplaced"
