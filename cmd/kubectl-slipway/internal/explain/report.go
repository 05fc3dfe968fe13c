// Package explain says why a node is not ready, or will not leave. A [Reader] gathers
// [Facts], and pure functions judge them with the code that the controllers use.
package explain

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Stage is where a node is in its life.
type Stage string

// The stages.
const (
	Launching    Stage = "Launching"
	Registering  Stage = "Registering"
	Initializing Stage = "Initializing"
	Ready        Stage = "Ready"
	Unavailable  Stage = "Unavailable"
	Cordoned     Stage = "Cordoned"
	Maintenance  Stage = "Maintenance"
	Terminating  Stage = "Terminating"
)

// Stages returns them all, in the order of a life.
func Stages() []Stage {
	return []Stage{Launching, Registering, Initializing, Ready, Unavailable, Cordoned, Maintenance, Terminating}
}

// Report is all there is to say of one node. Scripts read its JSON, so fields and kinds of blocker are only ever added.
type Report struct {
	Node      string    `json:"node,omitempty"`
	NodeClaim string    `json:"nodeClaim,omitempty"`
	NodePool  string    `json:"nodePool,omitempty"`
	Stage     Stage     `json:"stage"`
	Timeline  []Step    `json:"timeline"`
	Blockers  []Blocker `json:"blockers"`
	// IfDrained has what would hold up a node that nobody is taking away yet.
	IfDrained []Blocker   `json:"ifDrained,omitempty"`
	Notes     []string    `json:"notes,omitempty"`
	Unchecked []Unchecked `json:"unchecked,omitempty"`
}

// Step is a point that a node has passed, or the one that it waits for.
type Step struct {
	Name string `json:"name"`
	// At is zero for the step that is awaited.
	At metav1.Time `json:"at,omitzero"`
	// Seconds is how long the step took, or has been awaited, where that is known.
	Seconds *int64 `json:"seconds,omitempty"`
}

// Blocker is one thing in the way.
type Blocker struct {
	Kind string `json:"kind"`
	// Subject is the taint, resource, budget or the like. Nodes that wait for the same have the same.
	Subject  string      `json:"subject,omitempty"`
	Message  string      `json:"message"`
	Details  []string    `json:"details,omitempty"`
	Owner    string      `json:"owner"`
	Since    metav1.Time `json:"since,omitzero"`
	Deadline *Deadline   `json:"deadline,omitempty"`
	Action   string      `json:"action"`
	Command  string      `json:"command,omitempty"`
}

// Deadline is when a wait ends by itself, and how.
type Deadline struct {
	At   metav1.Time `json:"at"`
	Then string      `json:"then"`
}

// Unchecked is something that could not be read.
type Unchecked struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

func due(at time.Time, then string) *Deadline {
	return &Deadline{At: metav1.NewTime(at), Then: then}
}

// until gives the deadline to each blocker that has no earlier one.
func until(d *Deadline, blockers []Blocker) []Blocker {
	for i, b := range blockers {
		if d != nil && (b.Deadline == nil || d.At.Before(&b.Deadline.At)) {
			blockers[i].Deadline = d
		}
	}
	return blockers
}
