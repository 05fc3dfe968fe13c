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

// Timeouts are the deadlines that [Liveness] enforces. A zero field keeps its
// default. A negative one is an error, from Register and from Reconcile. An
// annotation on a NodePool or a claim overrides each; package v1alpha1 has the keys.
type Timeouts struct {
	// Launch counts from the claim's creation. The default is 5 minutes.
	Launch time.Duration
	// Registration counts from the launch. The default is 15 minutes.
	Registration time.Duration
	// Initialization counts from the registration. By default there is none.
	Initialization time.Duration
}

// Option configures a [Controller] or a single step. A step ignores the options
// that concern other steps, so one list serves for all.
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

// WithTimeouts sets the deadlines.
func WithTimeouts(t Timeouts) Option {
	return func(c *config) {
		c.timeouts.Launch = cmp.Or(t.Launch, c.timeouts.Launch)
		c.timeouts.Registration = cmp.Or(t.Registration, c.timeouts.Registration)
		c.timeouts.Initialization = cmp.Or(t.Initialization, c.timeouts.Initialization)
	}
}

// WithNodePoolHealth sets where recent registration outcomes are kept. Share it
// with Karpenter's registrationhealth controller, which clears a pool's record
// when the pool changes, and among steps that run alone. By default each
// reconciler has its own.
func WithNodePoolHealth(state *nodepoolhealth.State) Option {
	return func(c *config) { c.health = cmp.Or(state, c.health) }
}

// WithRegistrationHooks adds hooks that must all pass before a Node counts as
// registered. They run concurrently, each on its own copy of the claim, and what
// they change there is saved.
func WithRegistrationHooks(hooks ...cloudprovider.NodeLifecycleHook) Option {
	return func(c *config) { c.hooks = append(c.hooks, hooks...) }
}

// WithInitializationChecks adds checks that run after the built-in ones.
func WithInitializationChecks(checks ...InitializationCheck) Option {
	return func(c *config) { c.checks = append(c.checks, checks...) }
}

// WithStrictResources holds initialization until the Node has as much of each
// extended resource as the claim requests. By default any amount will do, as in Karpenter.
func WithStrictResources() Option {
	return func(c *config) { c.strictResources = true }
}

// WithSettlingTime sets the longest that the provider takes to show a new
// instance in List, Get and Delete. Until then, not finding one proves nothing.
// The default is 30 seconds, and zero says that the provider is consistent.
//
// After a launch with an unknown outcome the claim waits this long, and Karpenter's
// scheduler with it.
func WithSettlingTime(d time.Duration) Option {
	return func(c *config) { c.settlingTime = d }
}

// WithIdempotentCreate declares that calling the provider's Create again for a
// claim returns the instance of the first call. A launch is then retried without
// the settling time. Declaring it falsely leads to duplicate instances.
func WithIdempotentCreate() Option {
	return func(c *config) { c.idempotent = true }
}

// InstanceMatcher reports whether an instance from the provider's List was
// launched for the claim. It must change neither.
type InstanceMatcher func(claim, instance *v1.NodeClaim) bool

// WithInstanceMatcher adds a way to recognize a claim's instance, for a provider
// whose List carries neither the claim's UID, nor its name, nor its annotations.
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
