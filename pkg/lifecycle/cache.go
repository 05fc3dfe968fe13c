package lifecycle

import (
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/slipway-sh/slipway/internal/kube/trim"
)

// CacheOptions returns options for a manager's cache that leave out what neither Slipway
// nor Karpenter reads: managed fields, a Node's list of images, and how a pod's containers
// are run (commands, environment, mounts, probes and the like).
//
// Write the cached objects with Patch. An Update would try to store them as trimmed.
func CacheOptions() cache.Options {
	return cache.Options{DefaultTransform: trim.Object}
}
