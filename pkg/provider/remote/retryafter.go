package remote

import (
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

// maxRetryAfter limits the harm of a wrong Retry-After header.
const maxRetryAfter = 5 * time.Minute

// A scope is a set of requests that one Retry-After header holds back: an operation, for one class or one NodeClaim if
// the reply was about that.
type scope struct{ operation, subject string }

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

func (r request) classScope() scope {
	if r.create != nil {
		return scope{r.String(), r.create.NodeClass}
	}
	return scope{r.String(), r.query.Get(remoteapi.ParamNodeClass)}
}

// claimScope is the scope of a pending launch.
func (r request) claimScope() scope {
	if r.create == nil {
		return r.classScope()
	}
	return scope{string(remoteapi.CodePending), string(r.create.ClaimUID)}
}

// replyTo returns the reply that holds the request back, or nil.
func (h *holds) replyTo(r request) *refusal {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range []scope{r.claimScope(), r.classScope()} {
		if held := h.byScope[s]; h.clock.Now().Before(held.until) {
			return held.reply
		}
	}
	return nil
}

// record starts a hold if the reply asks for one.
func (h *holds) record(r request, reply *refusal, header http.Header) {
	now, held := h.clock.Now(), r.classScope()
	switch reply.status {
	case http.StatusAccepted:
		held = r.claimScope()
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
	default:
		return
	}
	if reply.retryAfter = retryAfter(header, now); reply.retryAfter == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.byScope, func(_ scope, other hold) bool { return !now.Before(other.until) })
	if until := now.Add(reply.retryAfter); until.After(h.byScope[held].until) {
		h.byScope[held] = hold{reply, until}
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
