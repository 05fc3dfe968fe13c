package slurm

import (
	"slices"
	"strings"
	"time"
)

// Number is how the API gives a time or a limit.
type Number struct {
	Set      bool  `json:"set"`
	Infinite bool  `json:"infinite"`
	Number   int64 `json:"number"`
}

// Time is zero for one that is not set.
func (n Number) Time() time.Time {
	if !n.Set || n.Infinite || n.Number <= 0 {
		return time.Time{}
	}
	return time.Unix(n.Number, 0)
}

// States is a base state, and flags.
type States []string

// Has reports whether any of these is among them.
func (s States) Has(wanted ...string) bool {
	return slices.ContainsFunc(s, func(state string) bool { return slices.Contains(wanted, state) })
}

// Node is a slurmd, as slurmctld knows it.
type Node struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	Address  string `json:"address"`
	State    States `json:"state"`
	// Reason outlasts the drain that it was given for.
	Reason        string `json:"reason"`
	AllocatedCPUs int    `json:"alloc_cpus"`
	Started       Number `json:"slurmd_start_time"`
}

// Draining holds from a drain until it is lifted, with or without jobs.
func (n Node) Draining() bool {
	return n.State.Has("DRAIN")
}

// Down holds for a node that gets no job until it comes back.
func (n Node) Down() bool {
	return n.State.Has("DOWN", "FUTURE")
}

// Lost holds for a node that Slurm itself has marked down, and gives jobs again as soon as it answers.
func (n Node) Lost() bool {
	return n.State.Has("DOWN") && strings.HasPrefix(n.Reason, "Not responding")
}

// Busy holds unless the state rules a job out, so also for a state that is not known here.
func (n Node) Busy() bool {
	return n.AllocatedCPUs > 0 || n.State.Has("ALLOCATED", "MIXED", "COMPLETING") || !n.State.Has("IDLE", "DOWN", "FUTURE", "UNKNOWN")
}

// Job is one of any state.
type Job struct {
	ID    int64  `json:"job_id"`
	Name  string `json:"name"`
	User  string `json:"user_name"`
	State States `json:"job_state"`
	// Nodes is a host list.
	Nodes     string `json:"nodes"`
	EndTime   Number `json:"end_time"`
	TimeLimit Number `json:"time_limit"`
}

// Active holds for a job that has processes on its nodes, or is about to.
func (j Job) Active() bool {
	return j.State.Has("RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING")
}

// End is zero where it is not known. Slurm gives a job without a limit a year, and a suspended one's clock stands still.
func (j Job) End() time.Time {
	if j.TimeLimit.Infinite || j.State.Has("SUSPENDED") {
		return time.Time{}
	}
	return j.EndTime.Time()
}
