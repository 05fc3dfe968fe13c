// Package clusterapi is a Karpenter CloudProvider that creates a Cluster API Machine for each NodeClaim, on any
// infrastructure that the management cluster supports.
//
// It uses unstructured objects of cluster.x-k8s.io/v1beta2, and does not import Cluster API.
//
// To use the provider:
//
//   - Call [Provider.Register].
//   - Pass WithIdempotentCreate to the lifecycle controller, because only a repeated Create call can finish an
//     interrupted launch. Pass WithDeleteWithoutProviderID too.
//   - Set a long launch timeout, such as 30 minutes, because a launch lasts until the Machine has a providerID.
//
// NodePools refer to a ClusterAPINodeClass from package v1alpha1. Importing this package adds that kind to client-go's
// default scheme, where Karpenter looks up NodeClasses.
package clusterapi
