package app

import (
	"cmp"
	"flag"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
)

const (
	providerNone       = "none"
	providerRemote     = "remote"
	providerKwok       = "kwok"
	providerClusterAPI = "clusterapi"
)

type settings struct {
	provider             string
	installCRDs          bool
	installKarpenterCRDs bool
	leaderElect          bool
	leaseNamespace       string
	rivalNamespaces      []string
	endpoints            cli.Endpoints
	remote               remote.Config
	clusterAPI           clusterapi.Config
	karpenter            options.Options

	gates       gateSettings
	maintenance maintenanceSettings
	nodeSets    bool
	integrity   bool

	watchdog        bool
	timeouts        lifecycle.Timeouts
	strictResources bool

	flags          *pflag.FlagSet
	karpenterFlags *options.FlagSet
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	s.flags = flags
	flags.StringVar(&s.provider, "provider", providerNone, "Where machines come from: clusterapi; remote; kwok, for simulated ones; or none, to launch nothing.")
	flags.BoolVar(&s.installCRDs, "install-crds", false, "Install or upgrade Slipway's CRDs and, with a provider, add those of Karpenter that are absent.")
	flags.BoolVar(&s.installKarpenterCRDs, "install-karpenter-crds", false, "Like --install-crds, but leave Slipway's CRDs to whatever installs them.")
	flags.BoolVar(&s.leaderElect, "leader-elect", true, "Act only while holding the lease "+leaseName+".")
	flags.StringVar(&s.leaseNamespace, "leader-election-namespace", "", "The `namespace` of that lease. Without it: the pod's, or the kubeconfig context's.")
	flags.StringSliceVar(&s.rivalNamespaces, "karpenter-lease-namespaces", nil, "The `namespaces` in which another Karpenter's lease stops this controller. Without it: all.")
	s.endpoints = cli.Endpoints{Metrics: ":8080", Health: ":8081"}
	s.endpoints.AddFlags(flags)

	flags.DurationVar(&s.timeouts.Launch, "launch-timeout", deadline.DefaultLaunch, "Delete a claim that has no instance after this long. With --provider=clusterapi the default is 30m.")
	flags.DurationVar(&s.timeouts.Registration, "registration-timeout", deadline.DefaultRegistration, "Delete a claim whose node has not joined this long after its launch.")
	flags.DurationVar(&s.timeouts.Initialization, "initialization-timeout", 30*time.Minute, "Replace an unused node that is not initialized this long after it joined; 0 turns that off.")
	flags.BoolVar(&s.strictResources, "strict-resources", false, "Initialize a node only once it has as many of each device as its claim requests.")
	flags.BoolVar(&s.watchdog, "watchdog", false, "With --provider=none, enforce the initialization deadline on another Karpenter's claims.")

	s.gates.addFlags(flags)
	s.maintenance.addFlags(flags)
	flags.BoolVar(&s.nodeSets, "nodesets", false, "Run NodeSets.")
	flags.BoolVar(&s.integrity, "integrity", false, "Carry out FileIntegrities, with a slipway-scanner on each node.")

	flags.StringVar(&s.clusterAPI.Namespace, "clusterapi-namespace", "", "The management cluster's `namespace` that has the Cluster and its templates.")
	flags.StringVar(&s.clusterAPI.Kubeconfig, "clusterapi-kubeconfig", "", "A kubeconfig `file` for the management cluster, read for each request. Without it: this cluster.")

	flags.StringVar(&s.remote.URL, "remote-url", "", "The `URL` of the remote provider's service.")
	flags.StringVar(&s.remote.TokenFile, "remote-token-file", "", "A `file` with the service's bearer token, read for each request.")
	flags.StringVar(&s.remote.CAFile, "remote-ca-file", "", "A PEM `file` of authorities to trust in place of the system's.")
	flags.BoolVar(&s.remote.AllowPlainHTTP, "remote-allow-plain-http", false, "Allow an http URL whose host is not loopback.")
	flags.DurationVar(&s.remote.Timeout, "remote-timeout", remoteapi.DefaultTimeout, "The time limit of each request to the service.")
	flags.Int64Var(&s.remote.MaxReplyBytes, "remote-max-reply-bytes", remoteapi.DefaultMaxReplyBytes, "The size limit of each reply from the service.")

	// Karpenter's options get their defaults, and their private fields, only from its own flags.
	s.karpenterFlags = &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	s.karpenter.AddFlags(s.karpenterFlags)
	for _, name := range []string{
		"kube-client-qps", "kube-client-burst", "batch-idle-duration", "batch-max-duration",
		"preference-policy", "min-values-policy", "ignore-dra-requests", "feature-gates",
	} {
		flags.AddGoFlag(s.karpenterFlags.Lookup(name))
	}
}

// finish checks the parsed flags against each other.
func (s *settings) finish() error {
	if s.provider == providerClusterAPI && !s.flags.Changed("launch-timeout") {
		s.timeouts.Launch = 30 * time.Minute
	}
	if err := cmp.Or(s.checkProvider(), s.checkTimeouts(), s.gates.finish(), s.maintenance.finish(s.flags)); err != nil {
		return err
	}
	// Karpenter validates a log level that it reads from LOG_LEVEL, and that is not used here.
	if err := s.karpenter.Parse(s.karpenterFlags, "--log-level=info"); err != nil {
		return cli.Usagef("%w", err)
	}
	if s.karpenter.KubeClientQPS <= 0 || s.karpenter.KubeClientBurst <= 0 {
		return cli.Usagef("--kube-client-qps and --kube-client-burst must be above zero")
	}
	if s.karpenter.BatchIdleDuration < 0 || s.karpenter.BatchMaxDuration < 0 {
		return cli.Usagef("--batch-idle-duration and --batch-max-duration may not be negative")
	}
	return s.endpoints.Check()
}

func (s *settings) checkProvider() (err error) {
	if !slices.Contains([]string{providerNone, providerClusterAPI, providerRemote, providerKwok}, s.provider) {
		return cli.Usagef("--provider is %q; it must be %s, %s, %s or %s", s.provider, providerClusterAPI, providerRemote, providerKwok, providerNone)
	}
	s.flags.Visit(func(f *pflag.Flag) {
		if needs := s.unmetNeed(f.Name); needs != "" {
			err = cli.Usagef("--%s has no effect without %s", f.Name, needs)
		}
	})
	switch {
	case err != nil:
		return err
	case s.watchdog && s.provider != providerNone:
		return cli.Usagef("--watchdog is for --provider=none; with a provider the deadline is enforced anyway")
	}
	return s.checkProviderConfig()
}

// checkProviderConfig contacts nothing, so a bad URL or file is reported before the cluster is.
func (s *settings) checkProviderConfig() (err error) {
	switch s.provider {
	case providerRemote:
		if s.remote.URL == "" {
			return cli.Usagef("--provider=remote needs --remote-url")
		}
		_, err = remote.New(nil, s.remote)
	case providerClusterAPI:
		if s.clusterAPI.Namespace == "" {
			return cli.Usagef("--provider=clusterapi needs --clusterapi-namespace")
		}
		_, err = clusterapi.New(nil, s.clusterAPI)
	}
	if err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

// unmetNeed returns what else would have to be set for the flag to do anything.
func (s *settings) unmetNeed(flag string) string {
	switch {
	case strings.HasPrefix(flag, "remote-") && s.provider != providerRemote:
		return "--provider=remote"
	case strings.HasPrefix(flag, "clusterapi-") && s.provider != providerClusterAPI:
		return "--provider=clusterapi"
	case strings.HasPrefix(flag, "gates-") && !s.gates.on:
		return "--gates"
	case strings.HasPrefix(flag, "maintenance-") && !s.maintenance.on:
		return "--maintenance"
	case s.provider != providerNone:
		return ""
	case slices.Contains([]string{"launch-timeout", "registration-timeout", "strict-resources", "install-karpenter-crds", "karpenter-lease-namespaces"}, flag):
		return "a provider"
	case flag == "initialization-timeout" && !s.watchdog:
		return "a provider or --watchdog"
	}
	return ""
}

func (s *settings) checkTimeouts() error {
	switch {
	case s.timeouts.Launch <= 0:
		return cli.Usagef("--launch-timeout must be above zero")
	case s.timeouts.Registration <= 0:
		return cli.Usagef("--registration-timeout must be above zero")
	case s.timeouts.Initialization < 0:
		return cli.Usagef("--initialization-timeout may not be negative; 0 turns it off")
	}
	return nil
}

func (s *settings) lifecycleOptions() []lifecycle.Option {
	chosen := []lifecycle.Option{lifecycle.WithTimeouts(s.timeouts)}
	if s.strictResources {
		chosen = append(chosen, lifecycle.WithStrictResources())
	}
	return chosen
}

// published is what the kubectl plugin needs to judge a node as this controller does.
func (s *settings) published() leader.Settings {
	return leader.Settings{
		Lifecycle: s.provider != providerNone, Watchdog: s.watchdog, StrictResources: s.strictResources,
		Limits:             deadline.Limits{Launch: s.timeouts.Launch, Registration: s.timeouts.Registration, Initialization: s.timeouts.Initialization},
		NodeLeaseNamespace: s.maintenance.reconciler.LeaseNamespace, NodeLeasePrefix: s.maintenance.reconciler.LeaseNamePrefix,
	}
}
