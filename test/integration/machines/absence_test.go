package machines

import (
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// oftenSwept makes the controller compare instances and NodeClaims every second.
const oftenSwept = "--orphan-grace=2s"

func TestAClaimIsDeletedOnlyIfItsMachineIsConfirmedGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, oftenSwept, "--maintenance-limit=100%")
	r.pool("default")
	claims := r.established("default", 5)
	for _, claim := range claims[:2] {
		request := testenv.Maintenance(claim.Status.NodeName)
		r.ForceDelete(t, podOf(claim))
		r.create(request)
		testenv.Await(t, "the node is cordoned", true, func() bool { return testenv.Current(t, r.Env, nodeOf(claim)).Spec.Unschedulable })
	}
	r.setNotReady(claims...)

	for _, tc := range []struct {
		name     string
		faults   map[string]fault
		withheld string
	}{
		{"the list is empty", map[string]fault{listInstances: noItems()}, "5"},
		{"it lacks one", map[string]fault{listInstances: editedFor(claims[0].Name, omit)}, "0"},
		{"the service knows of no machine at all", map[string]fault{listInstances: noItems(), getInstance: notFound()}, "5"},
		{"it says that one is terminating, and get fails", map[string]fault{
			listInstances: editedFor(claims[0].Name, func(i *remoteapi.Instance) { i.State = remoteapi.StateTerminating }), getInstance: failure(),
		}, "0"},
	} {
		t.Log(tc.name)
		// No sweep may get its list from one case, and its get from the next.
		r.service.set(nil)
		r.awaitSweeps()
		r.service.set(tc.faults)
		r.awaitSweeps()
		r.awaitMetrics(`slipway_nodeclaims_deletions_withheld{reason="InstanceMissing"} ` + tc.withheld)
		expect.NoError(t, r.mismatch())
	}
	r.awaitEvent("TooManyInstancesMissing", "5 of 5")

	t.Log("a machine that has really ended takes its claim with it")
	r.service.set(nil)
	r.fleet.Kill(claims[4].Status.ProviderID)
	r.ForceDelete(t, podOf(claims[4]))
	r.awaitGone(claims[4])
	expect.NoError(t, r.mismatch())
	expect.Equal(t, "machines that have ended", r.endedMachines(), []string{claims[4].Name})
}

func TestAProviderIDIsReusedSafely(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pool("default")
	first := r.established("default", 1)[0]
	r.ForceDelete(t, podOf(first))
	// The first claim's Node lingers, as it does while another controller tidies up.
	testenv.Edit(t, r.Env, nodeOf(first), func(n *corev1.Node) { n.Finalizers = append(n.Finalizers, "example.com/hold") })
	r.fleet.Hold(true)
	pod := r.pod("default")
	second := testenv.AwaitReason(t, r.Env, r.claimOf(pod), v1.ConditionTypeLaunched, "LaunchPending")

	expect.NoError(t, r.Client.Delete(t.Context(), first))
	testenv.Await(t, "machines that have ended", 1, func() int { return len(r.endedMachines()) })
	testenv.Await(t, "instances", 1, func() int { return len(r.fleet.Instances()) })
	r.fleet.Hold(false)
	expect.Equal(t, "providerID of the second machine", r.fleet.Instances()[0].ProviderID, first.Status.ProviderID)

	waiting := testenv.AwaitReason(t, r.Env, second, v1.ConditionTypeLaunched, "ProviderIDInUse")
	expect.Contains(t, testenv.Condition(waiting, v1.ConditionTypeLaunched).Message, first.Name)
	testenv.Await(t, "finalizers of the old node", 1, func() int { return len(testenv.Current(t, r.Env, nodeOf(first)).Finalizers) })
	r.ForceDelete(t, nodeOf(first))

	running := r.awaitRunning(pod)
	expect.Equal(t, "claim and node", []string{running.Name, running.Status.NodeName}, []string{second.Name, second.Name})
	expect.Equal(t, "machines that have ended", r.endedMachines(), []string{first.Name})
	expect.NoError(t, r.mismatch())
}

func TestOnlyAnIdleOrphanOfThisClusterIsTerminated(t *testing.T) {
	t.Parallel()
	r := newRig(t, oftenSwept)
	r.pool("default")
	claims := r.established("default", 6)
	idle, nodeless, busy, held, unmarked, foreign := claims[0], claims[1], claims[2], claims[3], claims[4], claims[5]
	for _, claim := range lo.Without(claims, busy) {
		r.ForceDelete(t, podOf(claim))
	}
	testenv.Edit(t, r.Env, nodeOf(held), func(n *corev1.Node) {
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, v1.DoNotDisruptAnnotationKey, "true")
	})
	marks := edited(func(i *remoteapi.Instance) {
		i.ClusterID = lo.ValueOr(map[string]string{unmarked.Name: "", foreign.Name: "another"}, i.ClaimName, i.ClusterID)
	})
	r.service.set(map[string]fault{listInstances: marks, getInstance: marks})
	r.lose(claims...)
	r.ForceDelete(t, nodeOf(nodeless))
	r.restart()

	r.awaitEvent("OrphanedInstance", busy.Status.ProviderID, "runs pods such as default/"+podOf(busy).Name)
	r.awaitEvent("OrphanedInstance", unmarked.Status.ProviderID, "not known to be this cluster's")
	r.awaitEvent("OrphanTerminated", idle.Status.ProviderID)
	r.awaitGone(nodeOf(idle))
	testenv.Await(t, "instances", 4, func() int { return len(r.fleet.Instances()) })
	r.awaitSweeps()
	r.awaitMetrics(`slipway_instances_orphaned{state="InUse"} 2`, `slipway_instances_orphaned{state="Unmarked"} 1`,
		`slipway_instances_orphaned{state="OtherCluster"} 1`, `slipway_instances_orphaned{state="Idle"} 0`)
	expect.Equal(t, "the idle ones have ended", lo.ElementsMatch(r.endedMachines(), []string{idle.Name, nodeless.Name}), true)

	t.Log("one that becomes idle follows")
	r.ForceDelete(t, podOf(busy))
	testenv.Await(t, "it has ended", true, func() bool { return lo.Contains(r.endedMachines(), busy.Name) })
}
