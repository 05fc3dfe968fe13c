package karpenter

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	operator "github.com/awslabs/operatorpkg/controller"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/internal/nodeclaim/placeholder"
)

const (
	claimStateName    = "state.nodeclaim"
	claimStateWorkers = 100

	// placeholderDelay is how long a NodeClaim is left without a placeholder. The provisioner writes each new NodeClaim
	// into the cluster state itself, and that write must come first. The delay is shorter than the provisioner's batch
	// window, so it costs no round of scheduling.
	placeholderDelay = 500 * time.Millisecond
	// placeholderRefresh is how often a placeholder is written again, in case the provisioner's write came later.
	placeholderRefresh = 5 * time.Second
	// predictionTimeout limits the wait for instance types. predictionRetry is how soon they are asked for again.
	predictionTimeout, predictionRetry = 5 * time.Second, time.Second
)

// claimState copies NodeClaims into Karpenter's cluster state. That state stops the scheduler and consolidation while any
// NodeClaim in it has no providerID. So such a NodeClaim goes in with a placeholder for its node, and any other goes
// through Karpenter's own controller.
type claimState struct {
	stock    reconcile.Reconciler
	cluster  *state.Cluster
	kube     client.Reader
	provider cloudprovider.CloudProvider
	// scheduler is nil unless Karpenter's controllers were given a WrapClient.
	scheduler *wrappedClient
	// unlaunched maps the name of each NodeClaim that has no providerID to its *unlaunchedClaim.
	unlaunched sync.Map
}

type unlaunchedClaim struct {
	firstSeen time.Time
	node      placeholder.Node
	// inState is what the cluster state was last given, or nil.
	inState *v1.NodeClaim
}

// wrapClaimState takes Karpenter's controller of the same name.
func wrapClaimState(stock operator.Controller, kube client.Reader, provider cloudprovider.CloudProvider) (*claimState, error) {
	cluster, err := fieldOf[*state.Cluster](stock, "cluster state", "cluster")
	reconciler, ok := stock.(reconcile.Reconciler)
	if err != nil || !ok {
		return nil, cmp.Or(err, fmt.Errorf("controller %s is a %T, which does not reconcile requests", claimStateName, stock))
	}
	given, err := fieldOf[client.Client](stock, "client", "kubeClient")
	scheduler, _ := given.(*wrappedClient)
	if scheduler != nil {
		scheduler.cluster = cluster
	}
	return &claimState{stock: reconciler, cluster: cluster, kube: kube, provider: instance.WithDeadlines(provider), scheduler: scheduler}, err
}

func (*claimState) Name() string { return claimStateName }

func (s *claimState) Register(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named(s.Name()).
		For(&v1.NodeClaim{}, builder.WithPredicates(nodeclaimutils.IsManagedPredicateFuncs(s.provider))).
		WithOptions(controller.Options{MaxConcurrentReconciles: claimStateWorkers}).
		Complete(s)
}

func (s *claimState) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	claim := &v1.NodeClaim{}
	err := s.kube.Get(ctx, req.NamespacedName, claim)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	entry, _ := s.unlaunched.LoadOrStore(req.Name, &unlaunchedClaim{firstSeen: time.Now()})
	known, _ := entry.(*unlaunchedClaim)
	if err == nil && claim.Status.ProviderID == "" && nodeclaimutils.IsManaged(claim, s.provider) {
		return reconcile.Result{RequeueAfter: s.writePlaceholder(injection.WithControllerName(ctx, s.Name()), claim, known)}, nil
	}
	// The cluster state removes a placeholder only if it is what the state last got for the name.
	if known.inState != nil {
		s.cluster.UpdateNodeClaim(known.inState)
	}
	s.unlaunched.Delete(req.Name)
	return s.stock.Reconcile(ctx, req)
}

// writePlaceholder returns when to call it again.
func (s *claimState) writePlaceholder(ctx context.Context, claim *v1.NodeClaim, known *unlaunchedClaim) time.Duration {
	if left := placeholderDelay - time.Since(known.firstSeen); left > 0 {
		return left
	}
	if known.inState == nil || known.inState.UID != claim.UID || !known.node.Offered {
		known.node = placeholder.Predict(claim, s.instanceTypes(ctx, claim))
	}
	known.inState = known.node.On(claim)
	if s.scheduler != nil {
		s.scheduler.reserve(karpenterctx.Ensure(ctx), known.inState)
	}
	s.cluster.UpdateNodeClaim(known.inState)
	return lo.Ternary(known.node.Offered, placeholderRefresh, predictionRetry)
}

// instanceTypes returns nil if the provider does not answer in time.
func (s *claimState) instanceTypes(ctx context.Context, claim *v1.NodeClaim) []*cloudprovider.InstanceType {
	ctx, cancel := context.WithTimeout(ctx, predictionTimeout)
	defer cancel()
	pool := &v1.NodePool{}
	if name := claim.Labels[v1.NodePoolLabelKey]; name == "" || s.kube.Get(ctx, client.ObjectKey{Name: name}, pool) != nil {
		pool = instance.PoolLike(claim)
	}
	types, err := s.provider.GetInstanceTypes(ctx, pool)
	if err != nil {
		log.FromContext(ctx).V(1).Info("predicting the node of a nodeclaim from its requests alone", "err", err.Error())
	}
	return types
}
