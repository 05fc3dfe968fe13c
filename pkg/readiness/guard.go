// Package readiness provides the [Guard], the controller that restores the taints of ReadinessGates. It puts a gate's
// taint back on a Node that has rebooted, whose agent is gone, or on which a probe of a Continuous gate fails. Package
// agent runs the probes and removes the taints.
package readiness

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Guard restores the taints of ReadinessGates, and maintains the status of each ReadinessGate.
type Guard struct {
	// AgentNamespace is the namespace of the agent pods. It is required.
	AgentNamespace string
	// AgentSelector selects the agent pods by label. It is required, and must not be empty.
	AgentSelector labels.Selector
	// AgentAccount is the name of the agents' ServiceAccount. If it is set, the guard maintains the ConfigMap of taint
	// keys that the chart's admission policy allows the agents to remove.
	AgentAccount string
	// Grace is how long an agent pod may be missing or not Ready before the open gates on its Node expire. It defaults
	// to 30 seconds.
	Grace time.Duration
	// Limit is the maximum number of Nodes that may have a restored taint at the same time: a number, or a percentage
	// of all Nodes, rounded down but to no less than 1. Cordoned Nodes do not count. It defaults to 10%.
	Limit *intstr.IntOrString
	// DryRun makes the guard report which Nodes it would taint, without adding anything to them.
	DryRun bool
	// Clock defaults to the real clock.
	Clock clock.PassiveClock
}

// Validate returns an error if a field is missing or invalid. SetupWithManager also calls it.
func (g *Guard) Validate() error {
	switch {
	case g.AgentNamespace == "":
		return errors.New("the guard needs the namespace of the agents' pods")
	case g.AgentSelector == nil || g.AgentSelector.Empty():
		return errors.New("the guard needs a selector for the agents' pods")
	case g.Grace < 0:
		return fmt.Errorf("the agents' grace is %s, and may not be negative", g.Grace)
	}
	if limit, err := g.limit(100); err != nil || limit < 0 {
		return fmt.Errorf("the limit on tainted nodes is %q; it must be a number or a percentage, such as 5 or 10%%", g.Limit)
	}
	return nil
}

func (g *Guard) limit(nodes int) (int, error) {
	return nodestate.Limit(*cmp.Or(g.Limit, new(intstr.FromString("10%"))), nodes)
}

// SetupWithManager adds the guard to the manager, where it runs on the leader only. It also adds Slipway's kinds to
// the manager's scheme.
func (g *Guard) SetupWithManager(mgr manager.Manager) error {
	if err := cmp.Or(g.Validate(), v1alpha1.AddToScheme(mgr.GetScheme())); err != nil {
		return err
	}
	own, err := g.newCache(mgr)
	if err != nil {
		return err
	}
	s, err := g.newSweeper(mgr.GetClient(), mgr.GetAPIReader(), own, mgr.GetEventRecorderFor("slipway-guard"))
	if err != nil {
		return err
	}
	if err := s.register(mgr, own); err != nil || g.AgentAccount == "" {
		return err
	}
	return g.keepAllowList(mgr, own)
}

// Reconciler returns the guard for a program that has no manager. Each call evaluates all Nodes, whatever its request names.
// live must read from the API server, and kube may read from a cache. It does not maintain the ConfigMap of AgentAccount.
func (g *Guard) Reconciler(kube client.Client, live client.Reader, recorder record.EventRecorder) (reconcile.Reconciler, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	return g.newSweeper(kube, live, kube, recorder)
}

func (g *Guard) newSweeper(kube client.Client, live, agents client.Reader, recorder record.EventRecorder) (*sweeper, error) {
	meters, err := newMeters()
	s := &sweeper{
		Guard: *g, client: kube, live: live, agents: agents, meters: meters, recorder: recorder, touched: map[string]bool{}, announced: map[string]string{},
	}
	s.Grace, s.Clock = cmp.Or(g.Grace, 30*time.Second), cmp.Or[clock.PassiveClock](g.Clock, clock.RealClock{})
	return s, err
}
