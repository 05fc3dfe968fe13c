package v1alpha1

const (
	// MaintenanceFinalizer keeps a NodeMaintenance from being removed until its Node has been returned to service.
	MaintenanceFinalizer = Group + "/maintenance"
	// MaintenanceAnnotation is set on a Node under maintenance. Its JSON value names the NodeMaintenance, and lists
	// the changes that were made to the Node.
	MaintenanceAnnotation = Group + "/maintenance"
	// DrainTaintKey is the key of a taint on a Node under maintenance. KubeVirt moves its virtual machines off a Node
	// with this taint.
	DrainTaintKey = "kubevirt.io/drain"
)

// Condition types of a NodeMaintenance. When a condition is True, its reason is the same as its type.
const (
	// ConditionAdmitted is True once the limits on unavailable Nodes have allowed the request to start.
	ConditionAdmitted = "Admitted"
	// ConditionLeaseHeld is True while the controller holds the Node's maintenance Lease.
	ConditionLeaseHeld = "LeaseHeld"
	// ConditionDrained is True while the Node is cordoned and drained. Otherwise it says what the request is waiting
	// for.
	ConditionDrained = "Drained"
	// ConditionNodeExpires is True if a Karpenter that does not heed maintenance will delete the Node for its age. The message
	// has the time. Otherwise the condition is absent.
	ConditionNodeExpires = "NodeExpires"
)

// Reasons that say what a NodeMaintenance is waiting for.
const (
	// ReasonFleetLimit means that the cluster-wide limit on unavailable Nodes has been reached.
	ReasonFleetLimit = "FleetLimit"
	// ReasonLabelLimit means that the limit on unavailable Nodes with the same label value has been reached.
	ReasonLabelLimit = "LabelLimit"
	// ReasonControlPlane means that another control-plane Node is unavailable. Only one may be at a time.
	ReasonControlPlane = "ControlPlane"
	// ReasonPreviousRequest means that an earlier request is still returning the Node to service.
	ReasonPreviousRequest = "PreviousRequest"
	// ReasonNodeLeaving means that an autoscaler is removing or rebooting the Node.
	ReasonNodeLeaving = "NodeLeaving"
	// ReasonLeaseTaken means that another holder has the Node's Lease.
	ReasonLeaseTaken = "LeaseTaken"
	// ReasonLeaseError means that the Lease cannot be read or written.
	ReasonLeaseError = "LeaseError"
	// ReasonDraining means that pods are still leaving the Node, and none of them is blocked.
	ReasonDraining = "Draining"
	// ReasonDrainBlocked means that at least one pod blocks the drain. status.blockingPods lists them.
	ReasonDrainBlocked = "DrainBlocked"
	// ReasonIntegrityScan means that the Node is empty, but its file integrity scans are not paused yet.
	ReasonIntegrityScan = "IntegrityScan"
	// ReasonDryRunClear means that a dry run found nothing that would block the request.
	ReasonDryRunClear = "DryRunClear"
	// ReasonDryRunBlocked means that a dry run found something that would block the request.
	ReasonDryRunBlocked = "DryRunBlocked"
)

// Reasons for which a NodeMaintenance fails, besides ReasonLeaseError.
const (
	// ReasonNodeNotFound means that no Node has the requested name.
	ReasonNodeNotFound = "NodeNotFound"
	// ReasonNodeGone means that the Node was deleted, or is being deleted.
	ReasonNodeGone = "NodeGone"
	// ReasonDuplicateRequest means that another NodeMaintenance already exists for the Node.
	ReasonDuplicateRequest = "DuplicateRequest"
	// ReasonDeadlineExceeded means that the Node was not drained within spec.deadline.
	ReasonDeadlineExceeded = "DeadlineExceeded"
)

// Reasons of a BlockingPod.
const (
	// ReasonDisruptionBudget means that a PodDisruptionBudget does not allow the eviction now.
	ReasonDisruptionBudget = "DisruptionBudget"
	// ReasonSeveralBudgets means that several PodDisruptionBudgets select the pod. Kubernetes never evicts such a pod.
	ReasonSeveralBudgets = "SeveralBudgets"
	// ReasonEvictionRefused means that the eviction failed for another reason, which is in the message.
	ReasonEvictionRefused = "EvictionRefused"
	// ReasonStuckTerminating means that the pod was deleted, but still exists after its grace period.
	ReasonStuckTerminating = "StuckTerminating"
	// ReasonSlurmDrain means that a NodeSet protects the pod from eviction until Slurm has drained its Slurm node.
	ReasonSlurmDrain = "SlurmDrain"
)
