package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodeclaim/garbage"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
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
	timeouts          Timeouts
	health            *nodepoolhealth.State
	instances         instance.Config
	strictResources   bool
	orphanGrace       time.Duration
	deletesLostClaims bool

	// chooseSteps is the function from WithSteps, and stepsOptions counts how often that option was given.
	chooseSteps   func(Steps) []Step
	stepsOptions  int
	deletionSteps []Step
	hooks         []cloudprovider.NodeLifecycleHook
	checks        []InitializationCheck
	stepTimeout   time.Duration
}

// WithSteps chooses the steps that a [Controller] runs on a NodeClaim that is not being deleted. The function gets the
// built-in steps, and returns the list to run. It can insert steps, and wrap, replace or leave out built-in ones.
//
// Launch, Registration and Initialization must stay in that order, and no built-in step may be listed twice. Otherwise
// Register and Reconcile return an error that names the steps. The option may be given only once.
func WithSteps(choose func(builtin Steps) []Step) Option {
	return func(c *config) {
		c.chooseSteps = choose
		c.stepsOptions++
	}
}

// WithDeletionSteps adds steps that run on a deleted NodeClaim, after its Node is drained and before its instance is
// terminated. They also run for a NodeClaim that has no Node or no instance.
//
// The instance keeps running until all of them pass in the same reconcile. A step passes by returning no error and no
// RequeueAfter. There is no deadline, but the annotation slipway.sh/skip-deletion-steps=true ends the wait.
//
// Karpenter's node termination waits for the steps only if package karpenter has set it up.
func WithDeletionSteps(steps ...Step) Option {
	return func(c *config) { c.deletionSteps = append(c.deletionSteps, steps...) }
}

// WithStepTimeout sets how long one call of a custom step, a registration hook or an initialization check may take. The
// default is 30 seconds of real time. The time that a step spends in a built-in step that it wraps does not count.
//
// After the timeout, the call's context is cancelled and the call counts as failed. It is not repeated for that NodeClaim
// until it has returned.
func WithStepTimeout(d time.Duration) Option {
	return func(c *config) { c.stepTimeout = d }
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
// long before Create is retried.
func WithSettlingTime(d time.Duration) Option {
	return func(c *config) { c.instances.SettlingTime = d }
}

// WithIdempotentCreate declares that a repeated Create call for a NodeClaim returns the instance from the first call.
// A launch is then retried without waiting for the settling time. If the provider's Create is not idempotent, this
// option causes duplicate instances.
func WithIdempotentCreate() Option {
	return func(c *config) { c.instances.IdempotentCreate = true }
}

// WithDeleteWithoutProviderID declares that the provider's Delete finds the instance of a NodeClaim that has no providerID,
// and returns a NodeClaimNotFoundError if there is none. A NodeClaim whose launch has an unknown outcome then keeps its
// finalizer until Delete confirms what List says.
func WithDeleteWithoutProviderID() Option {
	return func(c *config) { c.instances.DeletesWithoutProviderID = true }
}

// WithOrphanGrace sets how long an instance that has no NodeClaim must run no workload before it is terminated. The
// default is 10 minutes. Only an instance that has this cluster's ID in the annotation slipway.sh/cluster-id is ever
// terminated. The controller looks for such instances every 2 minutes, or twice in each grace period if that is shorter.
func WithOrphanGrace(d time.Duration) Option {
	return func(c *config) { c.orphanGrace = d }
}

// WithGarbageCollection deletes a registered NodeClaim whose instance has ended, in place of Karpenter's garbage collector.
// The provider's List and Get must both say so, and the Node must not be Ready. If List lacks too many instances at once,
// no NodeClaim is deleted.
func WithGarbageCollection() Option {
	return func(c *config) { c.deletesLostClaims = true }
}

// InstanceMatcher reports whether an instance from the provider's List was launched for the NodeClaim. It must not
// modify its arguments.
type InstanceMatcher func(claim, instance *v1.NodeClaim) bool

// WithInstanceMatcher adds a way to recognize a NodeClaim's instance. Use it if the instances from the provider's List
// do not carry the NodeClaim's UID, its name, its annotations, or its name in the label karpenter.sh/nodeclaim.
func WithInstanceMatcher(matcher InstanceMatcher) Option {
	return func(c *config) { c.instances.Matcher = matcher }
}

// Extensions lists the custom code in a list of options that other controllers must take into account.
type Extensions struct {
	RegistrationHooks []cloudprovider.NodeLifecycleHook
	DeletionSteps     []Step
}

// ExtensionsOf returns the hooks and deletion steps that the options add.
func ExtensionsOf(opts ...Option) Extensions {
	c := newConfig(opts)
	return Extensions{RegistrationHooks: c.hooks, DeletionSteps: c.deletionSteps}
}

func newConfig(opts []Option) config {
	c := config{
		timeouts:    Timeouts{Launch: deadline.DefaultLaunch, Registration: deadline.DefaultRegistration},
		health:      nodepoolhealth.NewState(),
		instances:   instance.Config{SettlingTime: 30 * time.Second},
		stepTimeout: 30 * time.Second,
		orphanGrace: garbage.DefaultOrphanGrace,
	}
	for _, opt := range opts {
		opt(&c)
	}
	return c
}

func (c config) validate() error {
	switch t := c.timeouts; {
	// A negative timeout would delete every new NodeClaim at once.
	case min(t.Launch, t.Registration, t.Initialization) < 0:
		return fmt.Errorf("lifecycle timeouts %+v: none may be negative; zero keeps the default", t)
	case c.instances.SettlingTime < 0:
		return fmt.Errorf("lifecycle settling time %s may not be negative", c.instances.SettlingTime)
	case c.stepTimeout <= 0:
		return fmt.Errorf("lifecycle.WithStepTimeout: %s is not a positive duration", c.stepTimeout)
	case c.orphanGrace <= 0:
		return fmt.Errorf("lifecycle.WithOrphanGrace: %s is not a positive duration", c.orphanGrace)
	case c.stepsOptions > 1:
		return errors.New("lifecycle.WithSteps is given more than once; return all steps from one function")
	case c.stepsOptions == 1 && c.chooseSteps == nil:
		return errors.New("lifecycle.WithSteps: the function is nil")
	}
	for position, step := range c.deletionSteps {
		if err := checkCustomStep(step); err != nil {
			return fmt.Errorf("lifecycle.WithDeletionSteps: step %d %w", position+1, err)
		}
	}
	return nil
}
