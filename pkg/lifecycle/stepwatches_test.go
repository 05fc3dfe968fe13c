package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestCustomStepsSeeChangesToAClaimAndANodeInService(t *testing.T) {
	mirror := stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
		node, err := lifecycle.GetNode(ctx)
		if node != nil {
			claim.StatusConditions().SetTrueWithReason("Mirror", "Seen", node.Labels["rack"]+testenv.Condition(claim, "Approved").Message)
		}
		return err
	})
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), &testenv.Cloud{}, inserting(beforeLiveness, mirror))
	claim := testenv.Claim()
	node := createAndJoin(t, claim)
	testenv.AwaitReason(t, &cluster, claim, initialized, initialized)
	mirrored := func() string { return testenv.Condition(current(t, claim), "Mirror").Message }

	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Labels["rack"] = "r7" })
	testenv.Await(t, "what the step saw", "r7", mirrored)
	for _, message := range []string{" by ops", " by security"} {
		testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.StatusConditions().SetTrueWithReason("Approved", "Yes", message) })
		testenv.Await(t, "what the step saw", "r7"+message, mirrored)
	}
}

// expectBackoff fails the test if the fifth call comes within two seconds of the first.
func expectBackoff(t *testing.T, calls *atomic.Int32) {
	t.Helper()
	atLeast := func(n int32) func() bool { return func() bool { return calls.Load() >= n } }
	testenv.Await(t, "the first call was made", true, atLeast(1))
	start := time.Now()
	testenv.Await(t, "the fifth call was made", true, atLeast(5))
	if took := time.Since(start); took < 2*time.Second {
		t.Errorf("five calls came within %s", took)
	}
}

func TestAStepThatChangesItsClaimOnEveryCallDoesNotSpin(t *testing.T) {
	var calls atomic.Int32
	claim := testenv.Claim()
	name := claim.Name
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), &testenv.Cloud{}, inserting(beforeLaunch, stepOf(func(_ context.Context, c *v1.NodeClaim) error {
		if c.Name != name {
			return nil
		}
		count := fmt.Sprint(calls.Add(1))
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, "example.com/calls", count)
		return lifecycle.Wait("Counting", count)
	})))
	cluster.Create(t, claim)
	expectBackoff(t, &calls)
}

func TestStepsThatHangDoNotHoldUpTheirPool(t *testing.T) {
	var hanging atomic.Int32
	runController(t.Context(), t, testenv.NewManager(t, cluster.Config), &testenv.Cloud{}, lifecycle.WithStepTimeout(time.Hour),
		inserting(beforeLaunch, stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
			if claim.Labels["hang"] == "" {
				return nil
			}
			hanging.Add(1)
			<-ctx.Done()
			return errors.New("the test is over")
		})))
	cluster.Create(t, lo.Times(more, func(int) client.Object {
		claim := testenv.Claim()
		claim.Labels = map[string]string{"hang": "true"}
		return claim
	})...)
	testenv.Await(t, "steps that hang", more, hanging.Load)
	claim := testenv.Claim()
	createAndJoin(t, claim)
	testenv.AwaitReason(t, &cluster, claim, initialized, initialized)
	expect.Equal(t, "steps that still hang", hanging.Load(), more)
}
