package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/slipway-sh/slipway/internal/readiness/gate"
)

// Gatekeeper runs the ReadinessGates that select one Node. It publishes each as a
// condition of that Node, and lifts a taint once every gate on it is open. It never
// adds one: that is for package readiness.
//
// It needs get, list, watch and patch on Nodes, patch on their status, and list
// and watch on ReadinessGates, Pods and CSINodes.
type Gatekeeper struct {
	// NodeName is the Node that this process runs on.
	NodeName string
	// HostRoot is the folder below which the host's directories are mounted. Empty
	// means that paths are opened as the gates name them.
	HostRoot string
	// Pod is this process's own, if it is in one. After the guard has found that
	// pod unready, no gate opens until it is Ready again.
	Pod types.NamespacedName
	// Remover, if set, is run too, and must not be set up again. It leaves its
	// taint alone while a gate on the Node names the same key.
	Remover *TaintRemover
	// Log may be nil, which means slog.Default.
	Log *slog.Logger
}

// SetupWithManager runs the gates on the manager, leader or not, on the terms of
// [TaintRemover.SetupWithManager]. It adds a readiness check, which passes once the
// gates have been read or are known not to be installed.
func (g *Gatekeeper) SetupWithManager(mgr manager.Manager) error {
	if err := g.validate(); err != nil {
		return err
	}
	k := &keeper{Gatekeeper: *g, client: mgr.GetClient(), live: mgr.GetAPIReader(), runners: map[types.UID]*runner{}}
	k.Log = cmp.Or(g.Log, slog.Default()).With("node", g.NodeName)
	own, err := watchNode(mgr, g.NodeName, k.Log)
	if err != nil {
		return err
	}
	if k.view, err = newView(mgr, own); err != nil {
		return fmt.Errorf("setting up the watches of node %s: %w", g.NodeName, err)
	}
	if g.Remover != nil {
		g.Remover.yields = k.decides
		if err := g.Remover.setup(mgr, own); err != nil {
			return err
		}
	}
	request := reconcile.Request{NamespacedName: types.NamespacedName{Name: g.NodeName}}
	return errors.Join(mgr.AddReadyzCheck("gates", k.ready), newController(mgr, "gatekeeper", own).
		WatchesRawSource(&source.Informer{
			Informer:   k.view.gates,
			Handler:    handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{request} }),
			Predicates: []predicate.Predicate{predicate.Or(predicate.GenerationChangedPredicate{}, recreated())},
		}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			k.lifetime, k.wake = ctx, func() { queue.Add(request) }
			go k.wakeOnSync(ctx)
			return nil
		})).
		Complete(reconcile.Func(k.reconcile)))
}

// recreated catches a gate that was replaced while the watch was down, which arrives as an update.
func recreated() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }}
}

func (g *Gatekeeper) validate() error {
	switch {
	case g.Remover == nil:
		return validateNodeName(g.NodeName)
	case g.Remover.NodeName != g.NodeName:
		return fmt.Errorf("the gatekeeper is for node %q, and its remover for %q", g.NodeName, g.Remover.NodeName)
	}
	return g.Remover.validate()
}

// wakeOnSync is for a cluster with no gates, where nothing else says that they have been read.
func (k *keeper) wakeOnSync(ctx context.Context) {
	if toolscache.WaitForCacheSync(ctx.Done(), k.view.gates.HasSynced) {
		k.wake()
	}
}

func (k *keeper) ready(*http.Request) error {
	if !k.view.node.informer.HasSynced() || !k.view.knowsGates() {
		return errors.New("the node and the gates have not been read")
	}
	return nil
}

// decides reports whether the taint is a gate's, or may turn out to be.
func (k *keeper) decides(node *corev1.Node, key string) bool {
	return !k.view.knowsGates() || gate.HasKey(gate.On(node, k.view.Gates()), key)
}
