// Package isolate calls code that Slipway does not control, such as a provider or an importer's step, so that a panic
// or a hang in that code affects only one NodeClaim.
package isolate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-sh/slipway/internal/nodeclaim/poollimit"
)

// Guard limits the duration of calls, in real time. It remembers the calls that are running.
type Guard struct {
	Timeout time.Duration
	running sync.Map
}

type outcome[T any] struct {
	value T
	err   error
}

// Call runs fn in a goroutine of its own, and returns a panic as an error. The reconcile's slot is released meanwhile.
//
// After the guard's timeout, Call cancels fn's context and returns, whether or not fn does. So fn must work on copies
// of the caller's data. Until fn has returned, another Call with the same key fails at once. Goroutines therefore do
// not pile up behind a function that ignores its context.
func Call[T any](ctx context.Context, guard *Guard, key string, fn func(context.Context) (T, error)) (T, error) {
	var none T
	if _, running := guard.running.LoadOrStore(key, true); running {
		return none, fmt.Errorf("it has still not returned from a call that was cancelled after %s", guard.Timeout)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(context.Canceled)
	requests, done := make(chan func()), make(chan outcome[T], 1)
	go func() {
		ctx := context.WithValue(poollimit.WithSlot(ctx, nil), callerKey{}, caller{requests, ctx.Done(), poollimit.FromContext(ctx)})
		result := outcome[T]{err: errors.New("its goroutine exited")}
		defer func() {
			guard.running.Delete(key)
			done <- result
		}()
		result.err = Recover(ctx, func() (err error) {
			result.value, err = fn(ctx)
			return err
		})
	}()

	for remaining := guard.Timeout; ; {
		waitingSince, resume := time.Now(), poollimit.FromContext(ctx).Release()
		select {
		case result := <-done:
			resume()
			return result.value, result.err
		case request := <-requests:
			resume()
			remaining -= time.Since(waitingSince)
			request()
		case <-time.After(remaining):
			resume()
			cancel(context.DeadlineExceeded)
			return none, fmt.Errorf("it did not return within %s: %w", guard.Timeout, context.DeadlineExceeded)
		case <-ctx.Done():
			resume()
			return none, context.Cause(ctx)
		}
	}
}

// CallWithDeadline is like [Call], but fn's context has a deadline, and earlier calls do not matter.
func CallWithDeadline[T any](ctx context.Context, timeout time.Duration, fn func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return Call(ctx, &Guard{Timeout: timeout}, "", fn)
}

// Concurrently calls fn for each index below n, all at once, and waits for them. The reconcile's slot is released meanwhile.
func Concurrently(ctx context.Context, n int, fn func(ctx context.Context, i int)) {
	resume := poollimit.FromContext(ctx).Release()
	defer resume()
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { fn(poollimit.WithSlot(ctx, nil), i) })
	}
	running.Wait()
}

type callerKey struct{}

type caller struct {
	requests chan<- func()
	returned <-chan struct{}
	slot     *poollimit.Slot
}

// OnCaller runs request on the goroutine that is waiting in [Call], and waits for it. ctx must derive from the context
// that Call passed to its function. This is how that function uses the caller's state without a lock. The time that
// request takes does not count against the timeout.
//
// If Call has returned, OnCaller returns an error and does not run request.
func OnCaller(ctx context.Context, request func(context.Context) error) (err error) {
	c, found := ctx.Value(callerKey{}).(caller)
	if !found {
		return errors.New("the context does not come from a running call")
	}
	finished := make(chan struct{})
	select {
	case c.requests <- func() {
		defer close(finished)
		err = Recover(ctx, func() error { return request(poollimit.WithSlot(ctx, c.slot)) })
	}:
		<-finished
		return err
	case <-c.returned:
		return errors.New("the call has already returned or timed out")
	}
}

// Recover calls fn. If fn panics, Recover logs the stack and returns an error.
func Recover(ctx context.Context, fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			log.FromContext(ctx).Error(err, "recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return fn()
}
