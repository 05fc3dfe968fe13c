package instance

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Outcome is the provider's answer to one Create.
type Outcome string

// The outcomes. They are stored in the intent.
const (
	// Launched means that Create returned an instance with a providerID.
	Launched Outcome = "Launched"
	// Pending means that the provider accepted the launch, and has no providerID for it yet.
	Pending Outcome = "Pending"
	// NoCapacity and ClassNotReady mean that the provider refused, and started nothing.
	NoCapacity    Outcome = "NoCapacity"
	ClassNotReady Outcome = "ClassNotReady"
	// Failed means that Create returned another error, and may have started an instance.
	Failed Outcome = "Failed"
)

// Result is the part of an [Attempt] that can be stored in the intent.
type Result struct {
	Outcome    Outcome   `json:"outcome,omitempty"`
	Ended      time.Time `json:"ended,omitzero"`
	ProviderID string    `json:"providerID,omitempty"`
	// SkippedLookup means that Create was called without first ruling out an instance from an earlier call.
	SkippedLookup bool `json:"skippedLookup,omitempty"`
}

// Refused reports whether the provider said that this Create started nothing.
func (r Result) Refused() bool {
	return r.Outcome == NoCapacity || r.Outcome == ClassNotReady
}

// leftNothing reports whether neither this Create nor an earlier one has an instance.
func (r Result) leftNothing() bool {
	return r.Refused() && !r.SkippedLookup
}

// Attempt is what this process knows of the last Create for a NodeClaim. It saves List calls and waiting. Safety does
// not depend on it, because the intent survives a crash.
type Attempt struct {
	Result
	// Instance is the provider's description of the instance. It is nil if only the ProviderID is known.
	Instance *v1.NodeClaim
	Err      error
	// RetryAt is the earliest time for the next Create.
	RetryAt time.Time

	// claim is the NodeClaim that Create was given.
	claim *v1.NodeClaim
	// failures counts the calls in a row that returned no instance.
	failures int
	// ownerChecked is set once it is known that the ProviderID is not another NodeClaim's.
	ownerChecked bool
	// seenByGet is set once Get has returned the instance, and deleteAccepted once Delete has accepted it.
	seenByGet, deleteAccepted bool
	// claimEnded is when the NodeClaim's deletion finished. It is set if an instance might still appear in List.
	claimEnded time.Time
	// nameReused is set once a newer NodeClaim has had the same name.
	nameReused bool
	// expires, if set, is when the attempt may be forgotten.
	expires time.Time
}

// attempts keeps each attempt until its result is on the NodeClaim, or the NodeClaim is gone. An attempt does not
// expire while it may be the only record of a running machine.
type attempts struct {
	mu sync.Mutex
	// byName is keyed by name first, because only the name of a vanished NodeClaim is known.
	byName     map[string]map[types.UID]Attempt
	lastPruned time.Time
}

func (a *attempts) put(attempt Attempt) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byName == nil {
		a.byName = map[string]map[types.UID]Attempt{}
	}
	if a.byName[attempt.claim.Name] == nil {
		a.byName[attempt.claim.Name] = map[types.UID]Attempt{}
	}
	a.byName[attempt.claim.Name][attempt.claim.UID] = attempt
}

// get falls back to the result in the NodeClaim's intent, and then to the zero Attempt.
func (a *attempts) get(claim *v1.NodeClaim) Attempt {
	a.mu.Lock()
	defer a.mu.Unlock()
	if attempt, found := a.byName[claim.Name][claim.UID]; found {
		return attempt
	}
	// An intent with another UID was copied from another NodeClaim.
	if stored := intentOf(claim); stored.UID == claim.UID {
		return Attempt{Result: stored.Result, ownerChecked: true}
	}
	return Attempt{}
}

func (a *attempts) named(name string) []Attempt {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.byName[name]))
}

func (a *attempts) forget(claim *v1.NodeClaim) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if delete(a.byName[claim.Name], claim.UID); len(a.byName[claim.Name]) == 0 {
		delete(a.byName, claim.Name)
	}
}

// prune forgets the attempts that have expired. It does nothing if it ran less than a minute ago.
func (a *attempts) prune(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.lastPruned) < time.Minute {
		return
	}
	a.lastPruned = now
	for name, byUID := range a.byName {
		maps.DeleteFunc(byUID, func(_ types.UID, attempt Attempt) bool {
			return !attempt.expires.IsZero() && now.After(attempt.expires)
		})
		if len(byUID) == 0 {
			delete(a.byName, name)
		}
	}
}
