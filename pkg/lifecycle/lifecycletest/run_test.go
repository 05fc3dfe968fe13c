package lifecycletest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func failingWith(err error) func(*v1.NodeClaim) error {
	return func(*v1.NodeClaim) error { return err }
}

// report is what Run would say of the first life.
func report(t *testing.T, cloud *testenv.Cloud, options ...lifecycle.Option) string {
	clk := clocktesting.NewFakeClock(time.Now())
	cloud.Clock = clk
	config := Config{Context: t.Context(), Clock: clk, Options: options}
	calls, err := play(cloud, config, lives()[0], stop{})
	if err != nil {
		return "never stopped: " + err.Error()
	}
	var said strings.Builder
	for _, at := range stops(calls) {
		if _, err := play(cloud, config, lives()[0], at); err != nil {
			fmt.Fprintf(&said, "%s: %v\n", at, err)
		}
	}
	return said.String()
}

func TestSimulatedCrashesTellAProviderOfItsFaults(t *testing.T) {
	const duplicate, leak = "after Create 1 then restarted: duplicate", "after Create 1 then deleted: leak"
	byTag := lifecycle.WithInstanceMatcher(func(claim, instance *v1.NodeClaim) bool { return instance.Labels[testenv.TagLabel] == claim.Name })
	for _, tc := range []struct {
		name    string
		cloud   *testenv.Cloud
		options []lifecycle.Option
		want    []string
		left    int
	}{
		{name: "a List with the claim's annotations passes, however late", cloud: &testenv.Cloud{Listing: testenv.ListsAnnotations, Lag: 30 * time.Second}},
		{name: "a List with nothing of the claim fails", cloud: &testenv.Cloud{Listing: testenv.ListsTagOnly}, want: []string{duplicate, leak, "WithInstanceMatcher"}},
		{name: "a matcher mends that", cloud: &testenv.Cloud{Listing: testenv.ListsTagOnly}, options: []lifecycle.Option{byTag}},
		{name: "a List later than the settling time fails", cloud: &testenv.Cloud{Lag: 50 * time.Second}, want: []string{"never stopped: leak", "WithSettlingTime"}},
		{name: "a longer settling time mends that", cloud: &testenv.Cloud{Lag: 50 * time.Second}, options: []lifecycle.Option{lifecycle.WithSettlingTime(time.Minute)}},
		{name: "a false claim of idempotence fails", cloud: &testenv.Cloud{}, options: []lifecycle.Option{lifecycle.WithIdempotentCreate()}, want: []string{duplicate}},
		{
			name:  "a launch that is refused gives the provider's error",
			cloud: &testenv.Cloud{BeforeCreate: failingWith(cloudprovider.NewNodeClassNotReadyError(errors.New("no such class")))},
			want:  []string{"never stopped: the controller gave the claim up", "no such class"},
		},
		{
			name: "a Delete that fails names the instance that is left", cloud: &testenv.Cloud{BeforeDelete: failingWith(errors.New("denied"))}, left: 1,
			want: []string{"the claim is stuck", "the last error was from Delete: denied", "is left running"},
		},
		{
			name: "a List with less than Create returns fails", cloud: &testenv.Cloud{Terse: true},
			want: []string{"after Create 1 then restarted: incomplete", "label node.kubernetes.io/instance-type", "annotation example.com/hash", "allocatable cpu", "the imageID"},
		},
		{name: "an idempotent Create mends that", cloud: &testenv.Cloud{Terse: true, Idempotent: true}, options: []lifecycle.Option{lifecycle.WithIdempotentCreate()}},
		{name: "a bad option is named", cloud: &testenv.Cloud{}, options: []lifecycle.Option{lifecycle.WithSettlingTime(-1)}, want: []string{"may not be negative"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			said := report(t, tc.cloud, tc.options...)
			expect.Contains(t, said, tc.want...)
			expect.Equal(t, "it passes: "+said, said == "", len(tc.want) == 0)
			expect.Equal(t, "instances left", len(tc.cloud.Instances()), tc.left)
		})
	}
}

func TestAnInstanceThatStaysPendingIsALeak(t *testing.T) {
	cloud := &testenv.Cloud{Pending: true, BeforeDelete: failingWith(cloudprovider.NewNodeClaimNotFoundError(errInjected))}
	_, err := play(cloud, Config{Context: t.Context()}, lives()[1], stop{call: call{faultinject.Create, 1}, after: true, deleted: true})
	expect.ErrorHas(t, err, "leak: an instance without a providerID")
}

func TestANodeCanBeMadeToPassTheProvidersChecks(t *testing.T) {
	config := Config{Context: t.Context(), Options: []lifecycle.Option{lifecycle.WithInitializationChecks(
		func(_ context.Context, node *corev1.Node, _ *v1.NodeClaim) ([]lifecycle.Blocker, error) {
			return lo.Ternary(node.Labels["burn-in"] == "", []lifecycle.Blocker{{Reason: "BurnInPending"}}, nil), nil
		})}}
	_, err := play(&testenv.Cloud{}, config, lives()[0], stop{})
	expect.ErrorHas(t, err, "BurnInPending")
	expect.Equal(t, "a claim that is only stuck is said to leak", strings.Contains(err.Error(), "leak"), false)

	config.Node = func(node *corev1.Node) { node.Labels["burn-in"] = "passed" }
	_, err = play(&testenv.Cloud{}, config, lives()[0], stop{})
	expect.NoError(t, err)
}

func TestEveryWriteAndProviderCallIsStoppedAt(t *testing.T) {
	calls, err := play(&testenv.Cloud{}, Config{Context: t.Context()}, lives()[2], stop{})
	expect.NoError(t, err)
	names := fmt.Sprint(stops(calls))
	for _, name := range []string{"Create 1", "List 1", "Delete 2", "patch NodeClaim 1", "patch NodeClaim status 4", "patch Node 2", "delete Node 1"} {
		expect.Contains(t, names, "before "+name+" then restarted", "after "+name+" then deleted")
	}
}

func TestAStopThatIsNeverReachedFails(t *testing.T) {
	cloud := &testenv.Cloud{}
	err := replay(cloud, Config{Context: t.Context()}, lives()[0], stop{call: call{"Create", 2}})
	expect.ErrorHas(t, err, "no crash was tested")
	expect.Equal(t, "lives tried", cloud.Launches(), 3)
}

type unregistered struct{ v1.NodePool }

type unregisteredCloud struct{ *testenv.Cloud }

func (unregisteredCloud) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&unregistered{}}
}

func TestAConfigThatCannotWorkIsRefused(t *testing.T) {
	expect.ErrorHas(t, check(unregisteredCloud{}, nil), "add *lifecycletest.unregistered to client-go's scheme")
	expect.ErrorHas(t, check(nil, nil), "needs a provider")
	foreign := testenv.Claim()
	foreign.Spec.NodeClassRef.Kind = "EC2NodeClass"
	expect.ErrorHas(t, check(&testenv.Cloud{}, foreign), "EC2NodeClass.slipway.sh, which provider test does not support")
}
