// Package podhold keeps bound pods from starting after a reboot, until their ReadinessGates have opened.
//
// The agent and slipway-hold, an NRI plugin, share a directory on the node. The agent writes the [State], which says what to
// hold. The plugin's [Holder] decides from that, and writes a [Record] of what it has let go. The package imports nothing of
// Kubernetes, so that the plugin stays small.
package podhold

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"
)

const (
	// HostDir is the shared directory on the host. It is fixed, because the runtime passes the plugin no arguments.
	HostDir Dir = "/var/lib/slipway/hold"
	// MaxTimeout is the longest timeout that a ReadinessGate may have.
	MaxTimeout = 2 * time.Hour

	stateVersion = 1
)

// Dir is the directory that the agent and the plugin share.
type Dir string

// StateFile returns the path of the State.
func (d Dir) StateFile() string { return filepath.Join(string(d), "state.json") }

// State is what the agent knows and the plugin needs.
type State struct {
	Version int `json:"version"`
	// Boot is the ID of the boot in which the agent wrote the State.
	Boot  string `json:"boot"`
	Gates []Gate `json:"gates"`
}

// Gate is a ReadinessGate that has spec.holdPods, and selects the node.
type Gate struct {
	UID     string        `json:"uid"`
	Name    string        `json:"name"`
	Owner   string        `json:"owner"`
	Timeout time.Duration `json:"timeoutNanoseconds"`
	// Pods has the UIDs of the pods to hold. A pod that the agent has not seen is never held.
	Pods []string `json:"pods"`
	// ReleasedInBoot is the ID of the one boot in which the gate holds no pod.
	ReleasedInBoot string `json:"releasedInBoot"`
	// ReleasedEarly is set if the plugin let the pods go in that boot before the gate had opened.
	ReleasedEarly Cause `json:"releasedEarly,omitempty"`
}

// ReadState returns an error if the State is missing or damaged.
func (d Dir) ReadState() (State, error) {
	var state State
	content, err := os.ReadFile(d.StateFile())
	if err == nil {
		err = json.Unmarshal(content, &state)
	}
	if err != nil {
		return State{}, err
	}
	if state.Version != stateVersion {
		return State{}, fmt.Errorf("the state has version %d, and not %d", state.Version, stateVersion)
	}
	for _, g := range state.Gates {
		if g.Timeout <= 0 || g.Timeout > MaxTimeout {
			return State{}, fmt.Errorf("gate %s has the timeout %s", g.Name, g.Timeout)
		}
	}
	return state, nil
}

// WriteState replaces the State in one step, unless it is unchanged.
func (d Dir) WriteState(state State) error {
	state.Version = stateVersion
	content, err := json.Marshal(state)
	if stored, _ := os.ReadFile(d.StateFile()); err != nil || string(stored) == string(content) {
		return err
	}
	return maybe.WriteFile(d.StateFile(), content, 0o600)
}
