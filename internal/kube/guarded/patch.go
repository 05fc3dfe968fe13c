// Package guarded writes API objects that other controllers write too. Every write uses optimistic locking
// on the resourceVersion that it was computed from. A [Ledger] tells whether a cached copy is older than
// this process's last write.
package guarded

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrStale says that an object has changed since it was read. The caller should try again with a newer copy.
var ErrStale = errors.New("the object has changed since it was read")

// Patch sends the difference between read and edited as a merge patch. It fails with a conflict if the object has
// changed since it was read. On success, edited contains the API server's reply.
func Patch(ctx context.Context, c client.Writer, read, edited client.Object) error {
	return c.Patch(ctx, edited, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
}

// PatchStatus is Patch for the status subresource.
func PatchStatus(ctx context.Context, c client.StatusClient, read, edited client.Object) error {
	return c.Status().Patch(ctx, edited, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
}

// PatchStatusOrObject is PatchStatus for a client that may have no status subresource, such as controller-runtime's fake
// client by default. Such a client answers NotFound, and stores the status with the rest of the object. So NotFound from
// PatchStatusOrObject always means that the object is gone.
func PatchStatusOrObject(ctx context.Context, c client.Client, read, edited client.Object) error {
	if err := PatchStatus(ctx, c, read, edited); !apierrors.IsNotFound(err) {
		return err
	}
	return Patch(ctx, c, read, edited)
}

// Delete deletes the object. It fails with a conflict if the object has changed or been replaced since it was read.
func Delete(ctx context.Context, c client.Writer, read client.Object) error {
	return c.Delete(ctx, read, client.Preconditions{
		UID:             new(read.GetUID()),
		ResourceVersion: new(read.GetResourceVersion()),
	})
}
