package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/meter"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file pauses provisioning while another Karpenter is running, and says so.

const (
	pausePollInterval = 500 * time.Millisecond
	maxRivalBytes     = 500
)

func (s rivalStatus) pauses() bool {
	return s.rival != "" || s.undecided
}

// A loop is one of Karpenter's controllers that runs in rounds, and watches nothing.
type loop interface {
	singleton.Reconciler
	Name() string
}

// pausedLoop skips the rounds of the provisioner or the disruption controller.
type pausedLoop struct {
	loop
	rivals *rivalWatch
}

func (p pausedLoop) Register(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named(p.Name()).WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(p))
}

func (p pausedLoop) Reconcile(ctx context.Context) (reconciler.Result, error) {
	if p.rivals.status().pauses() {
		return reconciler.Result{RequeueAfter: pausePollInterval}, nil
	}
	return p.loop.Reconcile(ctx)
}

// pausedClient refuses to create a NodeClaim. That covers static NodePools, and a round that had already begun.
type pausedClient struct {
	client.Client
	rivals *rivalWatch
}

func (c pausedClient) Create(ctx context.Context, object client.Object, opts ...client.CreateOption) error {
	if _, isClaim := object.(*v1.NodeClaim); isClaim && c.rivals.status().pauses() {
		return errors.New("provisioning is paused, because another Karpenter may be running")
	}
	return c.Client.Create(ctx, object, opts...)
}

// pauseReporter shows the pause in the log, in a metric, and in a condition of each NodePool.
type pauseReporter struct {
	kube     client.Client
	provider cloudprovider.CloudProvider
	rivals   *rivalWatch
}

func (r pauseReporter) Start(ctx context.Context) error {
	paused, err := meter.Shared(prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "slipway_provisioning_paused",
		Help: "1 while provisioning and disruption are paused because another Karpenter is running, and otherwise 0.",
	}))
	if err != nil {
		return err
	}
	var logged string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		status := r.rivals.status()
		if status.rival == "" && status.undecided {
			return
		}
		if status.rival != logged {
			logged = status.rival
			log.FromContext(ctx).Info(lo.Ternary(logged == "", "provisioning has resumed", "provisioning is paused: "+logged))
		}
		paused.Set(lo.Ternary(status.rival == "", 0.0, 1))
		if err := r.setConditions(ctx, status.rival); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "saying on the nodepools whether provisioning is paused")
		}
	}, rivalInterval)
	return nil
}

func (r pauseReporter) setConditions(ctx context.Context, rival string) error {
	pools, failures := nodepoolutils.ListManaged(ctx, r.kube, r.provider)
	for _, pool := range pools {
		edited := pool.DeepCopy()
		conditions := edited.StatusConditions()
		switch {
		case rival != "":
			conditions.SetTrueWithReason(v1alpha1.ConditionProvisioningPaused, v1alpha1.ReasonAnotherKarpenter, text.Truncate(rival, maxRivalBytes)+
				". Two would each launch a node for the same pod; stop that one, or run Slipway with provider none")
		case conditions.Get(v1alpha1.ConditionProvisioningPaused) != nil:
			failures = errors.Join(failures, conditions.Clear(v1alpha1.ConditionProvisioningPaused))
		default:
			continue
		}
		if equality.Semantic.DeepEqual(pool.Status, edited.Status) {
			continue
		}
		if err := guarded.PatchStatus(ctx, r.kube, pool, edited); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			failures = errors.Join(failures, fmt.Errorf("saving the status of nodepool %s: %w", pool.Name, err))
		}
	}
	return failures
}
