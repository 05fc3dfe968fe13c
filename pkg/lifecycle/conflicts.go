package lifecycle

import (
	"errors"

	"k8s.io/utils/lru"
)

const (
	// maxConflicts is how many versions of a NodeClaim in a row may end in a conflict before custom code is skipped once.
	maxConflicts = 5
	// maxConflicted bounds the memory of the count.
	maxConflicted = 1 << 14
)

var errKeepsConflicting = errors.New("it was skipped because the nodeclaim changes whenever custom code runs; edit the nodeclaim in memory and do not write it")

// conflicts counts, for each NodeClaim, the attempts in a row whose write conflicted. Custom code that writes the NodeClaim
// on every call would otherwise keep the providerID from being saved, and Liveness from deleting, for ever.
type conflicts struct{ byName *lru.Cache }

type conflictStreak struct {
	count   int
	version string
}

func newConflicts() conflicts {
	return conflicts{lru.New(maxConflicted)}
}

func (c conflicts) streak(name string) conflictStreak {
	entry, _ := c.byName.Get(name)
	streak, _ := entry.(conflictStreak)
	return streak
}

// skipReason returns an error if the next attempt must not call custom steps, hooks or checks.
func (c conflicts) skipReason(name string) error {
	if c.streak(name).count >= maxConflicts {
		return errKeepsConflicting
	}
	return nil
}

func (c conflicts) record(run *reconciliation) {
	switch name, streak := run.saved.Name, c.streak(run.saved.Name); {
	// The same version conflicts again only because the cache is behind.
	case run.claimConflicted && streak.version != run.saved.ResourceVersion:
		c.byName.Add(name, conflictStreak{streak.count + 1, run.saved.ResourceVersion})
	case run.conflicted:
	// Custom code gets one more try before it is skipped again.
	case run.skipCustomCode != nil:
		c.byName.Add(name, conflictStreak{count: maxConflicts - 1})
	default:
		c.byName.Remove(name)
	}
}
