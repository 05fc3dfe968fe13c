package lifecycle_test

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestStartupTaintsRemoved(t *testing.T) {
	cniValued := corev1.Taint{Key: cni.Key, Value: "other", Effect: cni.Effect}
	for _, tc := range []struct {
		name    string
		claim   *v1.NodeClaim
		taints  []corev1.Taint
		blocker *corev1.Taint
	}{
		{name: "an untainted node is clear", claim: testenv.Claim(cni)},
		{name: "a startup taint blocks", claim: testenv.Claim(cni), taints: []corev1.Taint{csi, cni}, blocker: &cni},
		{name: "another value still blocks, and the node's is returned", claim: testenv.Claim(cni), taints: []corev1.Taint{cniValued}, blocker: &cniValued},
		{name: "the same key with another effect does not", claim: testenv.Claim(cni), taints: []corev1.Taint{{Key: cni.Key, Effect: corev1.TaintEffectNoExecute}}},
		{name: "the claim's order picks among several", claim: testenv.Claim(csi, cni), taints: []corev1.Taint{cni, csi}, blocker: &csi},
		{name: "a nil claim has no startup taints", taints: []corev1.Taint{cni}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			blocker, removed := lifecycle.StartupTaintsRemoved(testenv.Node("", tc.taints...), tc.claim)
			expect.Equal(t, "blocker", blocker, tc.blocker)
			expect.Equal(t, "removed", removed, tc.blocker == nil)
		})
	}
}

func TestKnownEphemeralTaintsRemoved(t *testing.T) {
	for _, tc := range []struct {
		name   string
		taint  corev1.Taint
		blocks bool
	}{
		{name: "a vendor's taint is not known", taint: cni},
		{name: "a cordon is not ephemeral", taint: corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}},
		{name: "not-ready blocks", taint: notReady, blocks: true},
		{name: "unregistered blocks", taint: unregistered, blocks: true},
		{name: "the cloud controller's blocks", taint: corev1.Taint{Key: "node.cloudprovider.kubernetes.io/uninitialized", Effect: corev1.TaintEffectNoSchedule}, blocks: true},
		{name: "any readiness taint blocks", taint: corev1.Taint{Key: "readiness.k8s.io/gpu", Effect: corev1.TaintEffectPreferNoSchedule}, blocks: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			blocker, removed := lifecycle.KnownEphemeralTaintsRemoved(testenv.Node("", csi, tc.taint))
			expect.Equal(t, "removed", removed, !tc.blocks)
			expect.Equal(t, "blocker", blocker, map[bool]*corev1.Taint{true: &tc.taint}[tc.blocks])
		})
	}
}

// resources reads pairs such as "cpu=2".
func resources(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, pair := range pairs {
		name, amount, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func TestRequestedResourcesRegistered(t *testing.T) {
	for _, tc := range []struct {
		name                             string
		requested, capacity, allocatable corev1.ResourceList
		missing                          corev1.ResourceName
	}{
		{name: "nothing is requested"},
		{name: "a request of zero needs nothing", requested: resources("a.io/gpu=0")},
		{name: "an absent resource is missing", requested: resources("a.io/gpu=1"), missing: "a.io/gpu"},
		{name: "capacity alone is not enough", requested: resources("a.io/gpu=1"), capacity: resources("a.io/gpu=1"), allocatable: resources("a.io/gpu=0"), missing: "a.io/gpu"},
		{name: "fewer than requested counts as registered", requested: resources("a.io/gpu=8"), allocatable: resources("a.io/gpu=7")},
		{name: "the first by name is reported", requested: resources("d.io/x=1", "c.io/x=1", "b.io/x=1", "a.io/x=1"), allocatable: resources("a.io/x=1"), missing: "b.io/x"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			claim := testenv.Claim()
			claim.Spec.Resources.Requests = tc.requested
			node := &corev1.Node{Status: corev1.NodeStatus{Capacity: tc.capacity, Allocatable: tc.allocatable}}
			missing, ok := lifecycle.RequestedResourcesRegistered(node, claim)
			expect.Equal(t, "missing", missing, tc.missing)
			expect.Equal(t, "registered", ok, tc.missing == "")
		})
	}
	_, ok := lifecycle.RequestedResourcesRegistered(&corev1.Node{}, nil)
	expect.Equal(t, "a nil claim is satisfied", ok, true)
}

func TestPopulateNodeClaimDetails(t *testing.T) {
	type pairs = map[string]string
	details := v1.NodeClaimStatus{ProviderID: "cloud://1", ImageID: "image", Capacity: resources("cpu=2"), Allocatable: resources("cpu=1")}
	for _, tc := range []struct {
		name                   string
		claim, retrieved, want metav1.ObjectMeta
	}{
		{name: "nil maps on both sides"},
		{
			name:      "the claim's labels win",
			claim:     metav1.ObjectMeta{Labels: pairs{"both": "claim", "claim": "1"}},
			retrieved: metav1.ObjectMeta{Labels: pairs{"both": "provider", "provider": "1"}},
			want:      metav1.ObjectMeta{Labels: pairs{"both": "claim", "claim": "1", "provider": "1"}},
		},
		{
			name:      "the provider's annotations win, and its name is ignored",
			claim:     metav1.ObjectMeta{Name: "claim", Annotations: pairs{"both": "claim", "claim": "1"}},
			retrieved: metav1.ObjectMeta{Name: "other", Annotations: pairs{"both": "provider"}},
			want:      metav1.ObjectMeta{Name: "claim", Annotations: pairs{"both": "provider", "claim": "1"}},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			claim := &v1.NodeClaim{ObjectMeta: tc.claim}
			got := lifecycle.PopulateNodeClaimDetails(claim, &v1.NodeClaim{ObjectMeta: tc.retrieved, Status: details})
			expect.Equal(t, "the claim itself is returned", got == claim, true)
			expect.Equal(t, "metadata", got.ObjectMeta, tc.want)
			expect.Equal(t, "status", got.Status, details)
		})
	}
}

func TestLaunchEvents(t *testing.T) {
	claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "uid"}}
	for _, tc := range []struct {
		name                string
		build               func(*v1.NodeClaim, error) events.Event
		cause, reason, text string
	}{
		{"no capacity", lifecycle.InsufficientCapacityErrorEvent, "sold out", "InsufficientCapacityError", "sold out"},
		{"class not ready", lifecycle.NodeClassNotReadyEvent, "no image", "NodeClassNotReady", "no image"},
		{"a long error is cut", lifecycle.NodeClassNotReadyEvent, strings.Repeat("x", 301), "NodeClassNotReady", strings.Repeat("x", 300) + "..."},
		{"but not inside a character", lifecycle.NodeClassNotReadyEvent, strings.Repeat("x", 299) + "é!", "NodeClassNotReady", strings.Repeat("x", 299) + "..."},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "event", tc.build(claim, errors.New(tc.cause)), events.Event{
				InvolvedObject: claim, Type: "Warning", Reason: tc.reason, Message: "NodeClaim a event: " + tc.text, DedupeValues: []string{"uid"},
			})
		})
	}
}
