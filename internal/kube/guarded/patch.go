// Package guarded writes API objects that other controllers write too. Every
// write is conditional on the version that it was computed from, and a Ledger
// tells whether a cached copy predates a write of our own.
package guarded

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Patch sends the difference between read and edited, and fails with a conflict
// unless the server still has read. On success edited holds the server's reply.
func Patch(ctx context.Context, c client.Writer, read, edited client.Object) error {
	return c.Patch(ctx, edited, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
}

// PatchStatus is Patch for the status subresource.
func PatchStatus(ctx context.Context, c client.StatusClient, read, edited client.Object) error {
	return c.Status().Patch(ctx, edited, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
}

// Delete deletes the object, and fails with a conflict unless the server still
// has the version that was read.
func Delete(ctx context.Context, c client.Writer, read client.Object) error {
	return c.Delete(ctx, read, client.Preconditions{
		UID:             new(read.GetUID()),
		ResourceVersion: new(read.GetResourceVersion()),
	})
}
