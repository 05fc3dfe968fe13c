// Package clusterapi is a Karpenter CloudProvider that gives each claim a Cluster
// API Machine, on whatever infrastructure the management cluster supports.
//
// It works on unstructured objects of cluster.x-k8s.io/v1beta2, and imports
// nothing of Cluster API's.
//
// Give the lifecycle the option WithIdempotentCreate, since only another Create
// finishes a launch that was cut short, and a launch timeout such as 30 minutes,
// since a launch lasts until the Machine has its providerID. Call [Provider.Register] too.
//
// NodePools refer to a ClusterAPINodeClass of package v1alpha1. Importing this
// package adds that kind to client-go's default scheme, where Karpenter looks
// NodeClasses up.
package clusterapi
