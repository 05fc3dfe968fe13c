package lifecycletest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/awslabs/operatorpkg/object"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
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
	// NewReconciler, if set, is called in place of lifecycle.NewController, at the start and after each crash. Use it to
	// test a reconciler that you build from standalone steps.
	NewReconciler func(clock.Clock, client.Client, cloudprovider.CloudProvider, events.Recorder, ...lifecycle.Option) lifecycle.Step
}

// Run crash-tests the provider. It first takes a NodeClaim through several scenarios, and records the API writes and
// provider calls of each. It then repeats each scenario in subtests, each of which stops the controller before or
// after one of those calls. A new controller must finish the scenario. Each stopping point is tested twice: with the
// NodeClaim unchanged, and with the NodeClaim deleted while the controller is stopped.
//
// A subtest fails if a second instance is launched, if an instance outlives its NodeClaim, if the NodeClaim gets
// stuck, if an adopted instance leaves the NodeClaim with less than Create returned, or if the call to stop at is never
// made again. Run terminates the instances that a failed subtest leaves
// behind. Nothing else may launch instances through the provider while Run is running.
func Run(t *testing.T, provider cloudprovider.CloudProvider, config Config) {
	t.Helper()
	if config.Context == nil {
		config.Context = t.Context()
	}
	if err := check(provider, config.Claim); err != nil {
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

// check returns an error unless the provider supports the NodeClass of the template, which may be nil.
func check(provider cloudprovider.CloudProvider, template *v1.NodeClaim) error {
	if provider == nil || len(provider.GetSupportedNodeClasses()) == 0 {
		return errors.New("lifecycletest needs a provider that supports a NodeClass")
	}
	for _, class := range provider.GetSupportedNodeClasses() {
		if _, _, err := scheme.Scheme.ObjectKinds(class); err != nil {
			return fmt.Errorf("add %T to client-go's scheme.Scheme, where Karpenter looks for it", class)
		}
	}
	if claim := newClaim(provider, template); !nodeclaimutils.IsManaged(claim, provider) {
		return fmt.Errorf("the claim refers to a %s, which provider %s does not support", claim.Spec.NodeClassRef.GroupKind(), provider.Name())
	}
	return nil
}

// newClaim returns a NodeClaim with a new name and a startup taint.
func newClaim(provider cloudprovider.CloudProvider, template *v1.NodeClaim) *v1.NodeClaim {
	template = lo.CoalesceOrEmpty(template, &v1.NodeClaim{}).DeepCopy()
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "lifecycletest-" + rand.String(8), Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	claim.Spec.NodeClassRef = classRefFor(provider, claim)
	claim.Spec.StartupTaints = append(claim.Spec.StartupTaints, corev1.Taint{Key: "example.com/starting", Effect: corev1.TaintEffectNoSchedule})
	return claim
}

// classRefFor returns the NodeClaim's nodeClassRef, or else one to the provider's NodeClass "default".
func classRefFor(provider cloudprovider.CloudProvider, claim *v1.NodeClaim) *v1.NodeClassReference {
	kind := object.GVK(provider.GetSupportedNodeClasses()[0])
	return lo.CoalesceOrEmpty(claim.Spec.NodeClassRef, &v1.NodeClassReference{Group: kind.Group, Kind: kind.Kind, Name: "default"})
}
