package lifecycle_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func editing(edit func(*v1.NodeClaim)) lifecycle.StepFunc {
	return stepOf(func(_ context.Context, claim *v1.NodeClaim) error { edit(claim); return nil })
}

func TestAStepsEditsAreSavedAndReachTheNode(t *testing.T) {
	message := "first"
	r := newRig(t, inserting(beforeRegistration, editing(func(claim *v1.NodeClaim) {
		claim.Labels["example.com/rack"] = "r7"
		claim.StatusConditions().SetTrueWithReason("RackKnown", "Found", message)
	})))
	claim, node := r.register(testenv.Claim())
	expect.Equal(t, "label on claim and node", []string{claim.Labels["example.com/rack"], node.Labels["example.com/rack"]}, []string{"r7", "r7"})
	message = "second"
	r.reconcile(claim)
	expect.Equal(t, "message", testenv.Condition(current(t, claim), "RackKnown").Message, "second")
}

func TestEditsThatWouldBreakAGuaranteeAreUndone(t *testing.T) {
	for undone, edit := range map[string]func(*v1.NodeClaim){
		"finalizer karpenter.sh/termination":     func(c *v1.NodeClaim) { c.Finalizers = nil },
		"the spec":                               func(c *v1.NodeClaim) { c.Spec.StartupTaints = []corev1.Taint{cni} },
		"the providerID":                         func(c *v1.NodeClaim) { c.Status.ProviderID = "cloud://other" },
		"condition Launched":                     func(c *v1.NodeClaim) { c.StatusConditions().SetFalse(launched, "No", "") },
		"label node.kubernetes.io/instance-type": func(c *v1.NodeClaim) { delete(c.Labels, corev1.LabelInstanceTypeStable) },
		"annotation slipway.sh/launch-intent":    func(c *v1.NodeClaim) { c.Annotations = map[string]string{"slipway.sh/launch-intent": "{}"} },
	} {
		t.Run(undone, func(t *testing.T) {
			r := newRig(t, inserting(beforeRegistration, namedStep{editing(edit), "careless"}))
			claim, _ := r.register(testenv.Claim())
			r.expect(claim, "Ready", "Ready")
			expect.Equal(t, "finalizers", claim.Finalizers, []string{v1.TerminationFinalizer})
			expect.Equal(t, "providerID", claim.Status.ProviderID, r.cloud.Instances()[0].Status.ProviderID)
			expect.Contains(t, r.recorder.Messages("EditUndone")[0], "step careless", undone)
		})
	}
}

func TestEditsThatTheAPIServerWouldRefuseDoNotLoseTheLaunch(t *testing.T) {
	for field, edit := range map[string]func(*v1.NodeClaim){
		"metadata.labels":      func(c *v1.NodeClaim) { c.Labels["rack"] = "not a value" },
		"metadata.annotations": func(c *v1.NodeClaim) { c.Annotations = map[string]string{"not a key": ""} },
		"status.conditions": func(c *v1.NodeClaim) {
			c.StatusConditions().Set(status.Condition{Type: "Rack", Status: metav1.ConditionTrue, Reason: "not a reason"})
		},
	} {
		t.Run(field, func(t *testing.T) {
			r := newRig(t, inserting(beforeRegistration, editing(edit)))
			claim := r.create(testenv.Claim())
			_, err := r.try(claim)
			expect.ErrorHas(t, err, field)
			r.expect(claim, launched, launched)
			expect.Contains(t, r.expect(claim, registered, "StepFailed"), field)
		})
	}
}

func TestAStepThatWritesTheClaimItselfLosesNothing(t *testing.T) {
	r := newRig(t, inserting(beforeRegistration, stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
		before := claim.DeepCopy()
		claim.Labels["example.com/rack"] = "r7"
		return cluster.Client.Patch(ctx, claim, client.MergeFrom(before))
	})))
	claim := r.create(testenv.Claim())
	r.bringUpWithoutTaint(claim)
	expect.Equal(t, "label", current(t, claim).Labels["example.com/rack"], "r7")
}

func TestCustomCodeThatWritesTheClaimOnEveryCallDefeatsNoDeadline(t *testing.T) {
	write := func(claim *v1.NodeClaim) error {
		before := claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, "example.com/last", testenv.Name("call"))
		return cluster.Client.Patch(t.Context(), claim, client.MergeFrom(before))
	}
	for name, option := range map[string]lifecycle.Option{
		"a step": inserting(beforeRegistration, stepOf(func(_ context.Context, c *v1.NodeClaim) error { return write(c) })),
		"a step that writes a copy": inserting(beforeRegistration, stepOf(func(_ context.Context, c *v1.NodeClaim) error {
			return errors.Join(write(c.DeepCopy()), lifecycle.Wait("Busy", ""))
		})),
		"a hook": lifecycle.WithRegistrationHooks(hook{"writer", func(c *v1.NodeClaim) (hookResult, error) { return hookResult{Requeue: true}, write(c) }}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, option)
			claim := r.create(testenv.Claim())
			r.untilTrue(claim, launched)
			r.join(claim)
			r.clock.Step(16 * time.Minute)
			r.until(claim, func() bool { return r.deleting(claim) })
			expect.Equal(t, "launches", r.cloud.Launches(), 1)
		})
	}
}

func TestAStepCanNarrowTheRequirementsThatCreateSees(t *testing.T) {
	zone := []v1.NodeSelectorRequirementWithMinValues{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"zone-a"}}}
	r := newRig(t, inserting(beforeLaunch, editing(func(c *v1.NodeClaim) { c.Spec.Requirements = zone })))
	var seen []v1.NodeSelectorRequirementWithMinValues
	r.cloud.BeforeCreate = func(claim *v1.NodeClaim) error { seen = claim.Spec.Requirements; return nil }
	r.launch(testenv.Claim())
	expect.Equal(t, "requirements", seen, zone)
}

func TestANodeThatIsThereAtTheLaunchDoesNotGetPastAStepBeforeIt(t *testing.T) {
	r := newRig(t, inserting(beforeLaunch, stepOf(func(ctx context.Context, _ *v1.NodeClaim) error {
		if node, err := lifecycle.GetNode(ctx); node == nil {
			return err
		}
		return lifecycle.Wait("RackUnknown", "")
	})))
	r.cloud.AfterCreate = func(*v1.NodeClaim) error {
		cluster.Create(t, testenv.Node(r.cloud.Instances()[0].Status.ProviderID, unregistered))
		return nil
	}
	claim := r.launch(testenv.Claim())
	r.reconcile(claim)
	r.expect(claim, registered, "RackUnknown")
}

func (r *rig) bringUpWithoutTaint(claim *v1.NodeClaim) {
	r.t.Helper()
	r.untilTrue(claim, launched)
	r.join(claim)
	r.untilTrue(claim, initialized)
	expect.Equal(r.t, "launches", r.cloud.Launches(), 1)
}

func TestAStepLiftsItsStartupTaintAndKeepsAConcurrentEdit(t *testing.T) {
	r := newRig(t, inserting(beforeInitialization, stepOf(func(ctx context.Context, _ *v1.NodeClaim) error {
		node, err := lifecycle.GetNode(ctx)
		if err != nil || node == nil || node.Labels["burn-in"] == "" {
			return err
		}
		return lifecycle.RemoveStartupTaint(ctx, cni.Key)
	})))
	claim, node := r.register(testenv.Claim(cni))
	r.expect(claim, initialized, "StartupTaintsExist")
	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Labels["burn-in"] = "passed" })
	r.beforeWrite = r.once("patch Node", func() { setTaints(t, node, cni, csi) })
	r.reconcile(claim)
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), []string{csi.Key})
	r.expect(claim, initialized, initialized)
}

func TestANodeThatJoinsDuringAReconcileDoesNotGetPastAStep(t *testing.T) {
	r := newRig(t, inserting(beforeRegistration, stepOf(func(ctx context.Context, claim *v1.NodeClaim) error {
		if _, err := lifecycle.GetNode(ctx); err != nil {
			return err
		}
		cluster.Create(t, testenv.Node(claim.Status.ProviderID, unregistered))
		return nil
	})))
	r.expect(r.launch(testenv.Claim()), registered, "NodeNotFound")
}

func TestRemoveStartupTaintRemovesNoOtherTaint(t *testing.T) {
	for _, key := range []string{csi.Key, unregistered.Key} {
		r := newRig(t, inserting(beforeRegistration, stepOf(func(ctx context.Context, _ *v1.NodeClaim) error { return lifecycle.RemoveStartupTaint(ctx, key) })))
		claim := r.launch(testenv.Claim(unregistered))
		node := r.join(claim, csi)
		_, err := r.try(claim)
		expect.ErrorHas(t, err, "taint "+key+" is not a startup taint")
		expect.Equal(t, "taints", len(current(t, node).Spec.Taints), 2)
	}
	expect.ErrorHas(t, lifecycle.RemoveStartupTaint(t.Context(), cni.Key), "needs the context of a step")
}
