package testenv

import (
	"sync"

	"github.com/samber/lo"
	"sigs.k8s.io/karpenter/pkg/events"
)

// Recorder keeps the events that it is given.
type Recorder struct {
	mu        sync.Mutex
	published []events.Event
}

// Publish implements events.Recorder.
func (r *Recorder) Publish(published ...events.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.published = append(r.published, published...)
}

// Messages returns the message of each event with the reason.
func (r *Recorder) Messages(reason string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return lo.FilterMap(r.published, func(e events.Event, _ int) (string, bool) { return e.Message, e.Reason == reason })
}
