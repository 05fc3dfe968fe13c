package nodeset

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// expectations tracks this process's pod writes that the cache does not show yet, by NodeSet and pod name. While a
// NodeSet has any, its pods are read from the API server. So a reconcile never waits for an expectation, and
// expectations need no expiry.
type expectations struct {
	mu    sync.Mutex
	bySet map[client.ObjectKey]map[string]write
}

type write struct {
	version string
	// deleted is true for a deletion. version is then the pod's last resourceVersion, because Delete returns none.
	deleted bool
}

func (w write) shownBy(cached *corev1.Pod) bool {
	if cached == nil {
		return w.deleted
	}
	order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, w.version)
	return err != nil || order > 0 || order == 0 && !w.deleted
}

func (e *expectations) expect(set client.ObjectKey, pod *corev1.Pod, deleted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.bySet == nil {
		e.bySet = map[client.ObjectKey]map[string]write{}
	}
	if e.bySet[set] == nil {
		e.bySet[set] = map[string]write{}
	}
	e.bySet[set][pod.Name] = write{version: pod.ResourceVersion, deleted: deleted}
}

// met forgets the writes that the cache now shows, and reports whether none remain.
func (e *expectations) met(set client.ObjectKey, cached map[string]*corev1.Pod) bool {
	return e.drop(set, func(name string, w write) bool { return w.shownBy(cached[name]) })
}

// forgetDeleted forgets the writes to pods that someone else has deleted since. The cache will never show those writes.
func (e *expectations) forgetDeleted(set client.ObjectKey, cached, live map[string]*corev1.Pod) {
	e.drop(set, func(name string, _ write) bool { return cached[name] == nil && live[name] == nil })
}

func (e *expectations) forget(set client.ObjectKey) {
	e.drop(set, func(string, write) bool { return true })
}

func (e *expectations) drop(set client.ObjectKey, done func(pod string, w write) bool) (empty bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, w := range e.bySet[set] {
		if done(name, w) {
			delete(e.bySet[set], name)
		}
	}
	if len(e.bySet[set]) > 0 {
		return false
	}
	delete(e.bySet, set)
	return true
}
