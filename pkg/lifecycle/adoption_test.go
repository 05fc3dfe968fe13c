package lifecycle_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// adopt launches the claim through a Create whose reply is lost.
func (r *rig) adopt(claim *v1.NodeClaim) *v1.NodeClaim {
	r.t.Helper()
	r.cloud.AfterCreate = always(errInjected)
	r.untilTrue(r.create(claim), launched)
	return current(r.t, claim)
}

func missingDetails(claim *v1.NodeClaim) string {
	return testenv.Condition(claim, v1alpha1.ConditionDetailsMissing).Message
}

func TestAnAdoptedClaimSaysWhatItLacksUntilItsNodeSuppliesIt(t *testing.T) {
	r := newRig(t)
	r.cloud.Terse, r.cloud.Listing = true, testenv.ListsClaimLabel
	claim := r.adopt(testenv.Claim())
	expect.Contains(t, missingDetails(claim), corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, v1.CapacityTypeLabelKey, "capacity, allocatable")
	expect.Contains(t, r.recorder.Messages("InstanceAdopted")[0], claim.Status.ProviderID, "hash")

	node := testenv.Node(claim.Status.ProviderID, unregistered)
	node.Labels = map[string]string{corev1.LabelInstanceTypeStable: "small", corev1.LabelTopologyZone: "zone-a", v1.CapacityTypeLabelKey: "spot"}
	node.Status.Capacity, node.Status.Allocatable = resources("cpu=2"), resources("cpu=1")
	cluster.Create(t, node)
	r.reconcile(claim)
	claim = current(t, claim)
	expect.Equal(t, "what it still lacks", missingDetails(claim), "")
	expect.Equal(t, "type and allocatable", []string{claim.Labels[corev1.LabelInstanceTypeStable], claim.Status.Allocatable.Cpu().String()}, []string{"small", "1"})
	expect.Equal(t, "launches", r.cloud.Launches(), 1)
}

// withCatalog offers one instance type.
type withCatalog struct{ *testenv.Cloud }

func (withCatalog) GetInstanceTypes(context.Context, *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return []*cloudprovider.InstanceType{{
		Name: "small", Capacity: resources("cpu=4"), Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: resources("cpu=1")},
		Requirements: scheduling.NewRequirements(
			scheduling.NewRequirement(corev1.LabelArchStable, corev1.NodeSelectorOpIn, "arm64"),
			scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, "zone-a", "zone-b"),
		),
	}}, nil
}

func TestAnAdoptedClaimIsCompletedFromWhatIsCertain(t *testing.T) {
	r := newRig(t)
	r.cloud.Terse, r.subject = true, lifecycle.NewController(r.clock, r.kube, withCatalog{r.cloud}, r.recorder)
	claim := testenv.Claim()
	claim.Spec.Requirements = []v1.NodeSelectorRequirementWithMinValues{
		{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"small"}},
		{Key: v1.CapacityTypeLabelKey, Operator: corev1.NodeSelectorOpIn, Values: []string{"spot"}},
	}
	claim = r.adopt(claim)
	expect.Equal(t, "architecture and allocatable", []string{claim.Labels[corev1.LabelArchStable], claim.Status.Allocatable.Cpu().String()}, []string{"arm64", "3"})
	expect.Contains(t, missingDetails(claim), "lacks: label topology.kubernetes.io/zone. ")
}

func TestAnAdoptedClaimGetsItsClassesHashOnlyIfTheClassNeverChanged(t *testing.T) {
	const hash = "example.com/testnodeclass-hash"
	for _, changed := range []bool{false, true} {
		t.Run(fmt.Sprint("changed: ", changed), func(t *testing.T) {
			r, class, claim := newRig(t), &v1alpha1.RemoteNodeClass{}, testenv.Claim()
			class.Name, class.Annotations = testenv.Name("class"), map[string]string{hash: "42", "example.com/note": "other"}
			cluster.Create(t, class)
			if changed {
				testenv.Edit(t, &cluster, class, func(c *v1alpha1.RemoteNodeClass) { c.Spec.Parameters = map[string]string{"image": "new"} })
			}
			claim.Spec.NodeClassRef.Name = class.Name
			claim = r.adopt(claim)
			expect.Equal(t, "annotations", claim.Annotations, lo.Ternary(changed, nil, map[string]string{hash: "42"}))
			expect.Contains(t, missingDetails(claim), lo.Ternary(changed, "lacks: annotation "+hash, "lacks: capacity"))
		})
	}
}

func TestAClaimThatRecordsItsInstanceTurnsLaunchedWithIt(t *testing.T) {
	for _, hasNode := range []bool{true, false} {
		t.Run(fmt.Sprint("it has registered: ", hasNode), func(t *testing.T) {
			r := newRig(t)
			r.cloud.Listing = testenv.ListsTagOnly
			claim := r.launch(testenv.Claim())
			if hasNode {
				r.join(claim)
				r.reconcile(claim)
			}
			testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.StatusConditions().SetUnknown(launched) })
			r.restart()
			r.reconcile(claim)
			r.expect(claim, launched, launched)
			expect.Equal(t, "providerID", current(t, claim).Status.ProviderID, claim.Status.ProviderID)
			expect.Equal(t, "launches", r.cloud.Launches(), 1)
		})
	}
}

// oneMachine answers every Create with its first instance.
type oneMachine struct{ *testenv.Cloud }

func (p oneMachine) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	if existing := p.Instances(); len(existing) > 0 {
		return existing[0], nil
	}
	return p.Cloud.Create(ctx, claim)
}

func TestAReplyWithAnotherClaimsInstanceIsRefused(t *testing.T) {
	for _, tc := range []struct {
		name                string
		recorded, restarted bool
	}{
		{name: "the first claim is in service", recorded: true, restarted: true},
		{name: "the first claim has not stored its providerID yet"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			start := func() { r.subject = lifecycle.NewController(r.clock, r.kube, oneMachine{r.cloud}, r.recorder) }
			start()
			first := testenv.Claim()
			if tc.recorded {
				r.register(first)
			} else {
				r.beforeWrite = r.failing("patch NodeClaim/status")
				r.fail(r.create(first))
				r.beforeWrite = nil
			}
			if tc.restarted {
				start()
			}
			version := current(t, first).ResourceVersion

			second := r.create(testenv.Claim())
			_, err := r.try(second)
			expect.ErrorHas(t, err, "belongs to nodeclaim "+first.Name)
			r.expect(second, launched, "ProviderIDInUse")
			expect.Equal(t, "providerID", current(t, second).Status.ProviderID, "")
			r.clock.Step(6 * time.Minute)
			r.untilGone(second)
			expect.Equal(t, "instances", len(r.cloud.Instances()), 1)
			expect.Equal(t, "version of the first claim", current(t, first).ResourceVersion, version)
		})
	}
}

func TestACopyWithAnotherClaimsProviderIDLeavesThatClaimAlone(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		t.Run(fmt.Sprint("deleted at once: ", deleted), func(t *testing.T) {
			r, copied := newRig(t), testenv.Claim()
			owner, node := r.register(testenv.Claim())
			copied.Finalizers = []string{v1.TerminationFinalizer}
			testenv.EditStatus(t, &cluster, r.create(copied), func(c *v1.NodeClaim) { c.Status.ProviderID = owner.Status.ProviderID })
			if !deleted {
				r.untilTrue(copied, launched)
			}
			r.delete(copied)
			r.untilGone(copied)
			expect.Equal(t, "instances", r.runningInstances(), []string{owner.Status.ProviderID})
			expect.Equal(t, "version of the node", current(t, node).ResourceVersion, node.ResourceVersion)
		})
	}
}
