// Package karpenterctx makes a context safe for Karpenter code, which keeps its
// options there and panics when they are missing.
package karpenterctx

import (
	"context"

	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// Ensure returns a context with Karpenter's options: those of ctx if it has
// any, and otherwise Karpenter's defaults.
func Ensure(ctx context.Context) context.Context {
	return EnsureWith(ctx, &options.Options{
		CPURequests:       1000,
		IgnoreDRARequests: true,
		PreferencePolicy:  options.PreferencePolicyRespect,
		MinValuesPolicy:   options.MinValuesPolicyStrict,
		FeatureGates:      options.DefaultFeatureGates(),
	})
}

// EnsureWith is Ensure with the caller's options in place of the defaults.
func EnsureWith(ctx context.Context, fallback *options.Options) context.Context {
	// Karpenter's context key is unexported, and FromContext panics if the options are missing. So read them from a
	// context that tries ctx first, and then falls back to a context that is known to have options.
	found := options.FromContext(layered{Context: ctx, below: options.ToContext(ctx, fallback)})
	return options.ToContext(ctx, found)
}

type layered struct {
	context.Context
	below context.Context
}

func (l layered) Value(key any) any {
	if value := l.Context.Value(key); value != nil {
		return value
	}
	return l.below.Value(key)
}
