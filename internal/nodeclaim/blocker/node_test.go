package blocker_test

import (
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

const (
	gpu  = "nvidia.com/gpu"
	fpga = "example.com/fpga"
)

var (
	cni = noSchedule("node.cilium.io/agent-not-ready")
	csi = noSchedule("ebs.csi.aws.com/agent-not-ready")
)

type (
	taints  = []corev1.Taint
	amounts map[corev1.ResourceName]string
)

func (a amounts) list() corev1.ResourceList {
	return lo.MapValues(a, func(amount string, _ corev1.ResourceName) resource.Quantity { return resource.MustParse(amount) })
}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

func noExecute(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}
}

// readyNode has 8 GPUs of capacity, however few are allocatable.
func readyNode(present taints, allocatable amounts) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu-7"},
		Spec:       corev1.NodeSpec{Taints: present},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Capacity:   amounts{gpu: "8"}.list(), Allocatable: allocatable.list(),
		},
	}
}

func claimWith(startup taints, requests amounts) *v1.NodeClaim {
	return &v1.NodeClaim{Spec: v1.NodeClaimSpec{StartupTaints: startup, Resources: v1.ResourceRequirements{Requests: requests.list()}}}
}

func messages(found []blocker.Blocker) []string {
	return lo.Map(found, func(b blocker.Blocker, _ int) string { return b.Message })
}

func TestANodeIsBlockedUntilItIsReady(t *testing.T) {
	notReady := func(message string) []blocker.Blocker {
		return []blocker.Blocker{{Reason: "NodeNotReady", Message: message}}
	}
	for _, tc := range []struct {
		name      string
		condition corev1.NodeCondition
		want      []blocker.Blocker
	}{
		{"a Ready node is clear", corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}, nil},
		{"False blocks, with the kubelet's reason", corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"},
			notReady("the kubelet does not report Ready (KubeletNotReady)")},
		{"Unknown blocks", corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}, notReady("the kubelet does not report Ready")},
		{"a node with no Ready condition is blocked", corev1.NodeCondition{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionTrue},
			notReady("the kubelet does not report Ready")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := readyNode(nil, nil)
			node.Status.Conditions = []corev1.NodeCondition{tc.condition}
			expect.Equal(t, "blockers", blocker.OnNode(node, claimWith(nil, nil), false), tc.want)
		})
	}
}

func TestStartupAndEphemeralTaintsBlock(t *testing.T) {
	valued := corev1.Taint{Key: cni.Key, Value: "true", Effect: cni.Effect}
	notReady, unreachable := noSchedule(corev1.TaintNodeNotReady), noSchedule(corev1.TaintNodeUnreachable)
	uninitialized, unregistered := noSchedule("node.cloudprovider.kubernetes.io/uninitialized"), noExecute("karpenter.sh/unregistered")
	readiness := noSchedule("readiness.k8s.io/network")
	for _, tc := range []struct {
		name                                  string
		declared, present, startup, ephemeral taints
	}{
		{name: "an untainted node is clear"},
		{name: "a startup taint blocks", declared: taints{cni}, present: taints{cni}, startup: taints{cni}},
		{name: "a startup taint that was removed does not", declared: taints{cni, csi}, present: taints{csi}, startup: taints{csi}},
		{name: "another value blocks too, and the Node's is reported", declared: taints{cni}, present: taints{valued}, startup: taints{valued}},
		{name: "the same key with another effect does not block", declared: taints{cni}, present: taints{noExecute(cni.Key)}},
		{name: "a taint that the claim does not declare does not block", present: taints{cni}},
		{name: "a cordon does not block", present: taints{noSchedule(corev1.TaintNodeUnschedulable)}},
		{name: "startup taints come in the claim's order", declared: taints{cni, csi}, present: taints{csi, cni}, startup: taints{cni, csi}},
		{name: "not-ready and unreachable block", present: taints{notReady, unreachable}, ephemeral: taints{notReady, unreachable}},
		{name: "uninitialized and unregistered block", present: taints{uninitialized, unregistered}, ephemeral: taints{uninitialized, unregistered}},
		{name: "a key under readiness.k8s.io blocks", present: taints{readiness}, ephemeral: taints{readiness}},
		{name: "a taint of both kinds is listed once", declared: taints{readiness}, present: taints{readiness}, startup: taints{readiness}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			byReason := map[string]taints{}
			for _, b := range blocker.OnNode(readyNode(tc.present, nil), claimWith(tc.declared, nil), false) {
				expect.Contains(t, b.Message, b.Taint.ToString())
				byReason[b.Reason] = append(byReason[b.Reason], *b.Taint)
			}
			expect.Equal(t, "startup taints", byReason["StartupTaintsExist"], tc.startup)
			expect.Equal(t, "ephemeral taints", byReason["KnownEphemeralTaintsExist"], tc.ephemeral)
		})
	}
}

func TestRequestedResourcesBlockUntilTheyAreAllocatable(t *testing.T) {
	missing := func(name string) blocker.Blocker {
		return blocker.Blocker{Reason: "ResourceNotRegistered", Name: name, Message: "resource " + name + " is requested, but none is allocatable"}
	}
	for _, tc := range []struct {
		name                   string
		requested, allocatable amounts
		strict                 bool
		want                   []blocker.Blocker
	}{
		{name: "a resource with capacity but nothing allocatable blocks", requested: amounts{gpu: "8"}, want: []blocker.Blocker{missing(gpu)}},
		{name: "an allocatable amount of zero blocks", requested: amounts{gpu: "8"}, allocatable: amounts{gpu: "0"}, want: []blocker.Blocker{missing(gpu)}},
		{name: "a request for zero does not block", requested: amounts{gpu: "0"}},
		{name: "one device of eight is enough by default", requested: amounts{gpu: "8"}, allocatable: amounts{gpu: "1"}},
		{name: "missing resources are sorted by name", requested: amounts{gpu: "1", "cpu": "1", fpga: "1"},
			want: []blocker.Blocker{missing("cpu"), missing(fpga), missing(gpu)}},
		{name: "strict resources block on seven of eight", strict: true, requested: amounts{gpu: "8"}, allocatable: amounts{gpu: "7"},
			want: []blocker.Blocker{{Reason: "ResourceNotRegistered", Name: gpu, Message: "resource nvidia.com/gpu has 7 of 8 allocatable"}}},
		{name: "strict resources pass eight of eight", strict: true, requested: amounts{gpu: "8"}, allocatable: amounts{gpu: "8"}},
		{name: "strict resources pass a surplus", strict: true, requested: amounts{gpu: "4"}, allocatable: amounts{gpu: "8"}},
		{name: "strict resources list a missing device once", strict: true, requested: amounts{gpu: "8"}, want: []blocker.Blocker{missing(gpu)}},
		{name: "strict resources do not count CPU or memory", strict: true,
			requested: amounts{"cpu": "4", "memory": "8Gi"}, allocatable: amounts{"cpu": "3900m", "memory": "7Gi"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "blockers", blocker.OnNode(readyNode(nil, tc.allocatable), claimWith(nil, tc.requested), tc.strict), tc.want)
		})
	}
}

// The first blocker gives the Initialized condition its reason.
func TestBlockersComeInTheDocumentedOrder(t *testing.T) {
	for _, tc := range []struct {
		name  string
		claim *v1.NodeClaim
		want  []string
	}{
		{"readiness comes first, then startup taints, ephemeral taints and resources", claimWith(taints{cni}, amounts{gpu: "8"}),
			[]string{"NodeNotReady", "StartupTaintsExist", "KnownEphemeralTaintsExist", "ResourceNotRegistered"}},
		{"a node with no claim has only what the Node shows", nil, []string{"NodeNotReady", "KnownEphemeralTaintsExist"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := readyNode(taints{noSchedule(corev1.TaintNodeNotReady), cni}, nil)
			node.Status.Conditions = nil
			expect.Equal(t, "reasons", lo.Map(blocker.OnNode(node, tc.claim, false), func(b blocker.Blocker, _ int) string { return b.Reason }), tc.want)
		})
	}
}

func TestNoSingleNodeGivesTheCause(t *testing.T) {
	for _, tc := range []struct {
		name, providerID string
		nodes            []string
		want             string
	}{
		{name: "a claim with no providerID is not launched", want: "before the instance is launched"},
		{name: "with no Node it names the providerID", providerID: "metal://7", want: "no node has providerID metal://7"},
		{name: "with several it names them in order", providerID: "metal://7", nodes: []string{"b", "a"}, want: "nodes a, b share providerID metal://7"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			nodes := lo.Map(tc.nodes, func(name string, _ int) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} })
			expect.Contains(t, blocker.NoSingleNode(&v1.NodeClaim{Status: v1.NodeClaimStatus{ProviderID: tc.providerID}}, nodes), tc.want)
		})
	}
}
