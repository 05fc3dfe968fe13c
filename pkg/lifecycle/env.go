package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
)

const (
	// staleRetry is how soon to look again at a cache that is behind. Looking costs no request.
	staleRetry = 100 * time.Millisecond
	// maxPasses bounds the work of one Reconcile on a claim that keeps changing.
	maxPasses = 3
)

// A step moves the claim of a pass forward. It edits the claim in memory, and
// the pass saves the edits of all steps together.
type step func(context.Context, *pass) error

// env is what the steps of one reconciler share.
type env struct {
	config
	name     string
	clock    clock.Clock
	kube     client.Client
	provider cloudprovider.CloudProvider
	recorder events.Recorder
	metrics  *metrics.Metrics
	// guest is set when the claims are another controller's, which leaves provider nil.
	guest bool
	// initializes is set when Initialization runs after Registration, in the same pass.
	initializes bool
	// invalid is why this reconciler cannot run, if it cannot.
	invalid error

	// leadingSince is the time of the first reconcile. A manager makes none before it leads.
	leadingSince func() time.Time
	ledger       *guarded.Ledger
	inventory    *inventory
	sightings    *sightings
	pools        *poolHealth
	attempts     attempts
	replacements replacements
	lanes        lanes
	// postponed has, by a claim's name, since when its write has waited.
	postponed sync.Map
}

func newEnv(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, opts []Option) *env {
	cfg := newConfig(opts)
	recorded, err := metrics.New()
	ledger := &guarded.Ledger{}
	return &env{
		config:       cfg,
		name:         controllerName,
		clock:        clk,
		kube:         kube,
		provider:     provider,
		recorder:     recorder,
		metrics:      recorded,
		invalid:      errors.Join(cfg.validate(), err),
		leadingSince: sync.OnceValue(clk.Now),
		ledger:       ledger,
		inventory:    newInventory(clk, provider),
		sightings:    newSightings(),
		pools:        newPoolHealth(clk, kube, cfg.health, ledger),
	}
}

// run is the body of every Reconcile. It runs deleted, which may be nil, on a
// claim that is being deleted, and live on any other. It returns how soon the
// claim needs another call, or zero, also when there is an error.
func (e *env) run(ctx context.Context, claim *v1.NodeClaim, deleted step, live ...step) (time.Duration, error) {
	if e.invalid != nil {
		return 0, reconcile.TerminalError(e.invalid)
	}
	t, admitted := e.lanes.enter(claim.Labels[v1.NodePoolLabelKey])
	if !admitted {
		return minBackoff, nil
	}
	defer t.end()
	return e.runInTurn(ctx, t, claim, deleted, live)
}

func (e *env) runInTurn(ctx context.Context, t *turn, claim *v1.NodeClaim, deleted step, live []step) (time.Duration, error) {
	e.leadingSince()
	if !e.manages(claim) {
		return 0, nil
	}
	ctx = injection.WithControllerName(karpenterctx.Ensure(ctx), e.name)

	for attempt := 1; !e.ledger.Stale(claim); attempt++ {
		p := newPass(e, t, claim)
		if claim.DeletionTimestamp.IsZero() {
			p.run(ctx, live...)
		} else if e.metrics.NotWaiting(claim.Name); deleted != nil {
			p.run(ctx, deleted)
		}
		p.saved.DeepCopyInto(claim)
		// A failed step is left to the queue's backoff, whatever else happened:
		// another pass now would call a failing provider again at once.
		if !p.outdated || p.err != nil {
			return p.requeue, p.err
		}
		if attempt == maxPasses || !e.refresh(ctx, claim) {
			break
		}
	}
	return staleRetry, nil
}

// exported puts run's result in the form that a manager takes.
func exported(wait time.Duration, err error) (reconcile.Result, error) {
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

func (e *env) manages(claim *v1.NodeClaim) bool {
	return e.guest || (claim.Spec.NodeClassRef != nil && nodeclaimutils.IsManaged(claim, e.provider))
}

// refresh replaces claim with another version of it, if the client has one.
func (e *env) refresh(ctx context.Context, claim *v1.NodeClaim) bool {
	read := &v1.NodeClaim{}
	if err := e.kube.Get(ctx, client.ObjectKeyFromObject(claim), read); err != nil {
		return false
	}
	if read.UID != claim.UID || read.ResourceVersion == claim.ResourceVersion || e.ledger.Stale(read) {
		return false
	}
	read.DeepCopyInto(claim)
	return true
}
