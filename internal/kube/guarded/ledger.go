package guarded

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ledgerSize is the maximum number of objects in a Ledger, which evicts the least recently used entry. An entry
// is needed only until the informer cache has seen the write, so a needed entry is lost only if the cache is
// this many objects behind.
const ledgerSize = 1 << 15

// Ledger remembers the resourceVersion of this process's last write to each object, so that a controller can recognize
// a stale copy from the cache. The zero value is ready to use, and it is safe for concurrent use.
type Ledger struct {
	once    sync.Once
	entries *lru.Cache
}

// identity is the key of an object in a Ledger.
type identity struct {
	kind reflect.Type
	name types.NamespacedName
	uid  types.UID
}

type lastWrite struct {
	version string
	// deleted is set if the write was a delete. The reply to a delete carries no resourceVersion, so version is then
	// the last resourceVersion before the delete.
	deleted bool
}

// Wrote records a write, given the object that the API server returned.
func (l *Ledger) Wrote(reply client.Object) {
	l.cache().Add(identify(reply), lastWrite{version: reply.GetResourceVersion()})
}

// Deleted records that this version of the object was deleted.
func (l *Ledger) Deleted(read client.Object) {
	l.cache().Add(identify(read), lastWrite{version: read.GetResourceVersion(), deleted: true})
}

// Stale reports whether the given copy of an object is older than the last recorded write to the object.
//
// An object without a UID is never stale. Only a fake client returns such objects, and it has no cache that could lag.
// Nor could the object be told from an earlier one with the same name.
func (l *Ledger) Stale(read client.Object) bool {
	if read.GetUID() == "" {
		return false
	}
	entry, _ := l.cache().Get(identify(read))
	last, known := entry.(lastWrite)
	if !known {
		return false
	}
	if last.deleted && read.GetDeletionTimestamp().IsZero() {
		return true
	}
	// If the resourceVersions cannot be compared, treat the copy as current. A write from a stale copy
	// still fails with a conflict.
	order, err := resourceversion.CompareResourceVersion(read.GetResourceVersion(), last.version)
	return err == nil && order < 0
}

func (l *Ledger) cache() *lru.Cache {
	l.once.Do(func() { l.entries = lru.New(ledgerSize) })
	return l.entries
}

func identify(obj client.Object) identity {
	return identity{kind: reflect.TypeOf(obj), name: client.ObjectKeyFromObject(obj), uid: obj.GetUID()}
}
