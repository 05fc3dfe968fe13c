package remote

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

const (
	// maxRetryAfter limits the harm of a wrong Retry-After header.
	maxRetryAfter = 5 * time.Minute
	// widespread is how many instances must be held back in one operation before all are.
	widespread = 3
)

// A scope is a set of requests that one Retry-After header holds back: an operation, for a class, for an instance, or for
// everything.
type scope struct{ operation, class, instance string }

// holds remembers the replies that had a Retry-After header. Until that time is over, a request in the same scope is not
// sent, and gets the same reply.
type holds struct {
	clock clock.PassiveClock

	mu      sync.Mutex
	byScope map[scope]hold
}

type hold struct {
	reply *refusal
	until time.Time
}

// scopes returns the scope of the request's own instance, and the wider one that the request is in.
func (r request) scopes() (own, wider scope) {
	wider = scope{operation: r.String(), class: r.query.Get(remoteapi.ParamNodeClass)}
	instance := r.query.Get(remoteapi.ParamClaimUID) + r.query.Get(remoteapi.ParamProviderID)
	if r.create != nil {
		wider.class, instance = r.create.NodeClass, string(r.create.ClaimUID)
	}
	return scope{wider.operation, wider.class, instance}, wider
}

// isHeld reports whether err is a reply that holds back further requests.
func isHeld(err error) bool {
	reply, ok := errors.AsType[*refusal](err)
	return ok && reply.retryAfter > 0
}

// replyTo returns the reply that holds the request back, or nil.
func (h *holds) replyTo(r request) *refusal {
	h.mu.Lock()
	defer h.mu.Unlock()
	own, wider := r.scopes()
	for _, s := range []scope{own, wider} {
		if held := h.byScope[s]; h.clock.Now().Before(held.until) {
			return held.reply
		}
	}
	return nil
}

// record starts a hold if the reply asks for one. A pending launch holds back only itself, and a launch that is refused holds
// back its class. A refusal for one instance may be about that machine alone.
func (h *holds) record(r request, reply *refusal, header http.Header) {
	now := h.clock.Now()
	if !slices.Contains([]int{http.StatusAccepted, http.StatusTooManyRequests, http.StatusServiceUnavailable}, reply.status) {
		return
	}
	if reply.retryAfter = retryAfter(header, now); reply.retryAfter == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.byScope, func(_ scope, other hold) bool { return !now.Before(other.until) })
	own, wider := r.scopes()
	h.byScope[own] = hold{reply, now.Add(reply.retryAfter)}
	if reply.status == http.StatusAccepted {
		return
	}
	if r.create != nil || lo.CountBy(lo.Keys(h.byScope), func(s scope) bool { return s.operation == own.operation && s.instance != "" }) >= widespread {
		h.byScope[wider] = hold{reply, lo.Latest(h.byScope[wider].until, h.byScope[own].until)}
	}
}

// retryAfter returns the delay that the header asks for, or zero. A date counts from the service's own clock.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
		return time.Duration(min(max(seconds, 0), int64(maxRetryAfter.Seconds()))) * time.Second
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(at.Sub(now), 0), maxRetryAfter)
}
