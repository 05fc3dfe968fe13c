package clusterapi

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// catalogTTL is how long a resolved class, or the error from resolving it, is cached. Karpenter asks for instance
// types on every scheduling round and for every NodeClaim.
const catalogTTL = 10 * time.Second

// catalog caches resolved classes. Launches and drift checks share it, so that a drift check never uses older
// templates than the NodeClaim was launched from.
type catalog struct {
	management *management
	clock      clock.PassiveClock

	// resolving is held during the reads. Serializing them costs little, because they all go to one API server.
	resolving sync.Mutex
	entries   map[classVersion]entry
}

type classVersion struct {
	uid        types.UID
	name       string
	generation int64
}

type entry struct {
	class   *resolved
	err     error
	expires time.Time
}

func newCatalog(m *management, clk clock.PassiveClock) *catalog {
	return &catalog{management: m, clock: clk, entries: map[classVersion]entry{}}
}

func (c *catalog) resolve(ctx context.Context, class *v1alpha1.ClusterAPINodeClass) (*resolved, error) {
	c.resolving.Lock()
	defer c.resolving.Unlock()
	maps.DeleteFunc(c.entries, func(_ classVersion, e entry) bool { return !c.clock.Now().Before(e.expires) })
	key := classVersion{class.UID, class.Name, class.Generation}
	current, ok := c.entries[key]
	if !ok {
		current.class, current.err = c.management.resolve(ctx, *class.Spec.DeepCopy())
		// Do not cache the result if this caller's context ended, because other callers would get its error.
		if ctx.Err() == nil {
			current.expires = c.clock.Now().Add(catalogTTL)
			c.entries[key] = current
		}
	}
	return current.class, current.err
}
