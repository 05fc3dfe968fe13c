package v1alpha1

const (
	// RolloutFinalizer keeps a NodeRollout until it has withdrawn its requests.
	RolloutFinalizer = Group + "/rollout"
	// RolloutLabel is set to the NodeRollout's name on each NodeMaintenance that it creates.
	RolloutLabel = Group + "/rollout"
	// RolloutUIDLabel is set to its UID.
	RolloutUIDLabel = Group + "/rollout-uid"
	// RolloutsAnnotation is on a Node that a NodeRollout has rebooted or launched. It is a JSON object that maps the UID of each of the
	// latest rollouts to when it last did so.
	RolloutsAnnotation = Group + "/rollouts"
	// ResumeAnnotation resumes a halted NodeRollout whenever it gets a new value.
	ResumeAnnotation = Group + "/resume"
	// RolloutConditionPrefix and the name of a NodeRollout form the type of the Node condition in which the agent
	// reports on that rollout's file.
	RolloutConditionPrefix = Group + "/rollout-"
)

// Reasons of a NodeRollout's condition Completed when it is False.
const (
	// ReasonProgressing means that some Nodes are being worked on.
	ReasonProgressing = "Progressing"
	// ReasonWaiting means that Nodes are due, and that none can begin. status.waits says why.
	ReasonWaiting = "Waiting"
	// ReasonUpToDate means that no Node is due now, in a rollout that goes on for ever.
	ReasonUpToDate = "UpToDate"
	// ReasonPaused means that spec.paused is set.
	ReasonPaused = "Paused"
	// ReasonHalted means that spec.maxFailures Nodes have failed, or that only failed Nodes are left.
	ReasonHalted = "Halted"
)

// Reasons of a RolloutWait, besides those for which a NodeMaintenance waits, ReasonPaused and ReasonHalted.
const (
	// ReasonQueued means that other Nodes come first. A NodeMaintenance has it while it waits for a limit or a policy, far back in the queue.
	ReasonQueued = "Queued"
	// ReasonWouldBlock means that the Node's drain is forecast to block until someone changes something.
	ReasonWouldBlock = "WouldBlock"
	// ReasonNodeBusy means that the Node is not Ready, is cordoned, is leaving, or has another NodeMaintenance.
	ReasonNodeBusy = "NodeBusy"
	// ReasonRecentlyDone means that the Node has the file again, less than an hour after its reboot.
	ReasonRecentlyDone = "RecentlyDone"
	// ReasonFileUnknown means that no agent has said whether the Node has the file.
	ReasonFileUnknown = "FileUnknown"
)

// ReasonRequestDeleted is the reason of a RolloutFailure whose NodeMaintenance someone has deleted.
const ReasonRequestDeleted = "RequestDeleted"

// Values of [RolloutRequest.Counted].
const (
	CountedDone      = "Done"
	CountedFailed    = "Failed"
	CountedWithdrawn = "Withdrawn"
)

// Reasons of the Node condition for a rollout's file. The status of the condition is in parentheses.
const (
	// ReasonFileExists (True) means that the file was written in this boot.
	ReasonFileExists = "FileExists"
	// ReasonFileAbsent (False) means that there is no file, or that it is older than this boot.
	ReasonFileAbsent = "FileAbsent"
	// ReasonFileUnreadable (Unknown) means that the agent cannot tell.
	ReasonFileUnreadable = "FileUnreadable"
)
