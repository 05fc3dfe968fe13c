package podhold

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// Cause says why the plugin let pods go before their gate had opened.
type Cause string

// The causes.
const (
	TimedOut     Cause = "TimedOut"
	StateMissing Cause = "StateMissing"
	StateDamaged Cause = "StateDamaged"
	// StateOutdated means that the State ran into its timeout in an earlier boot, and that no agent has written it since.
	StateOutdated Cause = "StateOutdated"
)

// Record is what the plugin has done in one boot. It outlasts a restart of the runtime.
type Record struct {
	Boot string `json:"boot"`
	// FirstRefusal has the uptime at which each gate, by UID, first held a pod.
	FirstRefusal map[string]time.Duration `json:"firstRefusal,omitempty"`
	// TimedOut has the UIDs of the gates whose timeout has let a pod go.
	TimedOut map[string]bool `json:"timedOut,omitempty"`
	// StateFault is set once the State could not be used. No pod is held for the rest of the boot.
	StateFault Cause `json:"stateFault,omitempty"`
	// ExpiredState is the Boot of a State that reached a timeout while no agent ran. It is carried from boot to boot.
	ExpiredState string `json:"expiredState,omitempty"`
}

// Released returns why the plugin has let the gate's pods go in this boot, or "" if it has not.
func (r Record) Released(gateUID, boot string) Cause {
	switch {
	case r.Boot != boot:
		return ""
	case r.TimedOut[gateUID]:
		return TimedOut
	}
	return r.StateFault
}

func (d Dir) recordFile() string { return filepath.Join(string(d), "record.json") }

// ReadRecord returns an empty Record if there is none that can be read.
func (d Dir) ReadRecord() Record {
	var record Record
	if content, err := os.ReadFile(d.recordFile()); err != nil || json.Unmarshal(content, &record) != nil {
		return Record{}
	}
	return record
}

// writeRecord does not wait for the disk, since the runtime waits for the plugin.
func (d Dir) writeRecord(record Record) error {
	content, err := json.Marshal(record)
	if err == nil {
		err = os.MkdirAll(string(d), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(d.recordFile(), content, 0o600)
}
