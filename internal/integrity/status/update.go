package status

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const machineConfigGroup = "machineconfiguration.openshift.io/"

// MachineConfigPrefix begins the name of such an update.
const MachineConfigPrefix = "MachineConfig/"

// States of OpenShift's daemon. It has others, which change no file.
const (
	DaemonWorking  = "Working"
	DaemonDone     = "Done"
	DaemonDegraded = "Degraded"
)

// UpdateState is all that a Node says of updates.
type UpdateState struct {
	// Current, Desired and Daemon are OpenShift's annotations. They are all there, or all empty.
	Current, Desired, Daemon string
	// Maintenance names a request that has emptied the node, and has said that files will change.
	Maintenance string
}

// ReadUpdateState reads the update state from the Node's annotations.
func ReadUpdateState(node *corev1.Node) (s UpdateState) {
	current, desired, daemon := node.Annotations[machineConfigGroup+"currentConfig"], node.Annotations[machineConfigGroup+"desiredConfig"], node.Annotations[machineConfigGroup+"state"]
	if current != "" && desired != "" && daemon != "" {
		s = UpdateState{Current: current, Desired: desired, Daemon: daemon}
	}
	var record struct {
		Request, UID string
		UpdatesFiles bool
	}
	if json.Unmarshal([]byte(node.Annotations[v1alpha1.MaintenanceAnnotation]), &record) == nil && record.UpdatesFiles {
		s.Maintenance = "NodeMaintenance/" + record.Request + "/" + record.UID
	}
	return s
}

// MachineConfig names the update to the desired one.
func (s UpdateState) MachineConfig() string {
	return MachineConfigPrefix + s.Desired
}

// Moved holds if the node has finished an update since the controller last looked.
func (s UpdateState) Moved(spec v1alpha1.NodeIntegritySpec) bool {
	return s.Current != "" && spec.MachineConfig != "" && s.Current != spec.MachineConfig
}

// Applying holds while OpenShift may be writing files.
func (s UpdateState) Applying(spec v1alpha1.NodeIntegritySpec) bool {
	return s.Daemon == DaemonWorking && (s.Current != s.Desired || s.Moved(spec))
}

// Quiet holds while a scan would take an update for tampering. It does not wait for the controller's hold, which may be late.
func (s UpdateState) Quiet(spec v1alpha1.NodeIntegritySpec) bool {
	if spec.Hold != nil {
		return !spec.Hold.Expired
	}
	return s.Applying(spec) || s.Moved(spec)
}
