package app_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestExplainAgreesWithTheLifecycle(t *testing.T) {
	mgr := testenv.NewManager(t, cluster.Config)
	controller := lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), &testenv.Cloud{}, &testenv.Recorder{}, lifecycle.WithStrictResources())
	expect.NoError(t, controller.Register(t.Context(), mgr))
	claim := testenv.Claim(noSchedule(cilium), noSchedule("example.com/warming"))
	claim.Spec.Resources.Requests = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8"), "example.com/nic": resource.MustParse("1")}
	cluster.Create(t, claim)
	testenv.StartManager(t, mgr)
	node := testenv.Node(testenv.AwaitReason(t, &cluster, claim, "Launched", "Launched").Status.ProviderID, v1.UnregisteredNoExecuteTaint)
	node.Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("7")}
	node.Status.Conditions[0].Status = corev1.ConditionFalse
	cluster.Create(t, node)

	recorded := testenv.Condition(testenv.AwaitReason(t, &cluster, claim, "Initialized", "NodeNotReady"), "Initialized").Message
	shown := lo.Map(admin(t).report(node.Name).Blockers, func(b explain.Blocker, _ int) string { return b.Message })
	expect.Equal(t, "blockers", len(shown), 5)
	expect.Equal(t, "message", "node "+node.Name+": "+strings.Join(shown, "; "), recorded)
}

func TestExplainKnowsTheDeadlineFromTheControllersFlags(t *testing.T) {
	s := newScene(t)
	s.registered(withStartupTaints(noSchedule(cilium)))
	t.Cleanup(func() {
		cluster.ForceDelete(t, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: leader.LeaseName}})
	})
	testenv.Build(t, "cmd/slipway-controller").Start(t, "--kubeconfig="+cluster.Kubeconfig, "--watchdog", "--initialization-timeout=77m",
		"--metrics-bind-address=0", "--health-probe-bind-address=0")
	testenv.Await(t, "the deadline", s.at(41).Add(77*time.Minute).Unix(), func() int64 {
		return lo.FromPtr(admin(t).report("gpu-7").Blockers[0].Deadline).At.Unix()
	})
}

func TestExplainShowsWhatAnImportersCodeWaitsFor(t *testing.T) {
	waiting := lifecycle.Blocker{Reason: "RackUnknown", Message: "no rack; ask again", Owner: "the hardware team", Advice: "Scan the rack's label."}
	step := lifecycle.StepFunc(func(context.Context, *v1.NodeClaim) (reconcile.Result, error) {
		return reconcile.Result{}, lifecycle.WaitFor(waiting)
	})
	at := func(place int) lifecycle.Option {
		return lifecycle.WithSteps(func(b lifecycle.Steps) []lifecycle.Step {
			return slices.Insert([]lifecycle.Step{b.Launch, b.Registration, b.Initialization}, place, lifecycle.Step(step))
		})
	}
	for _, tc := range []struct {
		name   string
		option lifecycle.Option
		kinds  []string
	}{
		{"a step before Launch", at(0), []string{"Step"}},
		{"a step before Registration", at(1), []string{"Step"}},
		{"a step before Initialization", at(2), []string{"StartupTaint", "Step"}},
		{"a check", lifecycle.WithInitializationChecks(func(context.Context, *corev1.Node, *v1.NodeClaim) ([]lifecycle.Blocker, error) {
			return []lifecycle.Blocker{waiting}, nil
		}), []string{"StartupTaint", "InitializationCheck"}},
		{"a deletion step", lifecycle.WithDeletionSteps(step), []string{"DeletionStep"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			controller := lifecycle.NewController(clock.RealClock{}, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{}, tc.option)
			claim := testenv.Claim(noSchedule(cilium))
			cluster.Create(t, claim)
			lo.Must(controller.Reconcile(t.Context(), claim))
			if tc.kinds[0] == "DeletionStep" {
				expect.NoError(t, cluster.Client.Delete(t.Context(), claim))
			} else if claim.Status.ProviderID != "" {
				cluster.Create(t, testenv.Node(claim.Status.ProviderID, v1.UnregisteredNoExecuteTaint))
			}
			lo.Must(controller.Reconcile(t.Context(), testenv.Current(t, &cluster, claim)))

			blockers := admin(t).report("nodeclaim/" + claim.Name).Blockers
			expect.Equal(t, "kinds", lo.Map(blockers, func(b explain.Blocker, _ int) string { return b.Kind }), tc.kinds)
			shown := blockers[len(blockers)-1]
			expect.Equal(t, "blocker", []string{shown.Subject, shown.Message, shown.Owner, shown.Action},
				[]string{"RackUnknown", "RackUnknown: no rack; ask again", waiting.Owner, waiting.Advice})
		})
	}
}
