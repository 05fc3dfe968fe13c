package lifecycle

import (
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/slipway-sh/slipway/internal/kube/trim"
)

// CacheOptions returns options that reduce the memory of a manager's cache. They drop fields that neither Slipway nor
// Karpenter reads: managed fields, a Node's list of images, and the runtime settings of a pod's containers (commands,
// environment, mounts, probes, volumes of ConfigMaps and Secrets, and the like). The cache also lists in pages, so that
// it never holds all objects whole. That trims them too, so set NewInformer to nil if you replace the transform.
//
// Use Patch to write objects that were read from this cache. Update would try to store them without the dropped
// fields.
func CacheOptions() cache.Options {
	return cache.Options{DefaultTransform: trim.Object, NewInformer: trim.NewInformer}
}
