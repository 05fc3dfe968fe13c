package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// The fleet-wide limit on deleting claims that have registered. One bad daemon
// image, or one careless command, can put every node up for it at once.
const (
	replacementBurst    = 5
	replacementInterval = time.Minute
)

// sparedRecheck is how often a claim that is past its deadline and kept is judged again.
const sparedRecheck = time.Minute

// enforceInitialization replaces a registered claim that is past its initialization deadline.
func (p *pass) enforceInitialization(ctx context.Context, limits deadline.Limits) error {
	registered := deadline.Start(p.claim, v1.ConditionTypeInitialized)
	if deadline.EverInitialized(p.claim) || !p.overdue(registered, limits.Initialization) {
		return nil
	}
	p.requeueAfter(sparedRecheck)
	nodes, err := p.findNodes(ctx)
	if err != nil {
		return err
	}
	if inUse, err := p.anyInUse(ctx, nodes); inUse || err != nil {
		return err
	}
	blocked := p.conditions().Get(v1.ConditionTypeInitialized)
	missed := miss{claim: p.claim.UID, registered: registered, due: registered.Add(limits.Initialization), blocker: blocked.Reason}
	// The first blocker in the same words on every node, which the condition's message is not.
	if len(nodes) == 1 {
		switch blockers := blocker.OnNode(nodes[0], p.claim, false); {
		case len(blockers) > 0:
			missed.blocker = blockers[0].Message
		case p.guest && blocked.Reason != blocker.DRANotPublished:
			// The Node is clear, so it is the claim's own controller that is behind, or down.
			return nil
		}
	}
	wait, err := p.replacements.untilTurn(ctx, p.kube, p.clock.Now())
	if err != nil {
		return err
	}
	p.requeueAfter(wait)
	if allowed, err := p.consultBreaker(ctx, missed, wait == 0); !allowed {
		return err
	}
	return p.replace(ctx, "initialization_timeout", blocked.Message)
}

func (p *pass) anyInUse(ctx context.Context, nodes []*corev1.Node) (bool, error) {
	for _, node := range nodes {
		pods, err := index.Pods(ctx, p.kube, node.Name)
		if err != nil {
			return false, fmt.Errorf("looking for workloads on node %s: %w", node.Name, err)
		}
		if deadline.InUse(node, pods) {
			return true, nil
		}
	}
	return false, nil
}

// replace deletes a registered claim, if the fleet-wide limit allows that now.
func (p *pass) replace(ctx context.Context, reason, cause string) error {
	now := p.clock.Now()
	bucket, err := p.replacements.limiter(ctx, p.kube, now)
	if err != nil {
		return err
	}
	turn := bucket.ReserveN(now, 1)
	if wait := turn.DelayFrom(now); wait > 0 {
		turn.CancelAt(now)
		p.requeueAfter(wait)
		return nil
	}
	deleted, err := p.saveAndDelete(ctx, reason, cause)
	// After any other error the deletion may have gone through, so the turn is spent.
	if !deleted && err == nil {
		turn.CancelAt(now)
	}
	if deleted {
		p.recorder.Publish(warning(p.saved, eventReplaced, "deleted for "+reason+": "+cause))
	}
	return err
}

// replacements hands out turns under the fleet-wide limit.
type replacements struct {
	mu     sync.Mutex
	bucket *rate.Limiter
}

// untilTurn returns how long a turn would take to come, and takes none.
func (r *replacements) untilTurn(ctx context.Context, kube client.Reader, now time.Time) (time.Duration, error) {
	bucket, err := r.limiter(ctx, kube, now)
	if err != nil {
		return 0, err
	}
	return time.Duration(max(0, 1-bucket.TokensAt(now)) * float64(replacementInterval)), nil
}

func (r *replacements) limiter(ctx context.Context, kube client.Reader, now time.Time) (*rate.Limiter, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bucket == nil {
		// Replacements still under way count, or each restart would start a new burst.
		var claims v1.NodeClaimList
		if err := kube.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("counting replacements under way: %w", err)
		}
		r.bucket = rate.NewLimiter(rate.Every(replacementInterval), replacementBurst)
		r.bucket.AllowN(now, min(replacementBurst, lo.CountBy(claims.Items, beingReplaced)))
	}
	return r.bucket, nil
}

func beingReplaced(claim v1.NodeClaim) bool {
	return !claim.DeletionTimestamp.IsZero() && isTrue(&claim, v1.ConditionTypeRegistered) &&
		(!isTrue(&claim, v1.ConditionTypeInitialized) || isTrue(&claim, v1alpha1.ConditionNodeMissing))
}
