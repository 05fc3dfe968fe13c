package karpenter_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/node/hydration"
	"sigs.k8s.io/karpenter/pkg/controllers/node/termination"
	"sigs.k8s.io/karpenter/pkg/controllers/node/termination/terminator"
	stocklifecycle "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/nodepool/registrationhealth"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// pendingHook never passes.
type pendingHook string

func (h pendingHook) Name() string { return string(h) }

func (pendingHook) Registered(context.Context, *v1.NodeClaim) (cloudprovider.NodeLifecycleHookResult, error) {
	return cloudprovider.NodeLifecycleHookResult{RequeueAfter: time.Minute}, nil
}

func TestSwapLifecycleCarriesOverRegistrationHooks(t *testing.T) {
	for _, tc := range []struct {
		name    string
		options []lifecycle.Option
		pending string
	}{
		{name: "with no options", pending: "stock"},
		{name: "one that is passed again runs once", options: []lifecycle.Option{lifecycle.WithRegistrationHooks(pendingHook("stock"))}, pending: "stock"},
		{name: "beside another", options: []lifecycle.Option{lifecycle.WithRegistrationHooks(pendingHook("other"))}, pending: "other, stock"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, health, _ := stock()
			claims := construct[controller.Controller](stocklifecycle.NewController, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{},
				[]cloudprovider.NodeLifecycleHook{pendingHook("stock")})
			swapped, err := karpenter.SwapLifecycle([]controller.Controller{claims, health}, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{}, tc.options...)
			expect.NoError(t, err)
			ours, _ := swapped[0].(*lifecycle.Controller)

			claim := testenv.Claim()
			cluster.Create(t, claim)
			lo.Must(ours.Reconcile(t.Context(), claim))
			cluster.Create(t, testenv.Node(claim.Status.ProviderID, v1.UnregisteredNoExecuteTaint))
			lo.Must(ours.Reconcile(t.Context(), claim))
			expect.Equal(t, "pending hooks", testenv.Condition(claim, v1.ConditionTypeRegistered).Message, tc.pending)
		})
	}
}

// decorated hides the controller inside it.
type decorated struct{ controller.Controller }

func (decorated) Name() string { return "nodeclaim.lifecycle" }

func TestSwapLifecycleRefusesWhatItCannotMakeSafe(t *testing.T) {
	claims, health, _ := stock()
	deletionStep := lifecycle.WithDeletionSteps(lifecycle.StepFunc(func(context.Context, *v1.NodeClaim) (reconcile.Result, error) { return reconcile.Result{}, nil }))
	for _, tc := range []struct {
		name    string
		claims  controller.Controller
		options []lifecycle.Option
		want    string
	}{
		{name: "hooks that it cannot read", claims: decorated{claims}, want: "cannot read the registration hooks"},
		{name: "the same behind a pointer", claims: &decorated{claims}, want: "cannot read the registration hooks"},
		{name: "deletion steps without node termination", claims: claims, options: []lifecycle.Option{deletionStep}, want: "deletion steps need"},
		{name: "an order that cannot work", claims: claims, want: "Registration comes before Launch", options: []lifecycle.Option{
			lifecycle.WithSteps(func(b lifecycle.Steps) []lifecycle.Step { return []lifecycle.Step{b.Registration, b.Launch} }),
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := karpenter.SwapLifecycle([]controller.Controller{tc.claims, health}, clk, cluster.Client, &testenv.Cloud{}, &testenv.Recorder{}, tc.options...)
			expect.ErrorHas(t, err, tc.want)
		})
	}
}

// registerSwapped registers what SwapLifecycle makes of the stock controllers that take part in a deletion.
func registerSwapped(ctx context.Context, mgr manager.Manager, cloud *testenv.Cloud, option lifecycle.Option) error {
	kube, recorder, state := mgr.GetClient(), &testenv.Recorder{}, nodepoolhealth.NewState()
	evictions := construct[*terminator.Queue](terminator.NewQueue, clk, kube, recorder)
	swapped, err := karpenter.SwapLifecycle([]controller.Controller{
		construct[controller.Controller](stocklifecycle.NewController, clk, kube, cloud, recorder, state),
		registrationhealth.NewController(clk, kube, cloud, state),
		evictions, hydration.NewController(kube, cloud),
		termination.NewController(clk, kube, cloud, terminator.NewTerminator(clk, kube, evictions, recorder), recorder),
	}, clk, kube, cloud, recorder, option)
	err = errors.Join(err, index.Ensure(ctx, mgr.GetFieldIndexer(), append(index.ByNodeClass(), index.PodByNode(), index.VolumeAttachmentByNode())...))
	for _, c := range swapped {
		err = errors.Join(err, c.Register(karpenterctx.Ensure(ctx), mgr))
	}
	return err
}

func registerOnAPlainManager(ctx context.Context, mgr manager.Manager, cloud *testenv.Cloud, option lifecycle.Option) error {
	return errors.Join(
		lifecycle.NewController(clk, mgr.GetClient(), cloud, &testenv.Recorder{}, option).Register(ctx, mgr),
		karpenter.RegisterTermination(ctx, mgr, clk, cloud, &testenv.Recorder{}),
	)
}

func TestADeletionStepHoldsTheInstanceUnderKarpentersNodeTermination(t *testing.T) {
	for _, tc := range []struct {
		name       string
		register   func(context.Context, manager.Manager, *testenv.Cloud, lifecycle.Option) error
		deleteNode bool
	}{
		{name: "SwapLifecycle, and the claim is deleted", register: registerSwapped},
		{name: "RegisterTermination, and the node is deleted", register: registerOnAPlainManager, deleteNode: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var calls atomic.Int32
			var done atomic.Bool
			backup := lifecycle.StepFunc(func(context.Context, *v1.NodeClaim) (reconcile.Result, error) {
				if calls.Add(1); done.Load() {
					return reconcile.Result{}, nil
				}
				return reconcile.Result{RequeueAfter: time.Second}, lifecycle.Wait("BackupRunning", "")
			})
			mgr, cloud := testenv.NewManager(t, cluster.Config), &testenv.Cloud{}
			expect.NoError(t, tc.register(t.Context(), mgr, cloud, lifecycle.WithDeletionSteps(backup)))
			testenv.StartManager(t, mgr)

			claim := testenv.Claim()
			cluster.Create(t, claim)
			node := testenv.Node(testenv.AwaitReason(t, &cluster, claim, v1.ConditionTypeLaunched, v1.ConditionTypeLaunched).Status.ProviderID, v1.UnregisteredNoExecuteTaint)
			pod := testenv.Pod(node.Name)
			cluster.Create(t, node, pod)
			testenv.EditStatus(t, &cluster, pod, func(p *corev1.Pod) { p.Status.Phase = corev1.PodRunning })
			testenv.AwaitReason(t, &cluster, claim, v1.ConditionTypeInitialized, v1.ConditionTypeInitialized)

			if tc.deleteNode {
				expect.NoError(t, cluster.Client.Delete(t.Context(), node))
			} else {
				expect.NoError(t, cluster.Client.Delete(t.Context(), claim))
			}
			testenv.Await(t, "the pod is evicted", true, func() bool { return !testenv.Current(t, &cluster, pod).DeletionTimestamp.IsZero() })
			expect.Equal(t, "calls while a pod is left", calls.Load(), 0)
			cluster.ForceDelete(t, pod)

			// By the third call, node termination has tried to end the instance more than once.
			failures := testenv.Metric(t, "controller_runtime_reconcile_errors_total", "node.termination")
			testenv.Await(t, "the step is called a third time", true, func() bool { return calls.Load() >= 3 })
			waiting := testenv.AwaitReason(t, &cluster, claim, v1alpha1.ConditionDeletionWaiting, "BackupRunning")
			expect.Equal(t, "instances", len(cloud.Instances()), 1)
			expect.Equal(t, "InstanceTerminating", testenv.Condition(waiting, v1.ConditionTypeInstanceTerminating).Status, "")
			expect.Equal(t, "errors of node termination", testenv.Metric(t, "controller_runtime_reconcile_errors_total", "node.termination"), failures)

			done.Store(true)
			testenv.Eventually(t, func() error { return errors.Join(cluster.Gone(t, node), cluster.Gone(t, claim)) })
			expect.Equal(t, "instances afterwards", len(cloud.Instances()), 0)
		})
	}
}
