package clusterapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// inService returns a stored NodeClaim that is initialized, and has a Machine.
func (r *rig) inService() *v1.NodeClaim {
	claim := r.claim()
	claim.Finalizers = []string{v1.TerminationFinalizer}
	cluster.Create(r.t, claim)
	instance := r.launch(claim)
	testenv.EditStatus(r.t, &cluster, claim, func(c *v1.NodeClaim) {
		c.Status.ProviderID = instance.Status.ProviderID
		c.StatusConditions().SetTrue(v1.ConditionTypeLaunched)
		c.StatusConditions().SetTrue(v1.ConditionTypeInitialized)
	})
	testenv.Edit(r.t, &cluster, claim, func(c *v1.NodeClaim) { c.Labels, c.Annotations = instance.Labels, instance.Annotations })
	return testenv.Current(r.t, &cluster, claim)
}

// awaitSeen waits until the NodeClaim records the Cluster as it is now, and returns it.
func (r *rig) awaitSeen(claim *v1.NodeClaim) *v1.NodeClaim {
	r.t.Helper()
	testenv.Await(r.t, "the claim's Cluster", "prod/"+string(r.there.Get(r.t, "Cluster", "prod").GetUID()), func() string {
		claim = testenv.Current(r.t, &cluster, claim)
		return claim.Annotations[v1alpha1.ClusterAPIClusterAnnotation]
	})
	return claim
}

func (r *rig) replaceCluster() {
	r.drop("Cluster", "prod")
	r.there.Add(r.t, "Cluster", "prod", `{"spec": {"paused": false}}`)
}

func (r *rig) deleted(claims ...*v1.NodeClaim) int {
	return lo.CountBy(claims, func(c *v1.NodeClaim) bool { return testenv.Current(r.t, &cluster, c).DeletionTimestamp != nil })
}

func TestAMachineIsGoneOnlyWhileItsClusterIsThereAndUnpaused(t *testing.T) {
	pause := func(r *rig) { r.patch("Cluster", "prod", `{"spec": {"paused": true}}`) }
	for _, tc := range []struct {
		name   string
		seen   bool
		change func(*rig)
		doubt  string
	}{
		{name: "it is", seen: true, change: func(*rig) {}},
		{name: "a move has paused it", seen: true, change: pause, doubt: "prod is paused"},
		{name: "a move has taken it away", seen: true, change: func(r *rig) { r.drop("Cluster", "prod") }, doubt: "prod does not exist"},
		{name: "another has its name", seen: true, change: (*rig).replaceCluster, doubt: "is not the one in which the Machine was last seen"},
		{name: "it is, and the class is gone", seen: true, change: func(r *rig) { cluster.ForceDelete(r.t, r.class) }},
		{name: "the class names it for a claim of an earlier release", change: func(*rig) {}},
		{name: "that one is paused", change: pause, doubt: "prod is paused"},
		{name: "nothing names it", change: func(r *rig) { cluster.ForceDelete(r.t, r.class) }, doubt: "only its class can tell"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := r.inService()
			if tc.seen {
				r.register()
				claim = r.awaitSeen(claim)
			}
			r.drop("Machine", claim.Name)
			tc.change(r)
			_, getErr := r.Get(t.Context(), claim.Status.ProviderID)
			for _, err := range []error{getErr, r.Delete(t.Context(), claim)} {
				expect.ErrorHas(t, err, lo.CoalesceOrEmpty(tc.doubt, "has no Machine"))
				expect.Equal(t, "gone", cloudprovider.IsNodeClaimNotFoundError(err), tc.doubt == "")
			}
		})
	}
}

func TestAMachineIsDeletedAfterAMoveAndNotDuringIt(t *testing.T) {
	r := newRig(t)
	claim, moving := r.inService(), r.inService()
	testenv.Edit(t, &cluster, claim, func(c *v1.NodeClaim) { c.Annotations[v1alpha1.ClusterAPIClusterAnnotation] = "prod/before-the-move" })
	r.there.Patch(t, "Cluster", "prod", `{"spec": {"paused": true}}`)
	_, refusal := r.Create(t.Context(), r.claim())
	expect.ErrorHas(t, refusal, "prod is paused")
	expect.ErrorHas(t, r.Delete(t.Context(), testenv.Current(t, &cluster, claim)), "is not deleted while Cluster")

	r.patch("Machine", moving.Name, `{"metadata": {"finalizers": ["example.com/hold"], "annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}}`)
	expect.NoError(t, cluster.Client.Delete(t.Context(), r.there.Object("Machine", moving.Name)))
	_, err := r.Get(t.Context(), moving.Status.ProviderID)
	expect.ErrorHas(t, err, "may have been moved")

	r.replaceCluster()
	expect.NoError(t, r.Delete(t.Context(), testenv.Current(t, &cluster, claim)))
	expect.Equal(t, "gone", cloudprovider.IsNodeClaimNotFoundError(r.Delete(t.Context(), testenv.Current(t, &cluster, claim))), true)
}

func TestOnlyACurrentVerdictOfAHealthCheckDeletesANode(t *testing.T) {
	r := newRig(t)
	recovered, exempted, unhealthy := r.inService(), r.inService(), r.inService()
	r.patch("Machine", recovered.Name, `{"status": {"conditions": [`+condition("OwnerRemediated", "Waiting")+
		`, {"type": "HealthCheckSucceeded", "status": "True", "reason": "Some", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`)
	r.patch("Machine", exempted.Name, condemned)
	r.patch("Machine", exempted.Name, `{"metadata": {"annotations": {"cluster.x-k8s.io/skip-remediation": ""}}}`)
	r.patch("Machine", unhealthy.Name, condemned)
	r.register()
	testenv.Await(t, "the unhealthy one is deleted", 1, func() int { return r.deleted(unhealthy) })
	r.replaceCluster()
	r.awaitSeen(recovered)
	expect.Equal(t, "others that are deleted", r.deleted(recovered, exempted), 0)
	expect.Equal(t, "the recovered Machine keeps the request", strings.Contains(capi.Field(r.there.Get(t, "Machine", recovered.Name), "status.conditions"), "OwnerRemediated"), false)
}

func TestAMachineUnderMaintenanceIsRemediatedOnlyAfterwards(t *testing.T) {
	r := newRig(t)
	held, unhealthy := r.inService(), r.inService()
	node := testenv.Node(held.Status.ProviderID)
	node.Annotations = map[string]string{v1alpha1.MaintenanceAnnotation: "{}"}
	cluster.Create(t, node)
	r.patch("Machine", held.Name, condemned)
	r.patch("Machine", unhealthy.Name, condemned)
	r.register()
	testenv.Await(t, "the other one is deleted", 1, func() int { return r.deleted(unhealthy) })
	testenv.Await(t, "health checks skip it", true, func() bool {
		return r.there.Get(t, "Machine", held.Name).GetAnnotations()["cluster.x-k8s.io/skip-remediation"] != ""
	})
	expect.Equal(t, "deleted while it is held", r.deleted(held), 0)

	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Annotations = nil })
	testenv.Await(t, "deleted afterwards", 1, func() int { return r.deleted(held) })
}

func TestAHealthCheckThatCondemnsManyMachinesDeletesNone(t *testing.T) {
	r := newRig(t)
	claims := lo.Times(5, func(int) *v1.NodeClaim { return r.inService() })
	for _, claim := range claims[:3] {
		r.patch("Machine", claim.Name, condemned)
	}
	r.register()
	awaitEvent(t, claims[0], "RemediationLimited", "3 of 5 Machines in service fail their health check, and the limit is 2")
	expect.Equal(t, "withheld", testenv.Metric(t, "slipway_nodeclaims_deletions_withheld", "MachineUnhealthy"), 3)
	expect.Equal(t, "deleted", r.deleted(claims...), 0)

	r.patch("Machine", claims[2].Name, `{"status": {"phase": "Running", "conditions": null}}`)
	testenv.Await(t, "deleted once one has recovered", 2, func() int { return r.deleted(claims...) })
}

func TestAClassWhoseKubeletsTheControlPlaneDoesNotSupportIsNotReady(t *testing.T) {
	for _, tc := range []struct{ name, version, controlPlane, fault string }{
		{name: "a newer patch release", version: "1.34.99"},
		{name: "three minor versions behind", version: "1.31.0"},
		{name: "a newer minor version", version: "1.35.0", fault: "version v1.35.0 is newer than the API server, which has v1.34"},
		{name: "four behind", version: "1.30.0", fault: "more than 3 minor versions older"},
		{name: "an upgrade of the control plane is under way", version: "1.34.0", controlPlane: "v1.33.5", fault: "is newer than control plane Machine"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := r.inService()
			if tc.controlPlane != "" {
				r.patch("Machine", r.start(r.claim()).Name, fmt.Sprintf(
					`{"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}, "spec": {"version": %q}}`, tc.controlPlane))
			}
			r.edit(func(spec *v1alpha1.ClusterAPINodeClassSpec) { spec.Version = tc.version })
			r.register()
			expect.Contains(t, r.awaitReady(lo.Ternary(tc.fault == "", "Ready", "VersionSkew")).Message, tc.fault)
			reason, err := r.IsDrifted(t.Context(), claim)
			expect.NoError(t, err)
			expect.Equal(t, "the node has drifted", reason != "", tc.fault == "")
		})
	}
}

func TestAnOrphanedMachineIsDeletedOnlyIfItIsThisClusters(t *testing.T) {
	r := newRig(t)
	ours, unmarked, anothers := r.launch(r.claim()), r.launch(r.claim()), r.launch(r.claim())
	earlier := r.inService()
	for name, mark := range map[string]string{unmarked.Name: "null", earlier.Name: "null", anothers.Name: `"another"`} {
		r.patch("Machine", name, `{"metadata": {"annotations": {"slipway.sh/cluster-id": `+mark+`}}}`)
	}
	mgr, recorder := testenv.NewManager(t, cluster.Config), &testenv.Recorder{}
	expect.NoError(t, r.Register(t.Context(), mgr))
	expect.NoError(t, lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), r.Provider, recorder, lifecycle.WithOrphanGrace(2*time.Second)).Register(t.Context(), mgr))
	testenv.StartManager(t, mgr)

	testenv.Eventually(t, func() error { return cluster.Gone(t, r.there.Object("Machine", ours.Name)) })
	expect.Equal(t, "reports and Machines", []int{len(recorder.Messages("OrphanedInstance")), len(r.there.List(t, "Machine"))}, []int{3, 3})

	t.Log("the Machine of an earlier release gets the mark while it has a claim")
	system := testenv.Current(t, &cluster, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}})
	testenv.Await(t, "its mark", string(system.UID), func() string {
		return r.there.Get(t, "Machine", earlier.Name).GetAnnotations()[v1alpha1.ClusterIDAnnotation]
	})
}
