package clusterapi

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/internal/provider/classcache"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// catalogTTL is how long a resolved class, or the error from resolving it, is cached. Karpenter asks for instance
// types on every scheduling round and for every NodeClaim.
const catalogTTL = 10 * time.Second

// catalog caches resolved classes. Launches and drift checks share it, so that a drift check never uses older
// templates than the NodeClaim was launched from.
type catalog struct {
	management *management
	// apiServer is that of the cluster that the nodes join. Register sets it.
	apiServer discovery.ServerVersionInterface
	classes   *classcache.Cache[classVersion, *resolved]
}

type classVersion struct {
	uid        types.UID
	name       string
	generation int64
}

func versionOf(class *v1alpha1.ClusterAPINodeClass) classVersion {
	return classVersion{class.UID, class.Name, class.Generation}
}

func newCatalog(m *management, clk clock.PassiveClock) *catalog {
	return &catalog{management: m, classes: classcache.New[classVersion, *resolved](clk)}
}

// resolve returns a result that has not expired.
func (c *catalog) resolve(ctx context.Context, class *v1alpha1.ClusterAPINodeClass) (*resolved, error) {
	return c.classes.Get(ctx, versionOf(class), c.reader(class))
}

// resolveQuickly returns the newest result that can be had without a long wait.
func (c *catalog) resolveQuickly(ctx context.Context, class *v1alpha1.ClusterAPINodeClass) (*resolved, error) {
	return c.classes.GetQuickly(ctx, versionOf(class), c.reader(class))
}

func (c *catalog) reader(class *v1alpha1.ClusterAPINodeClass) classcache.Read[*resolved] {
	spec := *class.Spec.DeepCopy()
	return func(ctx context.Context, _ *resolved) (*resolved, time.Duration, error) {
		current, err := c.management.resolve(ctx, spec, c.apiServer)
		return current, catalogTTL, err
	}
}
