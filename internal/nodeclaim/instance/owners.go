package instance

import (
	"context"
	"fmt"
	"sync"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
)

// maxOwners bounds the memory of owners. An entry is needed only until the cache shows the providerID on its NodeClaim.
const maxOwners = 1 << 13

// owners remembers which NodeClaim each recent Create was for, by the providerID that it returned.
type owners struct {
	mu           sync.Mutex
	byProviderID *lru.Cache
}

// identity includes the name because fake clients give objects no UID.
type identity struct {
	name string
	uid  types.UID
}

func identify(claim *v1.NodeClaim) identity {
	return identity{claim.Name, claim.UID}
}

// get returns the instance's owner. If it has none and candidate is not the zero value, candidate becomes the owner.
func (o *owners) get(providerID string, candidate identity) identity {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byProviderID == nil {
		o.byProviderID = lru.New(maxOwners)
	}
	entry, _ := o.byProviderID.Get(providerID)
	if owner, found := entry.(identity); found {
		return owner
	}
	if candidate != (identity{}) {
		o.byProviderID.Add(providerID, candidate)
	}
	return candidate
}

func (o *owners) remove(providerID string, owner identity) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if entry, _ := o.byProviderID.Get(providerID); entry == owner {
		o.byProviderID.Remove(providerID)
	}
}

// takeOwnership makes the NodeClaim the owner of the instance. If another NodeClaim owns it, it returns that one's name.
func (t *Tracker) takeOwnership(ctx context.Context, claim *v1.NodeClaim, providerID string) (string, error) {
	if other, err := t.OtherOwner(ctx, claim, providerID); other != "" || err != nil {
		return other, err
	}
	if owner := t.owners.get(providerID, identify(claim)); owner != identify(claim) {
		return owner.name, nil
	}
	return "", nil
}

// OtherOwner returns the name of another existing NodeClaim that records the instance, or that got it from Create and is
// about to record it. It returns "" if there is none.
func (t *Tracker) OtherOwner(ctx context.Context, claim *v1.NodeClaim, providerID string) (string, error) {
	holders, err := index.Claims(ctx, t.kube, providerID)
	if err != nil {
		return "", fmt.Errorf("finding the nodeclaim of instance %s: %w", providerID, err)
	}
	if holder, found := lo.Find(holders, func(c *v1.NodeClaim) bool { return identify(c) != identify(claim) }); found {
		return holder.Name, nil
	}
	owner := t.owners.get(providerID, identity{})
	if owner == (identity{}) || owner == identify(claim) {
		return "", nil
	}
	current := &v1.NodeClaim{}
	switch err := t.kube.Get(ctx, client.ObjectKey{Name: owner.name}, current); {
	case err == nil && identify(current) == owner:
		return owner.name, nil
	case err != nil && !apierrors.IsNotFound(err):
		return "", fmt.Errorf("reading nodeclaim %s, which launched instance %s: %w", owner.name, providerID, err)
	}
	t.owners.remove(providerID, owner)
	return "", nil
}
