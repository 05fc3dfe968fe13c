// Package remote is a Karpenter CloudProvider that gets its machines from a small HTTP service, which can be written
// in any language.
//
// The service lists instance types, and creates, gets, lists and deletes instances. openapi.yaml in this directory
// specifies the protocol. The provider does the rest: it matches a NodeClaim's requirements against the instance
// types, and sends the service a list of candidates, cheapest first.
//
// Create is idempotent, and Delete needs no providerID. So pass WithIdempotentCreate and WithDeleteWithoutProviderID to
// the lifecycle controller.
//
// NodePools refer to a RemoteNodeClass from package v1alpha1. Importing this package adds that kind to client-go's
// default scheme, where Karpenter looks up NodeClasses.
package remote
