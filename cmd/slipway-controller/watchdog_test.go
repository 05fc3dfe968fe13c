package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	stock "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestTheWatchdogWorksBesideKarpentersOwnLifecycle(t *testing.T) {
	controller, cluster := build(t), testenv.Start(t, testenv.Options{})
	mgr := testenv.NewManager(t, cluster.Config)
	expect.NoError(t, index.Ensure(t.Context(), mgr.GetFieldIndexer(), index.NodeByProviderID(), index.ClaimByProviderID()))
	expect.NoError(t, stock.NewController(clock.RealClock{}, mgr.GetClient(), &testenv.Cloud{}, &testenv.Recorder{}, nodepoolhealth.NewState(), nil).
		Register(karpenterctx.Ensure(t.Context()), mgr))
	testenv.StartManager(t, mgr)

	// These are the permissions in docs/commands.md. They allow no edit of a claim or a Node.
	read := []string{"get", "list", "watch"}
	cluster.Grant(t, "watchdog",
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes", "pods"}, Verbs: read},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
		rbacv1.PolicyRule{APIGroups: []string{"karpenter.sh"}, Resources: []string{"nodeclaims"}, Verbs: append(read, "delete")},
		rbacv1.PolicyRule{APIGroups: []string{"karpenter.sh"}, Resources: []string{"nodepools"}, Verbs: append(read, "patch")},
		rbacv1.PolicyRule{APIGroups: []string{"karpenter.sh"}, Resources: []string{"nodepools/status"}, Verbs: []string{"patch"}})
	metrics := testenv.FreeAddress(t)
	controller.Start(t, quiet("--kubeconfig="+cluster.KubeconfigAs(t, "watchdog"), "--leader-elect=false",
		"--watchdog", "--initialization-timeout=1s", "--metrics-bind-address="+metrics)...)

	pool := testenv.Pool()
	cluster.Create(t, pool)
	claims := lo.Times(3, func(int) *v1.NodeClaim {
		claim := testenv.InPool(testenv.Claim(corev1.Taint{Key: "example.com/stuck", Effect: corev1.TaintEffectNoSchedule}), pool)
		cluster.Create(t, claim)
		claim = testenv.AwaitReason(t, cluster, claim, v1.ConditionTypeLaunched, v1.ConditionTypeLaunched)
		cluster.Create(t, testenv.Node(claim.Status.ProviderID, v1.UnregisteredNoExecuteTaint))
		return claim
	})

	testenv.AwaitPage(t, "http://"+metrics+"/metrics", fmt.Sprintf("slipway_nodepools_breaker_open{nodepool=%q} 1", pool.Name))
	pool = testenv.AwaitReason(t, cluster, pool, v1alpha1.ConditionBreakerOpen, "RepeatedInitializationTimeouts")
	expect.Contains(t, testenv.Condition(pool, v1alpha1.ConditionBreakerOpen).Message, "example.com/stuck")
	testenv.Eventually(t, func() error {
		kept := lo.CountBy(claims, func(c *v1.NodeClaim) bool { return testenv.Current(t, cluster, c).DeletionTimestamp.IsZero() })
		return lo.Ternary(kept == 1, nil, errors.New("two are not replaced and one kept"))
	})
}
