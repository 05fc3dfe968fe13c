// Package kube has general helpers for Kubernetes objects. Neither it nor the packages
// below it import Karpenter, so that the agent and the scanner can use them.
package kube
