package agent

import (
	"context"
	"fmt"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// nodeWatch watches the agent's own Node. It uses a plain informer instead of the manager's cache, for two reasons.
// The manager's cache would hold every Node unless its owner had restricted it, and a controller stops the whole
// manager when its cache is slow to sync.
type nodeWatch struct {
	name     string
	informer toolscache.SharedIndexInformer
	log      *slog.Logger
}

// watchNode creates a watch of the named Node, and adds it to the manager.
func watchNode(mgr manager.Manager, name string, log *slog.Logger) (*nodeWatch, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("making a client to watch node %s: %w", name, err)
	}
	ownNode := toolscache.NewListWatchFromClient(core.RESTClient(), "nodes", "", fields.OneTermEqualSelector("metadata.name", name))
	w := &nodeWatch{name: name, log: log, informer: toolscache.NewSharedIndexInformer(reconnecting(ownNode, "the node", log), &corev1.Node{}, 0, nil)}
	if err := mgr.Add(w); err != nil {
		return nil, fmt.Errorf("adding the watch of node %s: %w", name, err)
	}
	return w, nil
}

func (w *nodeWatch) Start(ctx context.Context) error {
	// A Node that never existed causes no event, so a mistyped name is reported here.
	go func() {
		if !toolscache.WaitForCacheSync(ctx.Done(), w.informer.HasSynced) {
			return
		}
		if _, err := w.get(); err != nil {
			w.log.WarnContext(ctx, noSuchNode)
		}
	}()
	w.informer.RunWithContext(ctx)
	return nil
}

func (w *nodeWatch) NeedLeaderElection() bool {
	return false
}

// get returns the informer's own copy, which the caller must not change.
func (w *nodeWatch) get() (*corev1.Node, error) {
	return corev1listers.NewNodeLister(w.informer.GetIndexer()).Get(w.name)
}
