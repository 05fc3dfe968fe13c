// Package classcache caches what a provider reads about each NodeClass, so that a class whose source is slow or down
// delays no other class.
package classcache

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// patience is how long after a read has begun [Cache.GetQuickly] stops waiting for it.
	patience = 3 * time.Second
	// slowRead is the duration of a read after which GetQuickly does not wait for the next one at all.
	slowRead = time.Second
	// idleTime is how long a class that nobody asks for is remembered.
	idleTime = time.Hour
)

var errStillReading = errors.New("the instance types are still being read")

// A Read reads one class, and says how long its result stays valid. previous is the last value that was read without an
// error, or the zero value. A Read must have a time limit of its own.
type Read[V any] func(ctx context.Context, previous V) (value V, ttl time.Duration, err error)

// Cache holds the latest result for each key, and runs at most one Read for a key at a time.
type Cache[K comparable, V any] struct {
	clock clock.PassiveClock

	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value   V
	err     error
	expires time.Time
	wasSlow bool

	// done is closed when the running read has ended. It is nil while none is running.
	done  chan struct{}
	begun time.Time
}

// New returns an empty Cache, whose results expire by the clock.
func New[K comparable, V any](clk clock.PassiveClock) *Cache[K, V] {
	return &Cache[K, V]{clock: clk, entries: map[K]*entry[V]{}}
}

// Get returns a result that has not expired, and waits for a read if there is none. With the error of a read, it returns the
// last value that was read without one.
func (c *Cache[K, V]) Get(ctx context.Context, key K, read Read[V]) (V, error) {
	e, done, _ := c.refresh(ctx, key, read)
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return *new(V), ctx.Err()
		}
	}
	return c.result(e)
}

// GetQuickly is Get for Karpenter's scheduler, which asks for every NodePool in turn. If the read is slow, GetQuickly
// returns the expired result, and the read continues.
func (c *Cache[K, V]) GetQuickly(ctx context.Context, key K, read Read[V]) (V, error) {
	e, done, wait := c.refresh(ctx, key, read)
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	value, err := c.result(e)
	// The scheduler skips a NodePool after an error, but gives up on all NodePools after this one.
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New(err.Error())
	}
	return value, err
}

func (c *Cache[K, V]) result(e *entry[V]) (V, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return e.value, e.err
}

// refresh starts a read if the key's result has expired. done is nil if it has not. wait is what is left of the patience.
func (c *Cache[K, V]) refresh(ctx context.Context, key K, read Read[V]) (_ *entry[V], done <-chan struct{}, wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, e := c.clock.Now(), c.entries[key]
	if e == nil {
		maps.DeleteFunc(c.entries, func(_ K, other *entry[V]) bool { return other.done == nil && now.Sub(other.expires) > idleTime })
		e = &entry[V]{err: errStillReading}
		c.entries[key] = e
	}
	if e.done == nil && !now.Before(e.expires) {
		e.done, e.begun = make(chan struct{}), time.Now()
		// Several callers share the read, so it must not be cancelled with the context of the first.
		go c.run(context.WithoutCancel(ctx), e, read, e.value)
	}
	if e.wasSlow {
		return e, e.done, 0
	}
	return e, e.done, patience - time.Since(e.begun)
}

func (c *Cache[K, V]) run(ctx context.Context, e *entry[V], read Read[V], previous V) {
	value, ttl, err := read(ctx, previous)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		e.value = value
	}
	close(e.done)
	e.err, e.expires, e.wasSlow, e.done = err, c.clock.Now().Add(ttl), time.Since(e.begun) > slowRead, nil
}
