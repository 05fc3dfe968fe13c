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

// Gatekeeper runs the probes of the ReadinessGates that select one Node. It reports each gate as a condition on the
// Node, and removes a taint once all gates with that taint key are open. It never adds a taint: package readiness does
// that.
//
// It needs permission to get, list, watch and patch Nodes, to patch their status, and to list and watch
// ReadinessGates and CSINodes. It lists and watches pods only in the namespaces that probes name, and in that of Pod.
// With PodHold, it does so in all namespaces.
type Gatekeeper struct {
	// NodeName is the name of the Node that this process runs on. It is required.
	NodeName string
	// HostRoot is the directory under which the host's directories are mounted. If it is empty, probes open their
	// paths exactly as the gates specify them.
	HostRoot string
	// Pod names the pod that this process runs in, if any. After the readiness guard has expired a gate's condition
	// because this pod was not Ready, the gate does not reopen until the pod is Ready again.
	Pod types.NamespacedName
	// Remover is an optional TaintRemover to run with the Gatekeeper. Do not call its SetupWithManager as well. It
	// does not remove its taint while a gate on the Node has the same taint key.
	Remover *TaintRemover
	// PodHold, if it is set, lets gates with spec.holdPods hold the node's pods after a reboot.
	PodHold *PodHold
	// Log is the logger. It defaults to slog.Default().
	Log *slog.Logger
}

// SetupWithManager adds the Gatekeeper to the manager. It runs without leader election, and handles errors as
// [TaintRemover.SetupWithManager] does. It also adds a readyz check, which passes once the Node and the ReadinessGates
// have been read. If the ReadinessGate CRD is not installed, reading the Node is enough.
func (g *Gatekeeper) SetupWithManager(mgr manager.Manager) error {
	if err := cmp.Or(g.validate(), g.PodHold.validate()); err != nil {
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
	if g.PodHold != nil {
		k.podHolds = newPodHoldState(g.PodHold, k.Log)
	}
	if g.Remover != nil {
		g.Remover.yields = k.decides
		if err := g.Remover.setup(mgr, own); err != nil {
			return err
		}
	}
	request := reconcile.Request{NamespacedName: types.NamespacedName{Name: g.NodeName}}
	enqueue := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{request} })
	specChanged := []predicate.Predicate{predicate.Or(predicate.GenerationChangedPredicate{}, recreated())}
	return errors.Join(mgr.AddReadyzCheck("gates", k.ready), newController(mgr, "gatekeeper", own.informer).
		WatchesRawSource(&source.Informer{Informer: k.view.gates, Handler: enqueue, Predicates: specChanged}).
		WatchesRawSource(&source.Informer{Informer: k.view.allPods, Handler: enqueue, Predicates: specChanged}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			k.lifetime, k.wake = ctx, func() { queue.Add(request) }
			go k.wakeOnSync(ctx)
			return nil
		})).
		Complete(reconcile.Func(k.reconcile)))
}

// recreated matches a gate that was deleted and recreated while the watch was down. The informer reports this as an
// update.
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

// wakeOnSync triggers a reconcile when the gates' cache has synced. In a cluster with no gates, no event would.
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

// decides reports whether a gate on the Node has the taint key. It also returns true until the gates have been read.
func (k *keeper) decides(node *corev1.Node, key string) bool {
	return !k.view.knowsGates() || gate.HasKey(gate.On(node, k.view.Gates()), key)
}
