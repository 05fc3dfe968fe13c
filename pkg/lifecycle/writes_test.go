package lifecycle_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// claimWrites is what one claim costs when its stages come one at a time.
var claimWrites = []string{
	"patch NodeClaim", "patch NodeClaim", "patch NodeClaim/status",
	"patch Node", "patch NodeClaim/status", "patch NodePool/status",
	"patch Node", "patch NodeClaim/status",
}

// bringUp plays the kubelet and the CNI, and reconciles through any error until
// each stage is done. It checks that no step was repeated on the way.
func (r *rig) bringUp(claim *v1.NodeClaim) {
	r.t.Helper()
	r.untilTrue(claim, launched)
	node := r.join(claim)
	// The CNI is as quick as can be, and looks only once.
	r.until(claim, func() bool { return slices.Contains(current(r.t, node).Spec.Taints, cni) })
	setTaints(r.t, node)
	r.untilTrue(claim, initialized)

	expect.Equal(r.t, "launches", r.cloud.Launches(), 1)
	expect.Equal(r.t, "taints", testenv.TaintKeys(current(r.t, node)), nil)
}

func TestAClaimCostsSevenWritesAndThePoolOne(t *testing.T) {
	r := newRig(t)
	r.bringUp(r.create(testenv.Claim(cni)))
	expect.Equal(t, "writes", r.writes, claimWrites)

	r.writes = nil
	r.register(testenv.Claim())
	expect.Equal(t, "writes of a node that joins ready, in a healthy pool", r.writes, []string{
		"patch NodeClaim", "patch NodeClaim", "patch NodeClaim/status", "patch Node", "patch NodeClaim/status",
	})
}

// nth is a write hook that acts on the nth of claimWrites alone, counting from zero.
// The test fails if that write is never made, or is of another kind.
func (r *rig) nth(n int, act func() error) func(string) error {
	fired, seen := r.mustFire(fmt.Sprint("write ", n)), 0
	return func(write string) error {
		if seen++; seen != n+1 {
			return nil
		}
		expect.Equal(r.t, "the write that meets the fault", write, claimWrites[n])
		*fired = true
		return act()
	}
}

func TestAnotherWritersEditsSurviveEveryWrite(t *testing.T) {
	for n, write := range claimWrites {
		t.Run(fmt.Sprint("before write ", n, ", ", write), func(t *testing.T) {
			r := newRig(t)
			claim := r.create(testenv.Claim(cni))
			r.beforeWrite = r.nth(n, func() error {
				testenv.Edit(t, &cluster, claim, func(c *v1.NodeClaim) { c.Finalizers = append(c.Finalizers, "example.com/other") })
				testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.StatusConditions().SetTrue(v1.ConditionTypeDrifted) })
				return nil
			})
			r.bringUp(claim)

			r.expect(claim, v1.ConditionTypeDrifted, v1.ConditionTypeDrifted)
			expect.Equal(t, "finalizers", slices.Sorted(slices.Values(current(t, claim).Finalizers)), []string{"example.com/other", v1.TerminationFinalizer})
			expect.Equal(t, "nodes created", r.metric("karpenter_nodes_created_total"), 1)
		})
	}
}

func TestAFailedWriteOrALostReplyRepeatsNoStep(t *testing.T) {
	for n, write := range claimWrites {
		for _, fault := range []string{"fails", "loses its reply"} {
			t.Run(fmt.Sprint("write ", n, ", ", write, ", ", fault), func(t *testing.T) {
				r := newRig(t)
				hook := map[string]*func(string) error{"fails": &r.beforeWrite, "loses its reply": &r.afterWrite}[fault]
				*hook = r.nth(n, func() error { return errInjected })
				r.bringUp(r.create(testenv.Claim(cni)))
			})
		}
	}
}

func TestARestartAfterTheNodeWasWrittenPutsNoTaintBack(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim(cni))
	node := r.join(claim)
	r.beforeWrite = r.failing("patch NodeClaim/status")
	r.fail(claim)
	setTaints(t, node)

	r.beforeWrite = nil
	r.restart()
	r.reconcile(claim)
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), nil)
	r.expect(claim, initialized, initialized)
}

func TestANodeIsNotOpenedBeforeItsClaimRecordsTheInstance(t *testing.T) {
	r := newRig(t)
	var node *corev1.Node
	r.cloud.AfterCreate = func(*v1.NodeClaim) error {
		node = testenv.Node(r.cloud.Instances()[0].Status.ProviderID, unregistered)
		cluster.Create(t, node)
		return nil
	}
	r.beforeWrite = r.failing("patch NodeClaim/status")
	r.fail(r.create(testenv.Claim()))
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), []string{unregistered.Key})
}

func TestACopyOlderThanOurLastWriteIsNotActedOn(t *testing.T) {
	for _, tc := range []struct {
		name   string
		create error
	}{
		{"after a launch", nil},
		{"after giving up", cloudprovider.NewInsufficientCapacityError(errInjected)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			var stale []*v1.NodeClaim
			r.cloud.BeforeCreate = func(claim *v1.NodeClaim) error {
				stale = append(stale, current(t, claim))
				return tc.create
			}
			r.launch(testenv.Claim())

			r.clock.Step(time.Hour)
			r.beforeWrite = func(write string) error { return fmt.Errorf("tried to %s", write) }
			result, err := r.subject.Reconcile(t.Context(), stale[0])
			expect.NoError(t, err)
			expect.Equal(t, "calls of Create", len(stale), 1)
			expect.Equal(t, "it looks again", result.RequeueAfter > 0, true)
		})
	}
}

func TestAStaleClaimCannotTimeOutOneThatHasRegistered(t *testing.T) {
	r := newRig(t)
	stale := r.launch(testenv.Claim())
	r.join(stale)
	r.reconcile(stale)

	r.restart()
	r.staleNodes = []corev1.Node{}
	r.clock.Step(time.Hour)
	_, err := r.subject.Reconcile(t.Context(), stale)
	expect.NoError(t, err)
	expect.Equal(t, "deleting", r.deleting(stale), false)
}

func TestAStaleNodeInitializesNothing(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("after a restart: ", restart), func(t *testing.T) {
			r := newRig(t)
			claim := r.launch(testenv.Claim(cni))
			bare := testenv.Node(claim.Status.ProviderID)
			cluster.Create(t, bare)
			r.reconcile(claim)

			r.staleNodes = []corev1.Node{*bare}
			if restart {
				r.restart()
			} else {
				r.beforeWrite = func(write string) error { return fmt.Errorf("tried to %s", write) }
			}
			r.reconcile(claim)
			r.expect(claim, initialized, "StartupTaintsExist")
			expect.Equal(t, "label", current(t, bare).Labels[v1.NodeInitializedLabelKey], "")
		})
	}
}

func TestRegistrationKeepsAConcurrentEditOfTheTaints(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim())
	node := r.join(claim, notReady)
	r.beforeWrite = r.once("patch Node", func() { setTaints(t, node, unregistered, csi) })
	r.reconcile(claim)
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), []string{csi.Key})
	r.expect(claim, registered, registered)
}

func TestEachStepRunsAloneAndDoesOnlyItsPart(t *testing.T) {
	r := newRig(t)
	type step = reconcile.ObjectReconciler[*v1.NodeClaim]
	var (
		launch         step = lifecycle.NewLaunch(r.clock, r.kube, r.cloud, r.recorder)
		registration   step = lifecycle.NewRegistration(r.clock, r.kube, r.cloud, r.recorder)
		initialization step = lifecycle.NewInitialization(r.clock, r.kube, r.cloud, r.recorder)
		liveness       step = lifecycle.NewLiveness(r.clock, r.kube, r.cloud, r.recorder)
		finalization   step = lifecycle.NewFinalization(r.clock, r.kube, r.cloud, r.recorder)
	)
	run := func(claim *v1.NodeClaim, steps ...step) {
		for _, s := range steps {
			copied := current(t, claim)
			_, err := s.Reconcile(t.Context(), copied)
			expect.NoError(t, err)
			if cluster.Gone(t, claim) != nil && !r.deleting(claim) {
				expect.Equal(t, "the argument is the saved claim", copied.ResourceVersion, current(t, claim).ResourceVersion)
			}
		}
	}
	claim, late := r.create(testenv.Claim()), r.create(testenv.Claim())

	run(claim, registration, initialization, liveness, finalization)
	expect.Equal(t, "launches", r.cloud.Launches(), 0)
	run(claim, launch)
	r.join(claim)
	run(claim, launch, initialization)
	r.expect(claim, registered, "NodeNotFound")
	run(claim, registration)
	r.expect(claim, registered, registered)
	r.expect(claim, initialized, "AwaitingReconciliation")
	run(claim, initialization)
	r.expect(claim, initialized, initialized)

	run(late, launch)
	r.clock.Step(time.Hour)
	run(late, launch, registration, initialization, finalization)
	expect.Equal(t, "deleted without Liveness", r.deleting(late), false)
	run(late, liveness, launch, registration, initialization, liveness)
	expect.Equal(t, "instances without Finalization", len(r.cloud.Instances()), 2)
	run(late, finalization, finalization)
	expect.NoError(t, cluster.Gone(t, late))
}
