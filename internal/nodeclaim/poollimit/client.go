package poollimit

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LimitWrites returns a client whose patches and deletes count against the limit on writes in flight of the NodePool
// whose slot is in the context.
func LimitWrites(kube client.Client) client.Client {
	return limitedClient{kube}
}

type limitedClient struct{ client.Client }

func (c limitedClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return write(ctx, func() error { return c.Client.Patch(ctx, obj, patch, opts...) })
}

func (c limitedClient) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return write(ctx, func() error { return c.Client.Delete(ctx, obj, opts...) })
}

func (c limitedClient) Status() client.SubResourceWriter {
	return limitedStatusWriter{c.Client.Status()}
}

type limitedStatusWriter struct{ client.SubResourceWriter }

func (w limitedStatusWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return write(ctx, func() error { return w.SubResourceWriter.Patch(ctx, obj, patch, opts...) })
}

func write(ctx context.Context, send func() error) error {
	slot := FromContext(ctx)
	if slot == nil {
		return send()
	}
	select {
	case slot.pool.writes <- struct{}{}:
		defer func() { <-slot.pool.writes }()
		return send()
	case <-ctx.Done():
		return ctx.Err()
	}
}
