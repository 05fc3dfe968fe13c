package lifecycletest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// Config adapts the test to a provider. The zero value works for a provider that has a NodeClass named "default", and
// whose backend responds immediately.
type Config struct {
	// Options are passed to the lifecycle controller. Use the same options as in production.
	Options []lifecycle.Option
	// Claim is a template for the labels, annotations and spec of each NodeClaim. If it has no nodeClassRef, the
	// NodeClaims refer to the NodeClass named "default" of the provider's first supported kind.
	Claim *v1.NodeClaim
	// Node, if set, modifies each Node before it is created. Use it to make the Node pass the checks and hooks in
	// Options.
	Node func(*corev1.Node)
	// Context is passed to the provider. It defaults to t.Context().
	Context context.Context
	// Clock is the clock that the controller reads and the test sleeps on. The default is a fake clock, so the test
	// does not wait. If the backend takes time to report a new instance, pass the fake clock that the backend uses, or
	// clock.RealClock{}.
	Clock clock.Clock
}

// Run crash-tests the provider. It first takes a NodeClaim through several scenarios, and records the API writes and
// provider calls of each. It then repeats each scenario in subtests, each of which stops the controller before or
// after one of those calls. A new controller must finish the scenario. Each stopping point is tested twice: with the
// NodeClaim unchanged, and with the NodeClaim deleted while the controller is stopped.
//
// A subtest fails if a second instance is launched, if an instance outlives its NodeClaim, if the NodeClaim gets
// stuck, or if the call to stop at is never made again. Run terminates the instances that a failed subtest leaves
// behind. Nothing else may launch instances through the provider while Run is running.
func Run(t *testing.T, provider cloudprovider.CloudProvider, config Config) {
	t.Helper()
	if config.Context == nil {
		config.Context = t.Context()
	}
	if err := check(provider, config); err != nil {
		t.Fatal(err)
	}
	for _, l := range lives() {
		t.Run(l.name, func(t *testing.T) {
			calls, err := play(provider, config, l, stop{})
			if err != nil {
				t.Fatalf("with the controller never stopped: %v", err)
			}
			for _, at := range stops(calls) {
				t.Run(at.String(), func(t *testing.T) {
					if err := replay(provider, config, l, at); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

// replays is how often a life is tried. A backend's timing may take one past its stop.
const replays = 3

// replay fails unless the controller was really stopped: a pass would claim a crash that never was.
func replay(provider cloudprovider.CloudProvider, config Config, l life, at stop) error {
	for range replays {
		if made, err := play(provider, config, l, at); err != nil || slices.Contains(made, at.call) {
			return err
		}
	}
	return fmt.Errorf("the first life made call %d of %s, and %d more did not, so no crash was tested; have the backend answer alike each time", at.nth, at.name, replays)
}

func check(provider cloudprovider.CloudProvider, config Config) error {
	if provider == nil || len(provider.GetSupportedNodeClasses()) == 0 {
		return errors.New("lifecycletest needs a provider that supports a NodeClass")
	}
	for _, class := range provider.GetSupportedNodeClasses() {
		if _, _, err := scheme.Scheme.ObjectKinds(class); err != nil {
			return fmt.Errorf("add %T to client-go's scheme.Scheme, where Karpenter looks for it", class)
		}
	}
	if claim := newClaim(provider, config.Claim); !nodeclaimutils.IsManaged(claim, provider) {
		return fmt.Errorf("the claim in Config refers to a %s, which provider %s does not support", claim.Spec.NodeClassRef.GroupKind(), provider.Name())
	}
	return nil
}
