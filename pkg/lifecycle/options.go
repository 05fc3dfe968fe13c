package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
)

// Timeouts holds the timeouts that [Liveness] enforces. A zero field keeps its default. A negative field makes
// Register and Reconcile return an error. An annotation on a NodePool or a NodeClaim can override each timeout;
// package v1alpha1 has the keys.
type Timeouts struct {
	// Launch limits the time from the NodeClaim's creation to its launch. The default is 5 minutes.
	Launch time.Duration
	// Registration limits the time from launch to registration. The default is 15 minutes.
	Registration time.Duration
	// Initialization limits the time from registration to initialization. By default there is no limit.
	Initialization time.Duration
}

// Option configures a [Controller] or a single step. A step ignores the options for other steps, so the same list of
// options can be passed to every step.
type Option func(*config)

type config struct {
	timeouts Timeouts
	health   *nodepoolhealth.State
	hooks    []cloudprovider.NodeLifecycleHook
	checks   []InitializationCheck

	settlingTime    time.Duration
	idempotent      bool
	matcher         InstanceMatcher
	strictResources bool
}

// WithTimeouts sets the launch, registration and initialization timeouts.
func WithTimeouts(t Timeouts) Option {
	return func(c *config) {
		c.timeouts.Launch = cmp.Or(t.Launch, c.timeouts.Launch)
		c.timeouts.Registration = cmp.Or(t.Registration, c.timeouts.Registration)
		c.timeouts.Initialization = cmp.Or(t.Initialization, c.timeouts.Initialization)
	}
}

// WithNodePoolHealth sets the state in which each NodePool's recent registration successes and failures are recorded.
// Share one state among standalone steps, and with Karpenter's registrationhealth controller, which resets a
// NodePool's record when the NodePool changes. By default each reconciler has its own state.
func WithNodePoolHealth(state *nodepoolhealth.State) Option {
	return func(c *config) { c.health = cmp.Or(state, c.health) }
}

// WithRegistrationHooks adds hooks that must all pass before a Node counts as registered. The hooks run concurrently,
// each on its own copy of the NodeClaim. Changes that they make to their copies are saved.
func WithRegistrationHooks(hooks ...cloudprovider.NodeLifecycleHook) Option {
	return func(c *config) { c.hooks = append(c.hooks, hooks...) }
}

// WithInitializationChecks adds checks that run after the built-in ones.
func WithInitializationChecks(checks ...InitializationCheck) Option {
	return func(c *config) { c.checks = append(c.checks, checks...) }
}

// WithStrictResources delays initialization until the Node has at least the amount of each extended resource that the
// NodeClaim requests. By default any non-zero amount is enough, as in Karpenter.
func WithStrictResources() Option {
	return func(c *config) { c.strictResources = true }
}

// WithSettlingTime sets the longest time that an eventually consistent provider may take to report a new instance in
// List, Get and Delete. Until this time has passed, an instance that is not found may still exist. The default is 30
// seconds. Use zero for a strongly consistent provider.
//
// After a Create call with an unknown outcome, the NodeClaim waits until the instance is listed, or else for this
// long before Create is retried. Karpenter's scheduler is blocked during that wait.
func WithSettlingTime(d time.Duration) Option {
	return func(c *config) { c.settlingTime = d }
}

// WithIdempotentCreate declares that a repeated Create call for a NodeClaim returns the instance from the first call.
// A launch is then retried without waiting for the settling time. If the provider's Create is not idempotent, this
// option causes duplicate instances.
func WithIdempotentCreate() Option {
	return func(c *config) { c.idempotent = true }
}

// InstanceMatcher reports whether an instance from the provider's List was launched for the NodeClaim. It must not
// modify its arguments.
type InstanceMatcher func(claim, instance *v1.NodeClaim) bool

// WithInstanceMatcher adds a way to recognize a NodeClaim's instance. Use it if the instances from the provider's List
// do not carry the NodeClaim's UID, name or annotations.
func WithInstanceMatcher(matcher InstanceMatcher) Option {
	return func(c *config) { c.matcher = matcher }
}

func newConfig(opts []Option) config {
	c := config{
		timeouts:     Timeouts{Launch: deadline.DefaultLaunch, Registration: deadline.DefaultRegistration},
		health:       nodepoolhealth.NewState(),
		settlingTime: 30 * time.Second,
	}
	for _, opt := range opts {
		opt(&c)
	}
	return c
}

// validate refuses a negative timeout, which would delete every new claim at once.
func (c config) validate() error {
	if t := c.timeouts; min(t.Launch, t.Registration, t.Initialization) < 0 {
		return fmt.Errorf("lifecycle timeouts %+v: none may be negative; zero keeps the default", t)
	}
	if c.settlingTime < 0 {
		return fmt.Errorf("lifecycle settling time %s may not be negative", c.settlingTime)
	}
	return nil
}
