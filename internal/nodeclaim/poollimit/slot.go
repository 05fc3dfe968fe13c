package poollimit

import (
	"container/list"
	"context"
)

// Slot is one reconcile's share of its NodePool's limits. Only that reconcile's goroutine may use it. A nil Slot is
// valid, and limits nothing.
type Slot struct {
	limiter *Limiter
	pool    *pool
	// queue and position are set while the slot is waiting to be granted.
	queue    *list.List
	position *list.Element
	released bool
}

type slotKey struct{}

// WithSlot returns a context that carries the slot. Pass nil to hide a slot from another goroutine.
func WithSlot(ctx context.Context, slot *Slot) context.Context {
	return context.WithValue(ctx, slotKey{}, slot)
}

// FromContext returns the context's slot, or nil.
func FromContext(ctx context.Context) *Slot {
	slot, _ := ctx.Value(slotKey{}).(*Slot)
	return slot
}

// Done gives the slot back at the end of the reconcile.
func (s *Slot) Done() {
	s.limiter.mu.Lock()
	defer s.limiter.mu.Unlock()
	s.pool.slots--
	if !s.released {
		s.pool.active--
	}
	s.limiter.grantWaiting(s.pool)
}

// Release lets another reconcile be active while this one waits for a provider or for an importer's code. resume never
// blocks, because the room may by then be promised to a NodeClaim that has no worker yet.
func (s *Slot) Release() (resume func()) {
	if s == nil || s.released {
		return func() {}
	}
	s.setReleased(true, -1)
	return func() { s.setReleased(false, 1) }
}

func (s *Slot) setReleased(released bool, activeChange int) {
	s.limiter.mu.Lock()
	defer s.limiter.mu.Unlock()
	s.released = released
	s.pool.active += activeChange
	s.limiter.grantWaiting(s.pool)
}

// HasBacklog reports whether other NodeClaims of the NodePool are waiting for a slot.
func (s *Slot) HasBacklog() bool {
	if s == nil {
		return false
	}
	s.limiter.mu.Lock()
	defer s.limiter.mu.Unlock()
	return s.pool.hasBacklog()
}
