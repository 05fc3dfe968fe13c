package app_test

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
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
