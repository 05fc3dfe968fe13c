package lifecycle

import (
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// outcome is the result of a step or of a whole reconcile. Unlike a reconcile.Result, its requeue counts even when there
// is an error, so that a failing NodeClaim still reaches its deadlines on time.
type outcome struct {
	requeue time.Duration
	err     error
}

// requeueAfter asks for another reconcile within d, whether or not anything changes. Zero asks for none.
func (o *outcome) requeueAfter(d time.Duration) {
	o.requeue = sooner(o.requeue, d)
}

// toResult converts the outcome to what a manager expects.
func (o outcome) toResult() (reconcile.Result, error) {
	switch {
	case o.err == nil:
		return reconcile.Result{RequeueAfter: o.requeue}, nil
	// A manager does not requeue after a terminal error, so the NodeClaim would never reach its deadlines.
	case errors.Is(o.err, reconcile.TerminalError(nil)):
		o.err = errors.New(o.err.Error())
	}
	return reconcile.Result{}, retryError{o.err, o.requeue}
}

// retryError is the error of a reconcile. within, if not zero, is the longest that the retry may be delayed.
type retryError struct {
	error
	within time.Duration
}

func (e retryError) Unwrap() error { return e.error }

// sooner returns the shorter of two delays. Zero means no delay was asked for.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
