// Package poollimit limits how many NodeClaims of one NodePool are reconciled at once, so that a NodePool with a flood
// of NodeClaims does not starve the others.
package poollimit

import (
	"container/list"
	"context"
	"sync"
)

const (
	// Workers is the number of reconcile workers. It is high because a launch occupies one for as long as Create takes.
	Workers = 1200
	// maxSlots is how many of the workers one NodePool may occupy.
	maxSlots = 1000
	// maxActive is how many of a NodePool's reconciles may be active, and how many of its writes may be in flight.
	// Another NodePool's write then queues behind at most that many, at the client's rate limiter or the API server.
	maxActive = 16
	// maxOvertakes is how many started NodeClaims in a row may go ahead of a new one. Without a limit, failing
	// NodeClaims could keep a new one from launching, and Karpenter schedules nothing meanwhile.
	maxOvertakes = 3
)

// Limiter grants each reconcile a [Slot] in its NodePool. The zero value is ready to use.
//
// Only a waiting NodeClaim's name is queued. It occupies no worker, and it is read when its slot is granted, so its
// reconcile starts from the newest state.
type Limiter struct {
	// Enqueue is called when a queued NodeClaim is granted its slot, and must have the NodeClaim reconciled. It must not
	// block. Set it before the first call of TryAcquire.
	Enqueue func(name string)

	mu    sync.Mutex
	pools map[string]*pool
	// queued holds the slots that are waiting, and those that have been granted and not yet taken.
	queued map[string]*Slot
}

type pool struct {
	name string
	// slots counts the granted slots. active counts those of them that are not released.
	slots, active int
	// startedClaims go ahead of newClaims, because their instances already cost money.
	startedClaims, newClaims list.List
	overtakes                int
	writes                   chan struct{}
}

// TryAcquire returns a slot for the named NodeClaim if one is free. Otherwise it queues the name, and Enqueue is called
// once the next TryAcquire will succeed. isNew says that the NodeClaim cannot have an instance yet.
func (l *Limiter) TryAcquire(name, poolName string, isNew bool) (slot *Slot, granted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := l.queued[name]
	if earlier != nil && earlier.queue == nil {
		delete(l.queued, name)
		return earlier, true
	}
	slot = &Slot{limiter: l, pool: l.pool(poolName)}
	queue := &slot.pool.startedClaims
	if isNew {
		queue = &slot.pool.newClaims
	}
	if earlier != nil {
		if earlier.queue == queue {
			return nil, false
		}
		earlier.queue.Remove(earlier.position)
		delete(l.queued, name)
	}
	if slot.pool.hasRoom() {
		slot.pool.grant()
		return slot, true
	}
	slot.queue, slot.position, l.queued[name] = queue, queue.PushBack(name), slot
	return nil, false
}

// Enter returns a context that carries a slot, and a function to call at the end of the reconcile. If ctx has no slot
// yet, the caller has a work queue of its own, and gets a slot without queueing. Enter refuses only if the NodePool
// already occupies its share of the workers.
func (l *Limiter) Enter(ctx context.Context, poolName string) (_ context.Context, done func(), granted bool) {
	if FromContext(ctx) != nil {
		return ctx, func() {}, true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	slot := &Slot{limiter: l, pool: l.pool(poolName)}
	if slot.pool.slots == maxSlots {
		return ctx, nil, false
	}
	slot.pool.grant()
	return WithSlot(ctx, slot), slot.Done, true
}

// IsQueued reports whether the named NodeClaim is waiting for a slot, or has not yet taken the slot that it was granted.
func (l *Limiter) IsQueued(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queued[name] != nil
}

func (l *Limiter) pool(name string) *pool {
	if l.pools == nil {
		l.pools, l.queued = map[string]*pool{}, map[string]*Slot{}
	}
	if l.pools[name] == nil {
		l.pools[name] = &pool{name: name, writes: make(chan struct{}, maxActive)}
	}
	return l.pools[name]
}

// grantWaiting gives the NodePool's free slots to its queued NodeClaims. The caller holds the lock.
func (l *Limiter) grantWaiting(p *pool) {
	for p.hasRoom() && p.hasBacklog() {
		name, _ := p.next().Value.(string)
		slot := l.queued[name]
		slot.queue.Remove(slot.position)
		slot.queue, slot.position = nil, nil
		p.grant()
		l.Enqueue(name)
	}
	if p.slots == 0 {
		delete(l.pools, p.name)
	}
}

func (p *pool) grant() {
	p.slots++
	p.active++
}

func (p *pool) hasRoom() bool {
	return p.active < maxActive && p.slots < maxSlots
}

func (p *pool) hasBacklog() bool {
	return p.startedClaims.Len()+p.newClaims.Len() > 0
}

// next returns the queued NodeClaim that gets the next slot.
func (p *pool) next() *list.Element {
	switch {
	case p.newClaims.Len() == 0:
		return p.startedClaims.Front()
	case p.startedClaims.Len() > 0 && p.overtakes < maxOvertakes:
		p.overtakes++
		return p.startedClaims.Front()
	}
	p.overtakes = 0
	return p.newClaims.Front()
}
