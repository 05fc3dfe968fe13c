package guarded

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ledgerSize bounds a Ledger's memory. An entry matters only until the cache
// has seen the write, and the least recently used one goes first, so losing one
// that matters would take a cache that is this many objects behind.
const ledgerSize = 1 << 15

// Ledger remembers this process's last write to each object. The zero value is
// ready, and it is safe for concurrent use.
type Ledger struct {
	once    sync.Once
	entries *lru.Cache
}

// identity includes the name because fake clients give objects no UID.
type identity struct {
	name types.NamespacedName
	uid  types.UID
}

type lastWrite struct {
	version string
	// deleted marks a deletion, whose reply carries no version: the newest
	// version known is then the last one before it.
	deleted bool
}

// Wrote records the server's reply to a write.
func (l *Ledger) Wrote(reply client.Object) {
	l.cache().Add(identify(reply), lastWrite{version: reply.GetResourceVersion()})
}

// Deleted records that this version of the object was deleted.
func (l *Ledger) Deleted(read client.Object) {
	l.cache().Add(identify(read), lastWrite{version: read.GetResourceVersion(), deleted: true})
}

// Stale reports whether the copy is from before the last recorded write.
func (l *Ledger) Stale(read client.Object) bool {
	entry, _ := l.cache().Get(identify(read))
	last, known := entry.(lastWrite)
	if !known {
		return false
	}
	if last.deleted && read.GetDeletionTimestamp().IsZero() {
		return true
	}
	// Versions that cannot be ordered prove nothing; the writes' own guards still hold.
	order, err := resourceversion.CompareResourceVersion(read.GetResourceVersion(), last.version)
	return err == nil && order < 0
}

func (l *Ledger) cache() *lru.Cache {
	l.once.Do(func() { l.entries = lru.New(ledgerSize) })
	return l.entries
}

func identify(obj client.Object) identity {
	return identity{name: client.ObjectKeyFromObject(obj), uid: obj.GetUID()}
}
