// Package karpenter connects package lifecycle to Karpenter's other controllers.
//
// A Karpenter provider calls [SwapLifecycle] on the list of controllers that it already builds. A program that runs no
// other part of Karpenter registers a lifecycle.Controller itself, and calls [RegisterTermination] so that the
// deletion of a NodeClaim can finish.
package karpenter
