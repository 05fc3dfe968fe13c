package app

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/pkg/readiness"
)

type gateSettings struct {
	on              bool
	selector, limit string
	guard           readiness.Guard
}

func (s *gateSettings) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.on, "gates", false, "Run the guard, which restores the taints of ReadinessGates.")
	flags.StringVar(&s.limit, "gates-limit", "10%", "The most nodes that may have a restored taint: a `number` or a percentage.")
	flags.BoolVar(&s.guard.DryRun, "gates-dry-run", false, "Report which taints the guard would restore, and restore none.")
	flags.DurationVar(&s.guard.Grace, "gates-agent-grace", 30*time.Second, "How long an agent's pod may be unready before its reports expire.")
	flags.StringVar(&s.guard.AgentNamespace, "gates-agent-namespace", "", "The `namespace` of the agents' pods. Without it: the lease's.")
	flags.StringVar(&s.selector, "gates-agent-selector", "app.kubernetes.io/name=slipway,app.kubernetes.io/component=agent", "The label `selector` of those pods.")
	flags.StringVar(&s.guard.AgentAccount, "gates-agent-account", "", "The agents' service `account`, to keep its list of allowed taints for the chart's admission policy.")
}

func (s *gateSettings) finish() (err error) {
	if s.guard.AgentSelector, err = labels.Parse(s.selector); err != nil {
		return cli.Usagef("--gates-agent-selector: %w", err)
	}
	if s.guard.Grace <= 0 {
		return cli.Usagef("--gates-agent-grace must be above zero")
	}
	s.guard.Limit = new(intstr.Parse(s.limit))
	// The namespace is not known until the kubeconfig has been read.
	trial := s.guard
	trial.AgentNamespace = "any"
	if err := trial.Validate(); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

func (s *gateSettings) register(mgr manager.Manager, namespace string) error {
	if !s.on {
		return nil
	}
	s.guard.AgentNamespace = cmp.Or(s.guard.AgentNamespace, namespace)
	return s.guard.SetupWithManager(mgr)
}
