package agent

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// view holds the caches that a Gatekeeper reads: the ReadinessGates, and this node's Node, pods and CSINode.
type view struct {
	watcher

	node            *nodeWatch
	gates, csiNodes *lazyWatch
	// allPods has the node's pods of every namespace. It starts only once a gate holds pods.
	allPods *lazyWatch

	// pods has a watch for each namespace, so that the agent needs no right to read pods in any other.
	podsMu sync.Mutex
	pods   map[string]*lazyWatch
}

func newView(mgr manager.Manager, node *nodeWatch) (*view, error) {
	v := &view{watcher: watcher{mgr, node.log}, node: node, pods: map[string]*lazyWatch{}}
	var err error
	if v.gates, err = v.addWatch(slipwayResource("readinessgates"), "", &v1alpha1.ReadinessGate{}, fields.Everything()); err != nil {
		return nil, err
	}
	v.gates.want()
	if v.allPods, err = v.addPodWatch(corev1.NamespaceAll); err != nil {
		return nil, err
	}
	v.csiNodes, err = v.addWatch(storagev1.SchemeGroupVersion.WithResource("csinodes"), "", &storagev1.CSINode{}, fields.OneTermEqualSelector("metadata.name", node.name))
	return v, err
}

func (v *view) addPodWatch(namespace string) (*lazyWatch, error) {
	return v.addWatch(corev1.SchemeGroupVersion.WithResource("pods"), namespace, &corev1.Pod{}, fields.OneTermEqualSelector("spec.nodeName", v.node.name))
}

// podsIn returns the watch of this node's pods in the namespace, and starts it if need be.
func (v *view) podsIn(namespace string) (*lazyWatch, error) {
	v.podsMu.Lock()
	defer v.podsMu.Unlock()
	if v.pods[namespace] == nil {
		w, err := v.addPodWatch(namespace)
		if err != nil {
			return nil, err
		}
		w.want()
		v.pods[namespace] = w
	}
	return v.pods[namespace], nil
}

// knowsGates reports whether the ReadinessGates have been read. It is also true if their CRD is not installed, because
// there are then no gates.
func (v *view) knowsGates() bool {
	return v.gates.HasSynced() || apierrors.IsNotFound(v.gates.lastFailure())
}

func (v *view) Gates() []*v1alpha1.ReadinessGate {
	return all[*v1alpha1.ReadinessGate](v.gates)
}

func (v *view) Node() (*corev1.Node, error) {
	return v.node.get()
}

func (v *view) Pods(namespace string) ([]*corev1.Pod, error) {
	pods, err := v.podsIn(namespace)
	if err != nil {
		return nil, err
	}
	switch err := pods.await(); {
	case pods.forbidden():
		return nil, fmt.Errorf("the agent may not read pods there; add %s to the chart's agent.podNamespaces", namespace)
	case err != nil:
		return nil, err
	}
	return all[*corev1.Pod](pods), nil
}

func (v *view) CSINode() (*storagev1.CSINode, error) {
	if err := v.csiNodes.await(); err != nil {
		return nil, err
	}
	return storagelisters.NewCSINodeLister(v.csiNodes.GetIndexer()).Get(v.node.name)
}
