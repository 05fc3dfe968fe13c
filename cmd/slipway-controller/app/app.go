// Package app wires up slipway-controller.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/awslabs/operatorpkg/serrors"
	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/operator/logging"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// memoryLimitRefresh is how soon Go's memory limit follows a container that is resized in place.
const memoryLimitRefresh = time.Minute

// controller is the command's state: its shared flags and its features.
type controller struct {
	flags    *pflag.FlagSet
	settings *settings
	features []feature

	// These two features are also in the list above. The checks and labels of the leader's lease depend on their flags.
	provider    *providerFeature
	maintenance *maintenanceFeature
}

// Command returns the slipway-controller command.
func Command() cli.Command {
	shared := &settings{}
	c := &controller{settings: shared, provider: &providerFeature{shared: shared}}
	c.maintenance = &maintenanceFeature{shared: shared, provider: c.provider}
	gates := &gatesFeature{shared: shared}
	taintedNodes := &taintedNodesFeature{shared: shared, gates: gates}
	departures := &departuresFeature{}
	c.features = []feature{
		c.provider, gates, c.maintenance, rolloutFeature{maintenance: c.maintenance}, repairFeature{maintenance: c.maintenance},
		&nodeSetFeature{}, &integrityFeature{}, taintedNodes, taintingPoolsFeature{taintedNodes}, departures, claimDeparturesFeature{departures},
	}
	return cli.Command{
		Name:     "slipway-controller",
		Summary:  "Gives pending pods a node: Karpenter's scheduler with Slipway's NodeClaim lifecycle.",
		AddFlags: c.addFlags,
		Run:      c.run,
	}
}

func (c *controller) addFlags(flags *pflag.FlagSet) {
	c.flags = flags
	c.settings.addFlags(flags)
	for _, f := range c.features {
		f.addFlags(flags)
	}
	c.settings.addKarpenterFlags(flags)
}

func (c *controller) checkFlags() error {
	for _, f := range c.features {
		if err := f.checkFlags(c.flags); err != nil {
			return err
		}
	}
	return c.settings.checkFlags(c.flags)
}

func (c *controller) run(ctx context.Context, env *cli.Env) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	// A container whose limit cannot be read runs as it would without one. The library logs the cause.
	_, _ = memlimit.Set(memlimit.WithLogger(env.Log), memlimit.WithRefreshInterval(ctx, memoryLimitRefresh))
	config, namespace, err := env.Cluster()
	if err != nil {
		return err
	}
	c.settings.leaseNamespace = cmp.Or(c.settings.leaseNamespace, namespace)
	logger := serrors.NewLogger(env.CaptureLibraryLogs())
	ctx = log.IntoContext(c.settings.karpenter.ToContext(ctx), logger)

	checks, err := newPreflight(config, c.settings)
	if err != nil {
		return err
	}
	if err := checks.prepareCluster(ctx); err != nil {
		return err
	}
	features, err := newStarter(ctx, checks, c.features)
	if err != nil {
		return err
	}
	mgr, err := c.newManager(ctx, config, logger)
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	if err := errors.Join(features.register(ctx, mgr), reportAbandoned(mgr, c.abandonedKinds())); err != nil {
		return err
	}
	env.Log.Info("starting", "version", cli.Version(), "provider", c.provider.name, "cluster", config.Host)
	if err := mgr.Start(ctx); err != nil {
		return err
	}
	env.Log.Info("stopped")
	return nil
}

func (c *controller) newManager(ctx context.Context, config *rest.Config, logger logr.Logger) (manager.Manager, error) {
	s := c.settings
	limited := rest.CopyConfig(config)
	limited.QPS, limited.Burst = float32(s.karpenter.KubeClientQPS), s.karpenter.KubeClientBurst
	// The leader election has a configuration of its own, without the fence.
	leading := lo.Ternary(s.leaderElect, &fence.Fence{}, nil)
	limited.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return fence.Transport(next, func(req *http.Request) error { return lo.Ternary(isWrite(req), leading.Check(), nil) })
	})

	options := manager.Options{
		Logger:           logging.IgnoreDebugEvents(logger),
		Cache:            lifecycle.CacheOptions(),
		PprofBindAddress: s.profileAddress,
		// Controllers need ctx's values, but the manager decides when they stop.
		BaseContext:             func() context.Context { return leading.Into(context.WithoutCancel(ctx)) },
		LeaderElection:          s.leaderElect,
		LeaderElectionID:        leader.LeaseName,
		LeaderElectionNamespace: s.leaseNamespace,
		LeaderElectionConfig:    config,
		LeaderElectionLabels:    c.publishedSettings().Labels(),
		// Safe because the process exits as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	}
	s.endpoints.Apply(&options)
	s.metrics.apply(&options.Metrics)
	mgr, err := manager.New(limited, options)
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(
		leading.Watch(mgr),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", cachesSynced(mgr)),
	)
}

// isWrite is false for a review of access or of a token, which is a POST that stores nothing. A standby needs both to serve its metrics.
func isWrite(req *http.Request) bool {
	inGroup := func(group string) bool { return strings.Contains(req.URL.Path, "/apis/"+group+"/") }
	return req.Method != http.MethodGet && !inGroup(authorizationv1.GroupName) && !inGroup(authenticationv1.GroupName)
}

// publishedSettings returns what the kubectl plugin needs to judge a node as this controller does.
func (c *controller) publishedSettings() leader.Settings {
	timeouts := c.provider.timeouts
	return leader.Settings{
		Lifecycle:          c.provider.launches(),
		Watchdog:           c.provider.watchdog,
		StrictResources:    c.provider.strictResources,
		Limits:             deadline.Limits{Launch: timeouts.Launch, Registration: timeouts.Registration, Initialization: timeouts.Initialization},
		NodeLeaseNamespace: c.maintenance.reconciler.LeaseNamespace,
		NodeLeasePrefix:    c.maintenance.reconciler.LeaseNamePrefix,
	}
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
