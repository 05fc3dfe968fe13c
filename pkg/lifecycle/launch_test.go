package lifecycle_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestLaunchRecordsTheInstance(t *testing.T) {
	r := newRig(t)
	r.cloud.BeforeCreate = func(claim *v1.NodeClaim) error {
		expect.Equal(t, "finalizers stored before Create", current(t, claim).Finalizers, []string{v1.TerminationFinalizer})
		return nil
	}
	claim := r.launch(testenv.Claim())

	r.expect(claim, launched, launched)
	expect.Contains(t, r.expect(claim, registered, "NodeNotFound"), claim.Status.ProviderID)
	expect.Equal(t, "providerID", claim.Status.ProviderID, r.cloud.Instances()[0].Status.ProviderID)
	expect.Equal(t, "zone", claim.Labels[corev1.LabelTopologyZone], "zone-a")
}

func TestLaunchErrorsGoOnTheClaim(t *testing.T) {
	for _, tc := range []struct {
		name            string
		cause           error
		reason, message string
	}{
		{"a plain error", errInjected, "LaunchFailed", errInjected.Error()},
		{"a CreateError brings its own words", cloudprovider.NewCreateError(errInjected, "Throttled", "slow down"), "Throttled", "slow down"},
		{"a reason that the CRD would refuse is replaced", cloudprovider.NewCreateError(errInjected, "not a reason!", "why"), "LaunchFailed", "why"},
		{"a message that the CRD would refuse is cut", cloudprovider.NewCreateError(errInjected, "Long", strings.Repeat("x", 40000)), "Long", strings.Repeat("x", 32000) + "..."},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			r.cloud.BeforeCreate = always(tc.cause)
			claim := r.create(testenv.Claim())
			r.fail(claim)
			expect.Equal(t, "message", r.expect(claim, launched, tc.reason), tc.message)
			expect.Equal(t, "deleting", r.deleting(claim), false)
		})
	}
}

func TestLaunchGivesUpWhatCannotSucceed(t *testing.T) {
	for _, tc := range []struct {
		name          string
		cause         error
		event, metric string
	}{
		{"no capacity", cloudprovider.NewInsufficientCapacityError(errInjected), "InsufficientCapacityError", "insufficient_capacity"},
		{"the class is not ready", cloudprovider.NewNodeClassNotReadyError(errInjected), "NodeClassNotReady", "nodeclass_not_ready"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			r.cloud.BeforeCreate = always(tc.cause)
			r.cloud.BeforeList = func() error { return errInjected }
			claim := r.launch(testenv.Claim())

			expect.Equal(t, "deleting", r.deleting(claim), true)
			expect.Equal(t, "events", len(r.recorder.Messages(tc.event)), 1)
			expect.Equal(t, "disruptions", r.metric("karpenter_nodeclaims_disrupted_total", tc.metric), 1)
			// A clear refusal leaves nothing to look for, so a failing List does not matter.
			r.reconcile(claim)
			expect.NoError(t, cluster.Gone(t, claim))
		})
	}
}

func TestLaunchWaitsForItsFinalizer(t *testing.T) {
	r := newRig(t)
	r.beforeWrite = r.failing("patch NodeClaim")
	r.fail(r.create(testenv.Claim()))
	expect.Equal(t, "launches", r.cloud.Launches(), 0)
}

func TestClaimsOfAnotherProviderAreIgnored(t *testing.T) {
	r := newRig(t)
	claim := testenv.Claim()
	claim.Spec.NodeClassRef.Kind = "OtherNodeClass"
	r.launch(claim)
	expect.Equal(t, "writes", r.writes, nil)
	expect.Equal(t, "launches", r.cloud.Launches(), 0)
}
