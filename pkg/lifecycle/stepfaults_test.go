package lifecycle_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestAStepThatGoesWrongHoldsOnlyItsClaimAndNotItsDeadline(t *testing.T) {
	for _, tc := range []struct {
		name, message string
		run           func(context.Context) error
	}{
		{"it fails", "injected failure", func(context.Context) error { return errInjected }},
		{"it fails for good", "injected failure", func(context.Context) error { return reconcile.TerminalError(errInjected) }},
		{"it waits and fails", "injected failure", func(context.Context) error { return errors.Join(lifecycle.Wait("StepFailed", ""), errInjected) }},
		{"it panics", "panic: oh no", func(context.Context) error { panic("oh no") }},
		{"its goroutine exits", "goroutine exited", func(context.Context) error { runtime.Goexit(); return nil }},
		{"it hangs", "200ms", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
		{"it hangs and ignores its context", "200ms", func(context.Context) error { <-t.Context().Done(); return nil }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			bad, good := testenv.Claim(), testenv.Claim()
			badName := bad.Name
			r := newRig(t, lifecycle.WithStepTimeout(200*time.Millisecond), inserting(beforeRegistration, namedStep{name: "rack", Step: stepOf(func(ctx context.Context, c *v1.NodeClaim) error {
				if c.Name != badName {
					return nil
				}
				return tc.run(ctx)
			})}))
			_, _ = r.try(r.create(bad))
			node := r.join(bad)
			_, err := r.try(bad)
			expect.ErrorHas(t, err, "step rack on nodeclaim "+bad.Name)
			expect.Equal(t, "a manager would not retry", errors.Is(err, reconcile.TerminalError(nil)), false)
			expect.Contains(t, r.expect(bad, registered, "StepFailed"), "step rack failed", tc.message)
			expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), []string{unregistered.Key})

			r.register(good)
			r.expect(good, initialized, initialized)
			r.clock.Step(16 * time.Minute)
			r.untilGone(bad)
			expect.Equal(t, "instances", len(r.cloud.Instances()), 1)
		})
	}
}

func TestAHookOrACheckThatGoesWrongHoldsOnlyItsClaim(t *testing.T) {
	for fault, run := range map[string]func(){"panic: oh no": func() { panic("oh no") }, "within 50ms": func() { <-t.Context().Done() }} {
		for reason, option := range map[string]lifecycle.Option{
			"RegistrationHookPending": lifecycle.WithRegistrationHooks(hook{"bad", func(*v1.NodeClaim) (hookResult, error) { run(); return hookResult{}, nil }}),
			"InitializationCheckFailed": lifecycle.WithInitializationChecks(func(context.Context, *corev1.Node, *v1.NodeClaim) ([]lifecycle.Blocker, error) {
				run()
				return nil, nil
			}),
		} {
			t.Run(reason+", "+fault, func(t *testing.T) {
				r := newRig(t, option, lifecycle.WithStepTimeout(50*time.Millisecond))
				claim := r.launch(testenv.Claim())
				r.join(claim)
				_, err := r.try(claim)
				expect.ErrorHas(t, err, fault)
				r.expect(claim, lo.Ternary(reason == "RegistrationHookPending", registered, initialized), reason)
			})
		}
	}
}

func TestAStepThatHangsIsNotCalledAgainAndCannotActLater(t *testing.T) {
	var calls atomic.Int32
	resume, late := make(chan struct{}), make(chan error)
	r := newRig(t, lifecycle.WithStepTimeout(50*time.Millisecond), lifecycle.WithSteps(func(b builtin) steps {
		return steps{stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
			calls.Add(1)
			<-resume
			_, err := b.Launch.Reconcile(ctx, claim)
			late <- err
			return nil
		})}
	}))
	claim := r.create(testenv.Claim())
	for _, want := range []string{"did not return within 50ms", "has still not returned"} {
		_, err := r.try(claim)
		expect.ErrorHas(t, err, want)
	}
	close(resume)
	expect.ErrorHas(t, <-late, "already returned or timed out")
	expect.Equal(t, "calls and launches", []int{int(calls.Load()), r.cloud.Launches()}, []int{1, 0})
}

func TestASlowStepDoesNotKeepTheProviderIDFromTheScheduler(t *testing.T) {
	untilSaved := func(ctx context.Context, claim *v1.NodeClaim) error {
		for stored := (&v1.NodeClaim{}); stored.Status.ProviderID == ""; <-time.After(50 * time.Millisecond) {
			if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(claim), stored); err != nil {
				return err
			}
		}
		return nil
	}
	for name, option := range map[string]lifecycle.Option{
		"after Launch": inserting(beforeRegistration, stepOf(untilSaved)),
		"around Launch": lifecycle.WithSteps(func(b builtin) steps {
			return steps{stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
				_, err := b.Launch.Reconcile(ctx, claim)
				return errors.Join(err, untilSaved(ctx, claim))
			})}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, option)
			r.expect(r.launch(testenv.Claim()), launched, launched)
		})
	}
}
