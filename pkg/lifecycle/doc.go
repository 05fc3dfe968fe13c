// Package lifecycle takes a Karpenter NodeClaim from creation to a working node, and from deletion to a terminated
// instance. It is a drop-in replacement for Karpenter's lifecycle controller, with the same conditions, reasons,
// labels, events and metrics.
//
// A [Controller] runs these steps in order:
//
//   - [Launch] creates exactly one instance through the provider, even across crashes.
//   - [Registration] waits for the instance's Node, and copies the NodeClaim's labels and taints to it.
//   - [Initialization] waits until the Node is ready to run pods.
//   - [Liveness] deletes a NodeClaim that times out, or that loses its instance or its Node.
//   - [Finalization] drains the Node and terminates the instance when the NodeClaim is deleted.
//
// [WithSteps] adds a [Step] of your own, or wraps, replaces or leaves out a built-in one. [WithDeletionSteps] adds steps
// between the drain and the termination. Package lifecycletest tests such steps without a cluster.
//
// Each built-in step can also run as a standalone reconciler, and then saves its own changes. A [Watchdog] enforces only
// the initialization timeout, and runs beside an unmodified Karpenter.
//
// No reconciler in this package sleeps, or needs Karpenter's options in the context. Every write is conditional on the
// resourceVersion that it was computed from. A reconciler never acts on a cached object that is older than its own
// last write.
//
// If the manager runs no other part of Karpenter, also call RegisterTermination from package karpenter. Without it,
// deleted Nodes keep their finalizer and are never removed.
package lifecycle
