package lifecycle_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

type hookResult = cloudprovider.NodeLifecycleHookResult

type hook struct {
	name string
	run  func(*v1.NodeClaim) (hookResult, error)
}

func (h hook) Name() string { return h.name }

func (h hook) Registered(_ context.Context, claim *v1.NodeClaim) (hookResult, error) {
	return h.run(claim)
}

func fixedHook(name string, result hookResult, err error) hook {
	return hook{name, func(*v1.NodeClaim) (hookResult, error) { return result, err }}
}

func TestRegistrationGivesTheNodeWhatTheClaimHas(t *testing.T) {
	dedicated := corev1.Taint{Key: "example.com/dedicated", Effect: corev1.TaintEffectNoSchedule}
	for _, tc := range []struct {
		name       string
		nodeLabels map[string]string
		nodeTaints []corev1.Taint
		wantTaints []string
		warnings   int
	}{
		{name: "the claim's taints replace the unregistered one", nodeTaints: []corev1.Taint{csi, unregistered}, wantTaints: []string{csi.Key, dedicated.Key, cni.Key}},
		{name: "a taint that is there is not doubled", nodeTaints: []corev1.Taint{cni, unregistered}, wantTaints: []string{cni.Key, dedicated.Key}},
		{name: "a node may opt out of taints", nodeLabels: map[string]string{v1.NodeDoNotSyncTaintsLabelKey: "true"}, nodeTaints: []corev1.Taint{unregistered}},
		{name: "a node that joined unprotected gets a warning", wantTaints: []string{dedicated.Key, cni.Key}, warnings: 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim := testenv.Claim(cni)
			claim.Spec.Taints = []corev1.Taint{dedicated}
			claim.Annotations = map[string]string{"example.com/team": "ml"}
			claim = r.launch(claim)
			node := testenv.Node(claim.Status.ProviderID, tc.nodeTaints...)
			node.Labels = tc.nodeLabels
			cluster.Create(t, node)
			r.reconcile(claim)

			node = current(t, node)
			r.expect(claim, registered, registered)
			expect.Equal(t, "nodeName", current(t, claim).Status.NodeName, node.Name)
			expect.Equal(t, "taints", testenv.TaintKeys(node), tc.wantTaints)
			expect.Equal(t, "labels", []string{node.Labels[v1.NodeRegisteredLabelKey], node.Labels[corev1.LabelTopologyZone]}, []string{"true", "zone-a"})
			expect.Equal(t, "annotations", node.Annotations, map[string]string{"example.com/team": "ml"})
			expect.Equal(t, "finalizers", node.Finalizers, []string{v1.TerminationFinalizer})
			expect.Equal(t, "owner", node.OwnerReferences[0].UID, claim.UID)
			expect.Equal(t, "warnings", len(r.recorder.Messages("UnregisteredTaintMissing")), tc.warnings)
			expect.Equal(t, "nodes created", r.metric("karpenter_nodes_created_total", "zone-a"), 1)
		})
	}
}

func TestRegistrationNamesNodesThatShareAProviderIDAndRecovers(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim())
	first, second := r.join(claim), r.join(claim)
	r.reconcile(claim)
	expect.Contains(t, r.expect(claim, registered, "MultipleNodesFound"), first.Name, second.Name)
	expect.Equal(t, "status", testenv.Condition(current(t, claim), registered).Status, metav1.ConditionFalse)

	r.delete(first)
	r.reconcile(claim)
	r.expect(claim, initialized, initialized)
}

func TestRegistrationWaitsForHooks(t *testing.T) {
	passes := fixedHook("passes", hookResult{}, nil)
	for _, tc := range []struct {
		name    string
		hooks   []cloudprovider.NodeLifecycleHook
		nodeAge time.Duration
		pending string
		requeue time.Duration
		err     string
	}{
		{
			name: "the shortest delay wins",
			hooks: []cloudprovider.NodeLifecycleHook{
				fixedHook("slow", hookResult{RequeueAfter: time.Minute}, nil), passes, fixedHook("fast", hookResult{RequeueAfter: 3 * time.Second}, nil),
			},
			pending: "slow, fast", requeue: 3 * time.Second,
		},
		{name: "a bare requeue backs off up to a minute", hooks: []cloudprovider.NodeLifecycleHook{fixedHook("a", hookResult{Requeue: true}, nil)}, nodeAge: 5 * time.Minute, pending: "a", requeue: time.Minute},
		{name: "an error names its hook", hooks: []cloudprovider.NodeLifecycleHook{passes, fixedHook("broken", hookResult{}, errInjected)}, pending: "broken", err: `hook "broken"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, lifecycle.WithRegistrationHooks(tc.hooks...))
			claim := r.launch(testenv.Claim(cni))
			node := r.join(claim)
			r.clock.Step(tc.nodeAge)
			result, err := r.try(claim)

			expect.ErrorHas(t, err, tc.err)
			expect.Equal(t, "requeue", result.RequeueAfter, tc.requeue)
			expect.Equal(t, "message", r.expect(claim, registered, "RegistrationHookPending"), tc.pending)
			expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), []string{unregistered.Key, cni.Key})
		})
	}
}

func TestHooksRunTogetherAndAllTheirEditsAreKept(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(2)
	labeller := func(name string) hook {
		return hook{name, func(claim *v1.NodeClaim) (hookResult, error) {
			arrived.Done()
			arrived.Wait()
			claim.Labels["example.com/"+name] = "set"
			claim.Finalizers = append(claim.Finalizers, "example.com/"+name)
			claim.StatusConditions().SetTrueWithReason("example.com/"+name, "Set", "")
			return hookResult{}, nil
		}}
	}
	r := newRig(t, lifecycle.WithRegistrationHooks(labeller("a"), labeller("b")))
	claim, node := r.register(testenv.Claim())

	for _, key := range []string{"example.com/a", "example.com/b"} {
		expect.Equal(t, key+" on claim and node", []string{claim.Labels[key], node.Labels[key]}, []string{"set", "set"})
		expect.Contains(t, strings.Join(claim.Finalizers, " "), key)
		expect.Equal(t, "reason of condition "+key, testenv.Condition(claim, key).Reason, "Set")
	}
}

func TestAStartupTaintRemovedWhileAHookIsPendingStaysRemoved(t *testing.T) {
	result := hookResult{RequeueAfter: time.Second}
	r := newRig(t, lifecycle.WithRegistrationHooks(hook{"slow", func(*v1.NodeClaim) (hookResult, error) { return result, nil }}))
	claim, node := r.register(testenv.Claim(cni))
	setTaints(t, node, unregistered)

	result = hookResult{}
	r.restart()
	r.reconcile(claim)
	expect.Equal(t, "taints", testenv.TaintKeys(current(t, node)), nil)
	r.expect(claim, initialized, initialized)
}

func TestAStartupTaintThatWasSeenAndRemovedBeforeRegistrationIsNotPutBack(t *testing.T) {
	r := newRig(t)
	claim := r.launch(testenv.Claim(cni, csi))
	node := r.join(claim, cni)
	r.beforeWrite = r.once("patch Node", func() { setTaints(t, node, unregistered) })
	r.reconcile(claim)
	expect.Equal(t, "only the one never seen is applied", testenv.TaintKeys(current(t, node)), []string{csi.Key})
}

func TestANodeThatJoinsAgainWaitsForTheHooksToo(t *testing.T) {
	r := newRig(t)
	claim, result := r.bereaved(), hookResult{RequeueAfter: time.Second}
	r.options = []lifecycle.Option{lifecycle.WithRegistrationHooks(hook{"slow", func(*v1.NodeClaim) (hookResult, error) { return result, nil }})}
	r.restart()
	node := r.join(claim)
	r.reconcile(claim)
	expect.Equal(t, "taints while it is pending", testenv.TaintKeys(current(t, node)), []string{v1.UnregisteredTaintKey})
	result = hookResult{}
	r.reconcile(claim)
	expect.Equal(t, "taints afterwards", testenv.TaintKeys(current(t, node)), nil)
}

func TestTheUnregisteredTaintIsLiftedWhateverEffectThePoolGaveIt(t *testing.T) {
	noSchedule := corev1.Taint{Key: v1.UnregisteredTaintKey, Effect: corev1.TaintEffectNoSchedule}
	r := newRig(t)
	claim, node := r.register(testenv.Claim(noSchedule))
	expect.Equal(t, "taints", testenv.TaintKeys(node), nil)
	r.expect(claim, initialized, initialized)

	// A Node that Karpenter's controller registered still has it.
	setTaints(t, node, noSchedule)
	r.reconcile(claim)
	expect.Equal(t, "taints of a node that was registered before", testenv.TaintKeys(current(t, node)), nil)
}
