package lifecycle

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodeclaim/event"
)

// timeouts returns the timeouts that apply to the NodeClaim. Its annotations override its NodePool's, which override the
// options. If the NodePool cannot be read, timeouts also returns an error, and nothing may be deleted.
func (r *reconciliation) timeouts(ctx context.Context) (deadline.Limits, error) {
	defaults := r.controller.config.timeouts
	limits := deadline.Limits{Launch: defaults.Launch, Registration: defaults.Registration, Initialization: defaults.Initialization, Rejoin: deadline.DefaultRejoin}
	override := func(kind string, object client.Object) {
		for _, m := range limits.Override(object.GetAnnotations()) {
			r.controller.recorder.Publish(event.Warning(object, eventInvalidTimeout, fmt.Sprintf("%s %s: %s", kind, object.GetName(), m), m.Key, m.Value))
		}
	}
	pool, err := r.findPool(ctx)
	if pool != nil {
		override("nodepool", pool)
	}
	override("nodeclaim", r.saved)
	return limits, err
}

// findPool returns the NodePool that the NodeClaim's label names, or nil if there is none.
func (r *reconciliation) findPool(ctx context.Context) (*v1.NodePool, error) {
	name := r.saved.Labels[v1.NodePoolLabelKey]
	if r.pool != nil || name == "" {
		return r.pool, nil
	}
	pool := &v1.NodePool{}
	switch err := r.controller.kube.Get(ctx, client.ObjectKey{Name: name}, pool); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading nodepool %s: %w", name, err)
	}
	r.pool = pool
	return pool, nil
}
