package explain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestANodeIsInOneStage(t *testing.T) {
	for _, tc := range []struct {
		name  string
		facts *Facts
		want  Stage
	}{
		{"a new claim is launching", given(launching), Launching},
		{"a launched claim is registering", given(registering), Registering},
		{"a registered claim is initializing", given(initializing), Initializing},
		{"an initialized claim is ready", given(inService), Ready},
		{"a Ready Node with no claim is ready", given(plainNode), Ready},
		{"a node that stops being Ready is unavailable", given(inService, kubeletSilent), Unavailable},
		{"so is a claim that has lost its Node", given(inService, nodeGone), Unavailable},
		{"a cordon makes it cordoned", given(inService, cordoned), Cordoned},
		{"so does Karpenter's taint for removal", given(inService, tainted(noSchedule(v1.DisruptedTaintKey))), Cordoned},
		{"unavailable comes before cordoned", given(inService, cordoned, kubeletSilent), Unavailable},
		{"a running request makes it maintenance, even while it is down", given(inService, cordoned, kubeletSilent, requested(evicting())), Maintenance},
		{"maintenance comes before initializing", given(initializing, cordoned, requested(drained)), Maintenance},
		{"a pending request does not change the stage", given(inService, requested(inState("Pending", "FleetLimit", ""))), Ready},
		{"nor does a request that no controller has seen", given(inService, requested()), Ready},
		{"nor does a failed one", given(inService, requested(inState("Failed", "DeadlineExceeded", ""))), Ready},
		{"a deleted claim is terminating, whatever else holds", given(initializing, requested(drained), claimDeleted), Terminating},
		{"so is a deleted Node", given(plainNode, nodeDeleted), Terminating},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "stage", Judge(tc.facts).Stage, tc.want)
		})
	}
}

func TestAReportNamesItsObjectsAndWhatWasNotRead(t *testing.T) {
	inPool := func(f *Facts) { f.Node.Labels = map[string]string{v1.NodePoolLabelKey: "web"} }
	for _, tc := range []struct {
		name              string
		facts             *Facts
		node, claim, pool string
	}{
		{"a node with a claim has all three names", given(inService), "gpu-7", "gpu-abc", "gpu"},
		{"a claim may have no Node yet", given(launching), "", "gpu-abc", "gpu"},
		{"without a claim, the Node's label names the pool", given(plainNode, inPool), "gpu-7", "", "web"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			forbidden("leases")(tc.facts)
			r := Judge(tc.facts)
			expect.Equal(t, "node, claim and pool", []string{r.Node, r.NodeClaim, r.NodePool}, []string{tc.node, tc.claim, tc.pool})
			expect.Equal(t, "unchecked", r.Unchecked, []Unchecked{{"leases", "you may not read them"}})
		})
	}
}

func TestNotesSayWhatIsNoBlocker(t *testing.T) {
	dedicated := func(f *Facts) { f.Claim.Spec.Taints = []corev1.Taint{noSchedule("dedicated")} }
	crashing := runs("cilium-1", ofDaemonSet, func(pod *corev1.Pod) {
		pod.Status.Conditions = nil
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "agent", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
	})
	failed := requested(func(r *v1alpha1.NodeMaintenance) {
		r.Status.Phase, r.Status.LastError = "Failed", "the deadline passed"
	})
	for _, tc := range []struct {
		name  string
		facts *Facts
		note  string
	}{
		{"a healthy node has no note", given(plainNode), ""},
		{"a pool's own taint is a note", given(inService, dedicated, tainted(noSchedule("dedicated"))), "only pods that tolerate dedicated:NoSchedule"},
		{"so is an unknown taint on a Node with no claim", given(plainNode, tainted(noSchedule("dedicated"))), "only pods that tolerate dedicated:NoSchedule"},
		{"a crashing daemon is named on a blocked node", given(initializing, startupTaint(cilium), crashing), "shop/cilium-1 is not Ready (agent: CrashLoopBackOff)"},
		{"a Ready daemon is not", given(initializing, startupTaint(cilium), runs("cilium-1", ofDaemonSet)), ""},
		{"a failed request is named with its cause", given(plainNode, failed), "fans has failed: the deadline passed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expectNote(t, Judge(tc.facts).Notes, tc.note)
		})
	}
}
