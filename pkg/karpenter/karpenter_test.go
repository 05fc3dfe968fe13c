package karpenter_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/awslabs/operatorpkg/controller"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/hydration"
	stocklifecycle "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/nodepool/registrationhealth"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var (
	cluster testenv.Env
	clk     = clock.RealClock{}
)

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// stock returns Karpenter's lifecycle, its registrationhealth, and a controller that is neither.
func stock() (claims, health, other controller.Controller) {
	state := nodepoolhealth.NewState()
	return construct[controller.Controller](stocklifecycle.NewController, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{}, state),
		registrationhealth.NewController(clk, cluster.Client, &testenv.Cloud{}, state),
		construct[controller.Controller](hydration.NewController, cluster.Client, &testenv.Cloud{})
}

func TestSwapLifecycle(t *testing.T) {
	claims, health, other := stock()
	for _, tc := range []struct {
		name  string
		given []controller.Controller
		err   string
	}{
		{name: "both are replaced in place", given: []controller.Controller{claims, other, health}},
		{name: "no lifecycle", given: []controller.Controller{other, health}, err: "found 0 controllers named nodeclaim.lifecycle"},
		{name: "two lifecycles", given: []controller.Controller{claims, health, claims}, err: "found 2 controllers named nodeclaim.lifecycle"},
		{name: "no registrationhealth", given: []controller.Controller{claims}, err: "found 0 controllers named nodepool.registrationhealth"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			before := slices.Clone(tc.given)
			swapped, err := karpenter.SwapLifecycle(tc.given, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{})
			expect.ErrorHas(t, err, tc.err)
			expect.Equal(t, "the argument is unchanged", slices.Equal(tc.given, before), true)
			if tc.err == "" {
				_, ours := swapped[0].(*lifecycle.Controller)
				expect.Equal(t, "ours, kept, replaced", []bool{ours, swapped[1] == other, swapped[2] != health}, []bool{true, true, true})
			}
		})
	}
}

func TestTheSwappedControllersShareRegistrationHealth(t *testing.T) {
	claims, health, _ := stock()
	swapped, err := karpenter.SwapLifecycle([]controller.Controller{claims, health}, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{})
	expect.NoError(t, err)
	ours, _ := swapped[0].(*lifecycle.Controller)
	theirs, _ := swapped[1].(*registrationhealth.Controller)

	// After a restart, registrationhealth refills the record from the condition.
	class, pool := &v1alpha1.RemoteNodeClass{}, testenv.Pool()
	class.Name = "default"
	cluster.Create(t, class, pool)
	testenv.EditStatus(t, &cluster, pool, func(p *v1.NodePool) {
		p.Status.NodeClassObservedGeneration = class.Generation
		p.StatusConditions().SetFalse(v1.ConditionTypeNodeRegistrationHealthy, "RegistrationFailed", "")
	})
	_, err = theirs.Reconcile(t.Context(), testenv.Current(t, &cluster, pool))
	expect.NoError(t, err)

	// With a record of its own, the lifecycle would call the pool healthy on one success.
	claim := testenv.InPool(testenv.Claim(), pool)
	cluster.Create(t, claim)
	_, err = ours.Reconcile(t.Context(), claim)
	expect.NoError(t, err)
	cluster.Create(t, testenv.Node(claim.Status.ProviderID))
	_, err = ours.Reconcile(t.Context(), claim)
	expect.NoError(t, err)
	expect.Equal(t, "registered", claim.StatusConditions().IsTrue(v1.ConditionTypeRegistered), true)
	expect.Equal(t, "health", testenv.Condition(testenv.Current(t, &cluster, pool), v1.ConditionTypeNodeRegistrationHealthy).Reason, "RegistrationFailed")
}

func TestOneManagerRefusesBothLifecycles(t *testing.T) {
	mgr := testenv.NewManager(t, cluster.Config, func(o *manager.Options) { o.Controller.SkipNameValidation = nil })
	claims, _, _ := stock()
	// The names are global to the process, so on a repeated run the first call fails too.
	err := errors.Join(
		claims.Register(karpenterctx.Ensure(t.Context()), mgr),
		lifecycle.NewController(clk, mgr.GetClient(), &testenv.Cloud{}, &testenv.Recorder{}).Register(t.Context(), mgr),
	)
	expect.ErrorHas(t, err, "nodeclaim.lifecycle already exists")
}

// This test binary links Karpenter's lifecycle package, so the metrics are the ones that it registered.
func TestRegisterTerminationLetsDeletionFinish(t *testing.T) {
	mgr, cloud, recorder := testenv.NewManager(t, cluster.Config), &testenv.Cloud{}, &testenv.Recorder{}
	expect.NoError(t, lifecycle.NewController(clk, mgr.GetClient(), cloud, recorder).Register(t.Context(), mgr))
	expect.NoError(t, karpenter.RegisterTermination(t.Context(), mgr, clk, cloud, recorder))
	testenv.StartManager(t, mgr)

	pool := testenv.Pool()
	cluster.Create(t, pool)
	claim := testenv.InPool(testenv.Claim(), pool)
	cluster.Create(t, claim)
	claim = testenv.AwaitReason(t, &cluster, claim, v1.ConditionTypeLaunched, v1.ConditionTypeLaunched)
	node := testenv.Node(claim.Status.ProviderID, v1.UnregisteredNoExecuteTaint)
	pod := testenv.Pod(node.Name)
	cluster.Create(t, node, pod)
	testenv.EditStatus(t, &cluster, pod, func(p *corev1.Pod) { p.Status.Phase = corev1.PodRunning })
	testenv.AwaitReason(t, &cluster, claim, v1.ConditionTypeInitialized, v1.ConditionTypeInitialized)

	expect.NoError(t, cluster.Client.Delete(t.Context(), claim))
	testenv.Eventually(t, func() error {
		if testenv.Current(t, &cluster, pod).DeletionTimestamp.IsZero() {
			return errors.New("the pod has not been evicted")
		}
		return nil
	})
	expect.Equal(t, "instances while the pod stops", len(cloud.Instances()), 1)

	cluster.ForceDelete(t, pod)
	testenv.Eventually(t, func() error {
		if n := testenv.Metric(t, "karpenter_nodeclaims_termination_duration_seconds", pool.Name); n != 1 {
			return fmt.Errorf("%v terminations are recorded", n)
		}
		return errors.Join(cluster.Gone(t, node), cluster.Gone(t, claim))
	})
	expect.Equal(t, "instances", len(cloud.Instances()), 0)
}
