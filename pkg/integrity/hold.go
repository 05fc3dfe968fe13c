package integrity

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/integrity/status"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// lastScanWait is how long a maintenance waits for a scanner that may be gone with its node.
const lastScanWait = 15 * time.Minute

// A course brings one record's spec in line with its node's update.
type course struct {
	// record is as it is stored, and spec is the copy to edit.
	record  *v1alpha1.NodeIntegrity
	spec    *v1alpha1.NodeIntegritySpec
	node    status.UpdateState
	now     time.Time
	maxHold time.Duration
}

// steer returns the time at which the spec would change by itself, if there is one.
func (c course) steer() (next time.Time) {
	held, upcoming := c.spec.Hold != nil, c.spec.Upcoming
	c.spec.Upcoming = nil
	c.noteDegraded()
	switch {
	case c.node.Maintenance != "" && (c.pastScanning() || c.scannedFor(upcoming)):
		c.hold(c.node.Maintenance)
	case c.node.Maintenance != "" && held:
		c.announce(upcoming)
	case c.node.Applying(*c.spec):
		c.hold(c.node.MachineConfig())
	case held && !c.ended():
	default:
		c.release()
		c.announce(upcoming)
	}
	if c.node.Maintenance != "" && c.spec.Upcoming != nil {
		next = c.spec.Upcoming.Since.Add(lastScanWait)
	}
	if hold := c.spec.Hold; hold != nil && !hold.Expired {
		hold.Until = metav1.NewTime(hold.Since.Add(c.maxHold).Truncate(time.Second))
		if hold.Expired = !c.now.Before(hold.Until.Time); !hold.Expired {
			next = hold.Until.Time
		}
	}
	return next
}

// pastScanning holds where it is too late for a maintenance's last scan.
func (c course) pastScanning() bool {
	if hold := c.spec.Hold; hold != nil {
		return !hold.Expired || hold.Update == c.node.Maintenance
	}
	return c.node.Applying(*c.spec)
}

func (c course) heldForMachineConfig() bool {
	return strings.HasPrefix(lo.FromPtr(c.spec.Hold).Update, status.MachineConfigPrefix)
}

// scannedFor holds once a scan has ended that began after the maintenance was announced.
func (c course) scannedFor(upcoming *v1alpha1.NodeUpdate) bool {
	return upcoming != nil && upcoming.Update == c.node.Maintenance &&
		(c.record.Status.ObservedGeneration == c.record.Generation || c.now.Sub(upcoming.Since.Time) >= lastScanWait)
}

// hold keeps the start of one that is in force, so that updates in a row cannot keep scans off for ever.
func (c course) hold(id string) {
	if c.spec.Hold == nil || c.spec.Hold.Expired && c.spec.Hold.Update != id {
		c.spec.Hold = &v1alpha1.ScanHold{NodeUpdate: c.begin(id)}
	}
	// A baseline that is still to be made would be of a half-updated node, were the hold to expire.
	c.spec.Hold.Update, c.spec.Rebuild = id, ""
}

func (c course) begin(id string) v1alpha1.NodeUpdate {
	return v1alpha1.NodeUpdate{Update: id, Since: metav1.NewTime(c.now.Truncate(time.Second))}
}

// ended is for a hold whose update is no longer seen to be at work.
func (c course) ended() bool {
	if !c.heldForMachineConfig() {
		return true
	}
	return c.node.Daemon == status.DaemonDegraded || c.node.Moved(*c.spec) || c.node.Daemon == status.DaemonDone && c.node.Current == c.node.Desired
}

// noteDegraded passes over a node that is Degraded with no update. Its scans go on, and say what has drifted.
func (c course) noteDegraded() {
	id, known := c.node.MachineConfig(), lo.FromPtr(c.spec.Degraded)
	if c.node.Daemon != status.DaemonDegraded {
		return
	}
	// A retry that fails after a person has accepted the last failure is a new one.
	retried := c.spec.Hold != nil && c.spec.Hold.Update == id && known.Accepted
	unbuilt := strings.HasPrefix(c.spec.Rebuild, status.MachineConfigPrefix) && c.spec.Rebuild != c.record.Status.Rebuilt
	if retried || known.Update != id && (unbuilt || c.heldForMachineConfig() || c.node.Current != c.node.Desired || c.node.Moved(*c.spec)) {
		c.spec.Degraded, c.spec.Rebuild = &v1alpha1.DegradedUpdate{NodeUpdate: c.begin(id)}, ""
	}
}

// release also makes up for an update that began and ended while no controller looked.
func (c course) release() {
	if c.spec.Hold != nil || c.node.Moved(*c.spec) {
		id := cmp.Or(lo.FromPtr(c.spec.Hold).Update, status.MachineConfigPrefix+c.node.Current)
		failed := c.node.Daemon == status.DaemonDegraded && strings.HasPrefix(id, status.MachineConfigPrefix)
		c.spec.Rebuild = lo.Ternary(failed, "", fmt.Sprint(id, "#", c.record.Generation))
	}
	c.spec.Hold, c.spec.MachineConfig = nil, cmp.Or(c.node.Current, c.spec.MachineConfig)
}

// announce has the scanner take a last look.
func (c course) announce(known *v1alpha1.NodeUpdate) {
	id := c.node.Maintenance
	if id == "" && c.node.Daemon == status.DaemonDone && c.node.Current != c.node.Desired {
		id = c.node.MachineConfig()
	}
	switch {
	case id == "":
	case known != nil && known.Update == id:
		c.spec.Upcoming = known
	default:
		c.spec.Upcoming = new(c.begin(id))
	}
}
