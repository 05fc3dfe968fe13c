package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestAnInstancesLife(t *testing.T) {
	poweredOff := make(chan struct{})
	machines, service := newFleet(t, fleet.Options{Boot: func(ctx context.Context, _ fleet.Machine) { <-ctx.Done(); <-poweredOff }})
	powerOff := sync.OnceFunc(func() { close(poweredOff) })
	defer powerOff()
	r := newRig(t, service)
	claim := r.claim()

	launched := r.create(claim)
	expect.Equal(t, "labels", launched.Labels, map[string]string{
		corev1.LabelInstanceTypeStable: "small", corev1.LabelTopologyZone: "rack-1", v1.CapacityTypeLabelKey: "on-demand",
		corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux",
	})
	expect.Equal(t, "cpu", []string{launched.Status.Capacity.Cpu().String(), launched.Status.Allocatable.Cpu().String()}, []string{"2", "1900m"})
	expect.Equal(t, "image", launched.Status.ImageID, "debian-13")
	expect.Equal(t, "a second Create", r.create(claim), launched)
	expect.Equal(t, "launches", machines.Launches(), 1)

	// A claim that was restored from a backup has a new UID.
	restored := r.claim()
	restored.Name, restored.DeletionTimestamp = claim.Name, new(metav1.Now())
	restored.Status.ProviderID = launched.Status.ProviderID
	expect.NoError(t, r.Delete(t.Context(), restored))
	got, err := r.Get(t.Context(), launched.Status.ProviderID)
	expect.NoError(t, err)
	expect.Equal(t, "name and UID", []string{got.Name, string(got.UID)}, []string{claim.Name, string(claim.UID)})
	expect.Equal(t, "terminating", got.DeletionTimestamp != nil, true)
	_, err = r.Create(t.Context(), claim)
	expect.ErrorHas(t, err, "already terminating")

	powerOff()
	machines.Close()
	_, err = r.Get(t.Context(), launched.Status.ProviderID)
	expect.Equal(t, "Get says gone", cloudprovider.IsNodeClaimNotFoundError(err), true)
	expect.Equal(t, "Delete says gone", cloudprovider.IsNodeClaimNotFoundError(r.Delete(t.Context(), restored)), true)
}

func TestTheServiceIsOfferedWhatFitsCheapestFirst(t *testing.T) {
	require := func(key string, operator corev1.NodeSelectorOperator, value string) []v1.NodeSelectorRequirementWithMinValues {
		return []v1.NodeSelectorRequirementWithMinValues{{Key: key, Operator: operator, Values: []string{value}}}
	}
	for _, tc := range []struct {
		name         string
		requirements []v1.NodeSelectorRequirementWithMinValues
		cpu          string
		want         []string
	}{
		{name: "anything", cpu: "0", want: []string{"small rack-1", "small rack-2", "medium rack-1", "medium rack-2"}},
		{name: "the overhead counts", cpu: "2", want: []string{"medium rack-1", "medium rack-2"}},
		{name: "a zone", cpu: "0", requirements: require(corev1.LabelTopologyZone, "NotIn", "rack-1"), want: []string{"small rack-2", "medium rack-2"}},
		{name: "a pool's own label rules nothing out", cpu: "2", requirements: require("example.com/team", "In", "ml"), want: []string{"medium rack-1", "medium rack-2"}},
		{name: "no such architecture", cpu: "0", requirements: require(corev1.LabelArchStable, "In", "arm64")},
		{name: "no spot", cpu: "0", requirements: require(v1.CapacityTypeLabelKey, "In", "spot")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var sent remoteapi.CreateRequest
			_, service := newFleet(t, fleet.Options{})
			r := newRig(t, exceptCreate(service, capturing(&sent)))
			claim := r.claim()
			claim.Spec.Requirements = tc.requirements
			claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(tc.cpu)}
			_, err := r.Create(t.Context(), claim)

			expect.Equal(t, "candidates", lo.Map(sent.Candidates, func(p remoteapi.Placement, _ int) string { return p.InstanceType + " " + p.Zone }), tc.want)
			expect.Equal(t, "out of capacity", cloudprovider.IsInsufficientCapacityError(err), tc.want == nil)
		})
	}
}

func TestAMachineBootsWithEveryTaint(t *testing.T) {
	booted := make(chan fleet.Machine, 1)
	_, service := newFleet(t, fleet.Options{Boot: func(ctx context.Context, m fleet.Machine) { booted <- m; <-ctx.Done() }})
	r := newRig(t, service)
	claim := r.claim()
	claim.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "ml", Effect: corev1.TaintEffectNoSchedule}}
	claim.Spec.StartupTaints = []corev1.Taint{{Key: "cni", Effect: corev1.TaintEffectNoSchedule}}
	r.create(claim)
	expect.Equal(t, "taints", (<-booted).Taints, []corev1.Taint{v1.UnregisteredNoExecuteTaint, claim.Spec.Taints[0], claim.Spec.StartupTaints[0]})
}

func TestAPendingLaunch(t *testing.T) {
	machines, service := newFleet(t, fleet.Options{})
	r := newRig(t, service)
	machines.Hold(true)
	kept, cancelled := r.claim(), r.claim()
	for _, claim := range []*v1.NodeClaim{kept, cancelled} {
		_, err := r.Create(t.Context(), claim)
		typed, _ := errors.AsType[*cloudprovider.CreateError](err)
		expect.Equal(t, "reason", lo.FromPtr(typed).ConditionReason, "LaunchPending")
		expect.Contains(t, typed.ConditionMessage, "launches are on hold")
	}
	listed, err := r.List(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "listed", len(listed), 2)

	expect.NoError(t, r.Delete(t.Context(), cancelled))
	machines.Hold(false)
	expect.Equal(t, "providerID", r.create(kept).Status.ProviderID, machines.Instances()[0].ProviderID)
	expect.Equal(t, "launches", machines.Launches(), 1)
}

func TestNoCapacityHidesTheCandidatesForAWhile(t *testing.T) {
	_, service := newFleet(t, fleet.Options{Limit: 1})
	r := newRig(t, service)
	r.create(r.claim())
	available := func() []string {
		types, err := r.GetInstanceTypes(t.Context(), r.pool())
		expect.NoError(t, err)
		return lo.FilterMap(types, func(it *cloudprovider.InstanceType, _ int) (string, bool) {
			return it.Name, len(it.Offerings.Available()) > 0
		})
	}

	large := r.claim()
	large.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}
	_, err := r.Create(t.Context(), large)
	expect.Equal(t, "out of capacity", cloudprovider.IsInsufficientCapacityError(err), true)
	expect.Equal(t, "available", available(), []string{"small"})
	r.clock.Step(45 * time.Second)
	expect.Equal(t, "available after a refresh", available(), []string{"small"})
	r.clock.Step(45 * time.Second)
	expect.Equal(t, "available later", available(), []string{"medium", "small"})
}

func TestAClaimWithAMachineIsNeverGivenUp(t *testing.T) {
	for _, tc := range []struct {
		name    string
		worsen  func(*rig)
		givenUp func(error) bool
	}{
		{"everything has sold out", func(r *rig) { _, _ = r.Create(r.t.Context(), r.claim()) }, cloudprovider.IsInsufficientCapacityError},
		{"the class was deleted", func(r *rig) { cluster.ForceDelete(r.t, r.class) }, cloudprovider.IsNodeClassNotReadyError},
	} {
		t.Run(tc.name, func(t *testing.T) {
			machines, service := newFleet(t, fleet.Options{Limit: 1})
			var lost atomic.Bool
			r := newRig(t, exceptCreate(service, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if !lost.Swap(true) {
					w.WriteHeader(http.StatusGatewayTimeout)
					w = httptest.NewRecorder()
				}
				service.ServeHTTP(w, req)
			})))
			claim := r.claim()
			_, err := r.Create(t.Context(), claim)
			expect.ErrorHas(t, err, "504")

			tc.worsen(r)
			expect.Equal(t, "providerID", r.create(claim).Status.ProviderID, machines.Instances()[0].ProviderID)
			_, err = r.Create(t.Context(), r.claim())
			expect.Equal(t, "a claim without one is given up", tc.givenUp(err), true)
		})
	}
}

func TestListsFollowEveryPage(t *testing.T) {
	_, service := newFleet(t, fleet.Options{PageSize: 1})
	r := newRig(t, service)
	want := lo.Times(3, func(int) string { return r.create(r.claim()).Status.ProviderID })
	listed, err := r.List(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "all are listed", lo.ElementsMatch(lo.Map(listed, func(c *v1.NodeClaim, _ int) string { return c.Status.ProviderID }), want), true)
}

func TestInstanceTypesAreFetchedOnceForAllCallers(t *testing.T) {
	_, service := newFleet(t, fleet.Options{})
	r := newRig(t, service)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			types, err := r.GetInstanceTypes(t.Context(), r.pool())
			if err != nil || len(types) != 2 {
				t.Errorf("%d types, %v", len(types), err)
			}
			cloudprovider.InstanceTypes(types).OrderByPrice(nil)
		})
	}
	callers.Wait()
	expect.Equal(t, "requests", r.requests.Load(), 1)
}

func TestDrift(t *testing.T) {
	for _, tc := range []struct {
		name   string
		change func(*rig, *v1.NodeClaim)
		reason cloudprovider.DriftReason
	}{
		{name: "nothing changed", change: func(*rig, *v1.NodeClaim) {}},
		{name: "a parameter changed", reason: "NodeClassDrifted", change: func(r *rig, _ *v1.NodeClaim) {
			testenv.Edit(r.t, &cluster, r.class, func(c *v1alpha1.RemoteNodeClass) { c.Spec.Parameters["image"] = "debian-14" })
		}},
		{name: "the class is gone", change: func(r *rig, _ *v1.NodeClaim) { cluster.ForceDelete(r.t, r.class) }},
		{name: "the claim has no record", change: func(_ *rig, claim *v1.NodeClaim) { claim.Annotations = nil }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, service := newFleet(t, fleet.Options{})
			r := newRig(t, service)
			claim := r.claim()
			claim.Annotations = r.create(claim).Annotations
			// The first half of the SHA-256 of "5:image9:debian-13". Claims store it, so it may never change.
			expect.Equal(t, "hash", claim.Annotations["slipway.sh/parameters-hash"], "1839a0fa5d44da423eb9ab7e58001e91")
			tc.change(r, claim)
			reason, err := r.IsDrifted(t.Context(), claim)
			expect.NoError(t, err)
			expect.Equal(t, "reason", reason, tc.reason)
		})
	}
}

func TestAClassIsReadyWhileTheServiceListsTypesForIt(t *testing.T) {
	_, healthy := newFleet(t, fleet.Options{})
	for _, tc := range []struct {
		name            string
		service         http.Handler
		reason, message string
	}{
		{"it does", healthy, "Ready", ""},
		{"it lists none", answering(200, `{"items":[]}`), "NoInstanceTypes", "lists no instance types"},
		{"it refuses the token", answering(401, `{"code":"Unauthorized","message":"expired"}`), "ServiceUnavailable", "401 Unauthorized: expired"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, tc.service)
			mgr := testenv.NewManager(t, cluster.Config)
			expect.NoError(t, r.Register(t.Context(), mgr))
			testenv.StartManager(t, mgr)
			class := testenv.AwaitReason(t, &cluster, r.class, "Ready", tc.reason)
			expect.Contains(t, testenv.Condition(class, "Ready").Message, tc.message)
		})
	}
}

func TestAClassThatChangesDuringALaunchDriftsItsNode(t *testing.T) {
	machines, service := newFleet(t, fleet.Options{})
	r := newRig(t, service)
	claim := r.claim()
	machines.Hold(true)
	_, err := r.Create(t.Context(), claim)
	expect.ErrorHas(t, err, "Pending")
	testenv.Edit(t, &cluster, r.class, func(c *v1alpha1.RemoteNodeClass) { c.Spec.Parameters["image"] = "debian-14" })
	machines.Hold(false)

	claim.Annotations = r.create(claim).Annotations
	reason, err := r.IsDrifted(t.Context(), claim)
	expect.NoError(t, err)
	expect.Equal(t, "reason", reason, "NodeClassDrifted")
}

func TestAClaimsLabelIsTrueOfEveryCandidate(t *testing.T) {
	var sent remoteapi.CreateRequest
	cheaper := strings.NewReplacer(`"small"`, `"spinning"`, "nvme", "hdd", `"price":1`, `"price":0.5`).Replace(goodType)
	r := newRig(t, exceptCreate(answering(200, list(goodType, cheaper)), capturing(&sent)))
	// As the scheduler makes it: both values are allowed, and it has picked one.
	claim := r.claim()
	claim.Spec.Requirements = []v1.NodeSelectorRequirementWithMinValues{{Key: "example.com/disk", Operator: "In", Values: []string{"hdd", "nvme"}}}
	claim.Labels = map[string]string{"example.com/disk": "nvme", "example.com/team": "ml"}
	_, err := r.Create(t.Context(), claim)
	expect.ErrorHas(t, err, "503")
	expect.Equal(t, "candidates", sent.Candidates, []remoteapi.Placement{{InstanceType: "small", Zone: "rack-1", CapacityType: "spot"}})
}

// capturing keeps a create request, and fails it.
func capturing(sent *remoteapi.CreateRequest) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		_ = json.NewDecoder(req.Body).Decode(sent)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}
