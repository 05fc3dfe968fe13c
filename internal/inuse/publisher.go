package inuse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// recheckInterval is how soon a ConfigMap that someone has emptied or deleted is filled again. It is not watched, because
	// Helm deletes it during an uninstall, and waits for it to be gone.
	recheckInterval = time.Minute
	// namesDelay batches changes that only alter which objects a key lists, as in a burst of launches.
	namesDelay = 5 * time.Second
	// batchDelay is the least time for which all other changes are batched.
	batchDelay = 100 * time.Millisecond
)

// A publisher keeps one Section of the ConfigMap up to date. Each section has a field manager of its own, so a feature that
// cannot start leaves its section as it was.
type publisher struct {
	section   *Section
	configMap client.ObjectKey
	mgr       manager.Manager
	written   time.Time
}

// Publish adds a controller that writes the section to the ConfigMap. The manager's cache must be able to hold the section's kind.
func (s *Section) Publish(mgr manager.Manager, configMap client.ObjectKey) error {
	request := reconcile.Request{NamespacedName: configMap}
	b := builder.ControllerManagedBy(mgr).Named("inuse." + s.resource).
		WatchesRawSource(source.Func(func(_ context.Context, q watches.Queue) error {
			q.Add(request)
			return nil
		})).
		WatchesRawSource(watches.Of(mgr, s.object, func(_ context.Context, q watches.Queue, was, now client.Object) {
			if !slices.Equal(s.keysOrNone(was), s.keysOrNone(now)) {
				q.AddAfter(request, s.pace.Delay(batchDelay))
			}
		}))
	if s.unlessGated != "" {
		b = b.WatchesRawSource(watches.Of(mgr, &v1alpha1.ReadinessGate{}, func(_ context.Context, q watches.Queue, was, now *v1alpha1.ReadinessGate) {
			if was == nil || now == nil {
				q.AddAfter(request, s.pace.Delay(batchDelay))
			}
		}))
	}
	return b.Complete(&publisher{section: s, configMap: configMap, mgr: mgr})
}

func (s *Section) keysOrNone(object client.Object) []string {
	if object == nil {
		return nil
	}
	return s.keysOf(object)
}

func (p *publisher) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	wanted, err := p.section.survey(ctx, p.mgr.GetCache())
	if err != nil {
		return reconcile.Result{}, err
	}
	var stored corev1.ConfigMap
	if err := p.mgr.GetAPIReader().Get(ctx, p.configMap, &stored); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	owner := "slipway-in-use-" + p.section.resource
	ours, err := corev1apply.ExtractConfigMap(&stored, owner)
	if err != nil || maps.Equal(ours.Data, wanted) {
		return reconcile.Result{RequeueAfter: recheckInterval}, err
	}
	sameKeys := maps.EqualFunc(ours.Data, wanted, func(string, string) bool { return true })
	if wait := namesDelay - time.Since(p.written); sameKeys && wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	err = p.mgr.GetClient().Apply(ctx, corev1apply.ConfigMap(p.configMap.Name, p.configMap.Namespace).WithData(wanted), client.FieldOwner(owner), client.ForceOwnership)
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("updating ConfigMap %s: %w", p.configMap, err)
	}
	p.written = time.Now()
	return reconcile.Result{RequeueAfter: recheckInterval}, nil
}
