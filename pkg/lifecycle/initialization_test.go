package lifecycle_test

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestInitializationGivesTheFirstReasonAndEveryBlocker(t *testing.T) {
	const (
		kubelet    = "the kubelet does not report Ready (KubeletNotReady)"
		cniLeft    = "startup taint example.com/cni:NoSchedule has not been removed"
		csiLeft    = "startup taint example.com/csi=ebs:NoExecute has not been removed"
		ephemeral  = "ephemeral taint node.kubernetes.io/not-ready:NoSchedule has not been removed"
		gpuMissing = "resource a.io/gpu is requested, but none is allocatable"
		nicMissing = "resource b.io/nic is requested, but none is allocatable"
	)
	agentTaint := corev1.Taint{Key: "readiness.k8s.io/agent", Effect: corev1.TaintEffectNoSchedule}
	both := resources("a.io/gpu=1", "b.io/nic=1")
	for _, tc := range []struct {
		name        string
		notReady    bool
		taints      []corev1.Taint
		allocatable corev1.ResourceList
		reason      string
		blockers    []string
	}{
		{name: "everything blocks", notReady: true, taints: []corev1.Taint{notReady, csi, cni}, reason: "NodeNotReady", blockers: []string{kubelet, cniLeft, csiLeft, ephemeral, gpuMissing, nicMissing}},
		{name: "startup taints come before ephemeral ones", taints: []corev1.Taint{notReady, csi}, allocatable: both, reason: "StartupTaintsExist", blockers: []string{csiLeft, ephemeral}},
		{name: "ephemeral taints come before resources", taints: []corev1.Taint{notReady}, allocatable: resources("a.io/gpu=1"), reason: "KnownEphemeralTaintsExist", blockers: []string{ephemeral, nicMissing}},
		{name: "resources alone", reason: "ResourceNotRegistered", blockers: []string{gpuMissing, nicMissing}},
		{name: "a taint of both kinds is listed once", taints: []corev1.Taint{agentTaint}, allocatable: both, reason: "StartupTaintsExist", blockers: []string{"startup taint readiness.k8s.io/agent:NoSchedule has not been removed"}},
		{name: "nothing blocks", taints: []corev1.Taint{{Key: "example.com/dedicated", Effect: corev1.TaintEffectNoSchedule}}, allocatable: both, reason: initialized},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := testenv.Claim(cni, csi, agentTaint)
			claim.Spec.Resources.Requests = both
			claim, node := r.register(claim)
			setTaints(t, node, tc.taints...)
			testenv.EditStatus(t, &cluster, node, func(n *corev1.Node) {
				n.Status.Allocatable = tc.allocatable
				if tc.notReady {
					n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"}}
				}
			})
			r.reconcile(claim)

			message := r.expect(claim, initialized, tc.reason)
			expect.Equal(t, "blockers", strings.TrimPrefix(message, "node "+node.Name+": "), strings.Join(tc.blockers, "; "))
			expect.Equal(t, "the node is labelled", current(t, node).Labels[v1.NodeInitializedLabelKey] == "true", tc.blockers == nil)

			r.writes = nil
			r.reconcile(claim)
			expect.Equal(t, "writes while nothing changes", r.writes, nil)
		})
	}
}

func TestInitializationReportsANodeThatWentAway(t *testing.T) {
	r := newRig(t)
	claim, node := r.register(testenv.Claim(cni))
	cluster.ForceDelete(t, node)
	r.reconcile(claim)
	expect.Contains(t, r.expect(claim, initialized, "NodeNotFound"), claim.Status.ProviderID)
}

func TestAnImportersChecks(t *testing.T) {
	for _, tc := range []struct {
		name            string
		startup         []corev1.Taint
		found           []lifecycle.Blocker
		err             error
		reason, message string
	}{
		{name: "one that passes does not block", reason: initialized},
		{name: "one that blocks gives its reason", found: []lifecycle.Blocker{{Reason: "BurnIn", Message: "a"}, {Reason: "Other", Message: "b"}}, reason: "BurnIn", message: "a; b"},
		{name: "a built-in reason comes first", startup: []corev1.Taint{cni}, found: []lifecycle.Blocker{{Reason: "BurnIn", Message: "a"}}, reason: "StartupTaintsExist", message: "has not been removed; a"},
		{name: "a malformed reason is replaced", found: []lifecycle.Blocker{{Reason: "burn in"}}, reason: "InitializationCheckPending", message: "burn in"},
		{name: "an error blocks", err: errInjected, reason: "InitializationCheckFailed", message: errInjected.Error()},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, lifecycle.WithInitializationChecks(func(_ context.Context, node *corev1.Node, _ *v1.NodeClaim) ([]lifecycle.Blocker, error) {
				node.Labels["example.com/scribble"] = "x"
				return tc.found, tc.err
			}))
			claim := r.launch(testenv.Claim(tc.startup...))
			node := r.join(claim)
			result, err := r.try(claim)

			expect.Equal(t, "failed", err != nil, tc.err != nil)
			expect.Contains(t, r.expect(claim, initialized, tc.reason), tc.message)
			expect.Equal(t, "asked again in five seconds", result.RequeueAfter == 5*time.Second, tc.found != nil)
			expect.Equal(t, "the check's edit of the node", current(t, node).Labels["example.com/scribble"], "")
		})
	}
}

func resourceSlice(nodeName, driver string, generation, count int64) *resourcev1.ResourceSlice {
	return &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: testenv.Name("slice")},
		Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, NodeName: &nodeName,
			Pool: resourcev1.ResourcePool{Name: "pool", Generation: generation, ResourceSliceCount: count},
		},
	}
}

func TestInitializationWaitsForDRADrivers(t *testing.T) {
	type slice struct {
		driver            string
		generation, count int64
		elsewhere         bool
	}
	nic := slice{driver: "nic.io", generation: 1, count: 1}
	for _, tc := range []struct {
		name    string
		draOff  bool
		slices  []slice
		missing []string
	}{
		{name: "with DRA off nothing is awaited", draOff: true},
		{name: "each silent driver is named", missing: []string{"gpu.io", "nic.io"}},
		{name: "complete pools pass", slices: []slice{nic, {"gpu.io", 1, 2, false}, {"gpu.io", 1, 2, false}}},
		{name: "half a pool does not", slices: []slice{nic, {"gpu.io", 1, 2, false}}, missing: []string{"gpu.io"}},
		{name: "an old generation does not fill a new one", slices: []slice{nic, {"gpu.io", 1, 1, false}, {"gpu.io", 2, 2, false}}, missing: []string{"gpu.io"}},
		{name: "another node's pool does not count", slices: []slice{nic, {"gpu.io", 1, 1, true}}, missing: []string{"gpu.io"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := testenv.Claim()
			claim.Annotations = map[string]string{v1.DRADriversAnnotationKey: " gpu.io, nic.io,"}
			node := r.join(r.launch(claim))
			for _, s := range tc.slices {
				cluster.Create(t, resourceSlice(map[bool]string{false: node.Name, true: "other"}[s.elsewhere], s.driver, s.generation, s.count))
			}
			_, err := r.subject.Reconcile(options.ToContext(t.Context(), &options.Options{IgnoreDRARequests: tc.draOff}), current(t, claim))
			expect.NoError(t, err)

			message := r.expect(claim, initialized, map[bool]string{true: initialized, false: "DRADriverPoolsNotPublished"}[tc.missing == nil])
			expect.Contains(t, message, tc.missing...)
			expect.Equal(t, "drivers named", strings.Count(message, "DRA driver"), len(tc.missing))
		})
	}
}
