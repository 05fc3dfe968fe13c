package lifecycle

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
)

// limits lays the pool's annotations over the options, and the claim's over those.
// If the pool cannot be read it returns an error too, and nothing may be deleted.
func (p *pass) limits(ctx context.Context) (deadline.Limits, error) {
	l := deadline.Limits{Launch: p.timeouts.Launch, Registration: p.timeouts.Registration, Initialization: p.timeouts.Initialization, Rejoin: deadline.DefaultRejoin}
	pool, err := p.findPool(ctx)
	if pool != nil {
		p.warnOf(l.Override(pool.Annotations), "nodepool", pool)
	}
	p.warnOf(l.Override(p.saved.Annotations), "nodeclaim", p.saved)
	return l, err
}

func (p *pass) warnOf(all []deadline.Malformed, kind string, object client.Object) {
	for _, m := range all {
		p.recorder.Publish(events.Event{
			InvolvedObject: object,
			DedupeValues:   []string{string(object.GetUID()), m.Key, m.Value},
			Type:           corev1.EventTypeWarning,
			Reason:         eventInvalidTimeout,
			Message:        fmt.Sprintf("%s %s: %s", kind, object.GetName(), m),
		})
	}
}

// findPool returns the pool that the claim's label names, or nil if there is none.
func (p *pass) findPool(ctx context.Context) (*v1.NodePool, error) {
	name := p.saved.Labels[v1.NodePoolLabelKey]
	if p.pool != nil || name == "" {
		return p.pool, nil
	}
	pool := &v1.NodePool{}
	switch err := p.kube.Get(ctx, client.ObjectKey{Name: name}, pool); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading nodepool %s: %w", name, err)
	}
	p.pool = pool
	return pool, nil
}
