package app

import (
	"cmp"
	"flag"

	"github.com/spf13/pflag"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/leader"
)

// settings are the flags that belong to no single feature.
type settings struct {
	installCRDs          bool
	installKarpenterCRDs bool
	leaderElect          bool
	// leaseNamespace gets its default once the kubeconfig has been read.
	leaseNamespace string
	inUseConfigMap string
	endpoints      cli.Endpoints
	profileAddress string
	metrics        metricsProtection
	karpenter      options.Options
	karpenterFlags *options.FlagSet
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.installCRDs, "install-crds", false, "Install or upgrade Slipway's CRDs and, with a provider, add those of Karpenter that are absent.")
	flags.BoolVar(&s.installKarpenterCRDs, "install-karpenter-crds", false, "Like --install-crds, but leave Slipway's CRDs to whatever installs them.")
	flags.BoolVar(&s.leaderElect, "leader-elect", true, "Act only while holding the lease "+leader.LeaseName+".")
	flags.StringVar(&s.leaseNamespace, "leader-election-namespace", "", "The `namespace` of the leader's lease. The default is the pod's namespace, or that of the kubeconfig's context.")
	flags.StringVar(&s.inUseConfigMap, "in-use-configmap", "", "A ConfigMap's `name`, in the namespace of the leader's lease, in which to list what depends on the controller.")
	s.endpoints = cli.Endpoints{Metrics: "127.0.0.1:8080", Health: ":8081"}
	s.endpoints.AddFlags(flags)
	flags.StringVar(&s.profileAddress, "profile-bind-address", cli.Off, "The `address` that serves /debug/pprof, to anyone who can reach it; 0 turns it off.")
	s.metrics.addFlags(flags)
}

func (s *settings) addKarpenterFlags(flags *pflag.FlagSet) {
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

func (s *settings) checkFlags(flags *pflag.FlagSet) error {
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
	return cmp.Or(s.metrics.checkFlags(flags), s.endpoints.Check(), cli.CheckAddress("--profile-bind-address", s.profileAddress))
}
