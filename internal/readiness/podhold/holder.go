package podhold

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Holder decides which pods may start in one boot. It reads only the node's disk.
type Holder struct {
	dir    Dir
	uptime func() time.Duration

	mu     sync.Mutex
	record Record
	// outdatedState is the boot ID of a State that timed out in an earlier boot while no agent ran. That State holds no more pods.
	outdatedState string
}

// NewHolder goes on from the Record of an earlier process, if that is of the same boot. Waits are timed by uptime, because a
// machine's clock often jumps soon after it boots.
func NewHolder(dir Dir, boot string, uptime func() time.Duration) *Holder {
	h := &Holder{dir: dir, uptime: uptime, record: dir.ReadRecord()}
	if h.record.Boot != boot {
		h.outdatedState, h.record = h.record.ExpiredState, Record{Boot: boot, ExpiredState: h.record.ExpiredState}
	}
	if h.record.FirstRefusal == nil {
		h.record.FirstRefusal = map[string]time.Duration{}
	}
	if h.record.TimedOut == nil {
		h.record.TimedOut = map[string]bool{}
	}
	return h
}

// Admit returns nil if the pod may start. Otherwise the error is the message for the pod's event.
func (h *Holder) Admit(podUID string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.record.StateFault != "" {
		return nil
	}
	state, fault := h.usableState()
	if fault != "" {
		h.record.StateFault = fault
		h.save()
		return nil
	}
	var waits []string
	for _, g := range state.Gates {
		if g.ReleasedInBoot != h.record.Boot && slices.Contains(g.Pods, podUID) && !h.hasTimedOut(state, g) {
			// The text stays the same, so that the kubelet raises the count of one event and creates no new ones.
			waits = append(waits, fmt.Sprintf("readiness gate %s opens, for at most %s (its owner is %s)", g.Name, g.Timeout, g.Owner))
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return errors.New("the node has rebooted, and Slipway holds this pod until " + strings.Join(waits, ", and until "))
}

func (h *Holder) usableState() (State, Cause) {
	switch state, err := h.dir.ReadState(); {
	case errors.Is(err, fs.ErrNotExist):
		return State{}, StateMissing
	case err != nil:
		return State{}, StateDamaged
	case h.outdatedState != "" && state.Boot == h.outdatedState:
		return State{}, StateOutdated
	default:
		return state, ""
	}
}

// hasTimedOut starts the gate's timer if it is not running. A node can wait long for its API server before it starts any pod,
// so the timer does not start with the boot.
func (h *Holder) hasTimedOut(state State, g Gate) bool {
	now := h.uptime()
	switch first, started := h.record.FirstRefusal[g.UID]; {
	case h.record.TimedOut[g.UID]:
	case !started || first > now:
		h.record.FirstRefusal[g.UID] = now
		h.save()
	case now-first >= g.Timeout:
		if h.record.TimedOut[g.UID] = true; state.Boot != h.record.Boot {
			h.record.ExpiredState = state.Boot
		}
		h.save()
	}
	return h.record.TimedOut[g.UID]
}

// save ignores a failure, since the plugin has nowhere to report it. The Record in memory still ends each hold in time.
func (h *Holder) save() {
	_ = h.dir.writeRecord(h.record)
}
