// Package app wires up slipway-controller.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/awslabs/operatorpkg/serrors"
	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/operator/logging"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/pkg/integrity"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/nodeset"
)

const leaseName = leader.LeaseName

// Command returns the slipway-controller command.
func Command() cli.Command {
	s := &settings{}
	return cli.Command{
		Name:     "slipway-controller",
		Summary:  "Gives pending pods a node: Karpenter's scheduler with Slipway's NodeClaim lifecycle.",
		AddFlags: s.addFlags,
		Run:      func(ctx context.Context, env *cli.Env) error { return run(ctx, env, s) },
	}
}

func run(ctx context.Context, env *cli.Env, s *settings) error {
	if err := s.finish(); err != nil {
		return err
	}
	config, namespace, err := env.Cluster()
	if err != nil {
		return err
	}
	s.leaseNamespace = cmp.Or(s.leaseNamespace, namespace)
	logger := serrors.NewLogger(env.CaptureLibraryLogs())
	ctx = log.IntoContext(s.karpenter.ToContext(ctx), logger)

	if err := prepareCluster(ctx, config, s); err != nil {
		return err
	}
	mgr, err := newManager(ctx, config, logger, s)
	if err == nil {
		err = errors.Join(register(ctx, mgr, s), s.gates.register(mgr, s.leaseNamespace), s.maintenance.register(mgr))
	}
	if err == nil && s.integrity {
		err = integrity.AddNodeController(mgr, integrity.NewMetrics())
	}
	if err == nil && s.nodeSets {
		err = nodeset.NewReconciler(mgr.GetClient(), nodeset.NewClientMap()).SetupWithManager(mgr)
	}
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	env.Log.Info("starting", "version", cli.Version(), "provider", s.provider, "cluster", config.Host)
	if err := mgr.Start(ctx); err != nil {
		return err
	}
	env.Log.Info("stopped")
	return nil
}

func newManager(ctx context.Context, config *rest.Config, logger logr.Logger, s *settings) (manager.Manager, error) {
	limited := rest.CopyConfig(config)
	limited.QPS, limited.Burst = float32(s.karpenter.KubeClientQPS), s.karpenter.KubeClientBurst

	options := manager.Options{
		Logger: logging.IgnoreDebugEvents(logger),
		Cache:  lifecycle.CacheOptions(),
		// Controllers need ctx's values, but the manager decides when they stop.
		BaseContext:             func() context.Context { return context.WithoutCancel(ctx) },
		LeaderElection:          s.leaderElect,
		LeaderElectionID:        leaseName,
		LeaderElectionNamespace: s.leaseNamespace,
		LeaderElectionConfig:    config,
		LeaderElectionLabels:    s.published().Labels(),
		// Safe because the process exits as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	}
	s.endpoints.Apply(&options)
	mgr, err := manager.New(limited, options)
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", cachesSynced(mgr)),
	)
}

func cachesSynced(mgr manager.Manager) healthz.Checker {
	return func(req *http.Request) error {
		ctx, cancel := context.WithTimeout(req.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches have not synced")
		}
		return nil
	}
}
