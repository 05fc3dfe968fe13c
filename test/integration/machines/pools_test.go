package machines

import (
	"flag"
	"net/http"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var pendingFor = flag.Duration("pending-for", 0, "how long the launches are stuck before a pod for another pool arrives")

// timeToRun returns how long a new pod for the pool takes to run.
func (r *rig) timeToRun(pool string) time.Duration {
	r.t.Helper()
	start := time.Now()
	r.awaitRunning(r.pod(pool))
	return time.Since(start).Round(100 * time.Millisecond)
}

func TestLaunchesThatAreStuckDelayNoOtherPool(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--launch-timeout=30m", "--remote-timeout=20s")
	healthy := r.pool("healthy")
	for _, name := range []string{"pending", "failing", "silent"} {
		r.pool(name)
	}
	usual := r.timeToRun("healthy")

	r.fleet.HoldClass("pending", true)
	r.service.set(map[string]fault{createInstance + " failing": failure(), createInstance + " silent": noReply})
	stuck := []*corev1.Pod{r.pod("pending"), r.pod("failing"), r.pod("silent")}
	claims := lo.Map(stuck, func(pod *corev1.Pod, _ int) *v1.NodeClaim { return r.claimOf(pod) })
	testenv.AwaitReason(t, r.Env, claims[0], v1.ConditionTypeLaunched, "LaunchPending")
	testenv.AwaitReason(t, r.Env, claims[1], v1.ConditionTypeLaunched, "LaunchFailed")
	<-time.After(*pendingFor)
	t.Logf("a pod for another pool ran after %s at first, and after %s with launches stuck for %s", usual, r.timeToRun("healthy"), *pendingFor)

	t.Log("a claim that is deleted while it is stuck is no obstacle either, nor is a restart")
	abandoned := r.pod("failing")
	deleted := testenv.AwaitReason(t, r.Env, r.claimOf(abandoned), v1.ConditionTypeLaunched, "LaunchFailed")
	r.ForceDelete(t, abandoned)
	expect.NoError(t, r.Client.Delete(t.Context(), deleted))
	r.restart()
	last := r.awaitRunning(r.pod("healthy"))

	t.Log("consolidation goes on")
	r.ForceDelete(t, podOf(last))
	testenv.Edit(t, r.Env, healthy, func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = v1.MustParseNillableDuration("0s") })
	testenv.Await(t, "the empty node is deleted", true, func() bool {
		return lo.EveryBy(r.claimsOf(podOf(last)), func(c *v1.NodeClaim) bool { return c.DeletionTimestamp != nil })
	})

	t.Log("the stuck pods have had no second claim, and run on their first")
	r.restart()
	r.service.set(nil)
	r.fleet.HoldClass("pending", false)
	for i, pod := range stuck {
		expect.Equal(t, "claim of the pod", r.awaitRunning(pod).Name, claims[i].Name)
	}
}

func TestOnlyPodsOfItsOwnPoolCountOnAPendingLaunch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	testenv.Edit(t, r.Env, r.pool("preferred"), func(p *v1.NodePool) { p.Spec.Weight = new(int32(100)) })
	r.pool("stuck")
	r.fleet.HoldClass("stuck", true)
	inStuck := map[string]string{v1.NodePoolLabelKey: "stuck"}
	stuckClaims := func() int { return len(r.claims(client.MatchingLabels(inStuck))) }
	awaitPod := func(pod *corev1.Pod) {
		testenv.Await(t, "phase of "+pod.Name, corev1.PodRunning, func() corev1.PodPhase { return testenv.Current(t, r.Env, pod).Status.Phase })
	}
	own := []*corev1.Pod{r.podWith("1", inStuck)}
	testenv.Await(t, "claims", 1, stuckClaims)
	testenv.AwaitReason(t, r.Env, r.claims()[0], v1.ConditionTypeLaunched, "LaunchPending")

	t.Log("a pod that any pool can serve neither displaces its pod nor waits in its spare room, and one for the same pool does wait")
	own = append(own, r.podWith("200m", inStuck))
	awaitPod(r.podWith("1800m", nil))
	awaitPod(r.podWith("500m", nil))
	r.restart()
	awaitPod(r.podWith("1800m", nil))
	expect.Equal(t, "claims of the stuck pool", stuckClaims(), 1)

	t.Log("the pod of a node that drifts counts on its replacement")
	r.fleet.HoldClass("stuck", false)
	lo.ForEach(own, func(pod *corev1.Pod, _ int) { awaitPod(pod) })
	r.fleet.HoldClass("stuck", true)
	testenv.Edit(t, r.Env, &v1alpha1.RemoteNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "stuck"}}, func(c *v1alpha1.RemoteNodeClass) {
		c.Spec.Parameters = map[string]string{"image": "next"}
	})
	testenv.Await(t, "claims with the replacement", 2, stuckClaims)
	awaitPod(r.podWith("1800m", nil))
	awaitPod(r.podWith("1800m", nil))
	expect.Equal(t, "claims after more rounds of scheduling", stuckClaims(), 2)
}

func TestAPendingLaunchCountsAgainstItsPoolsLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pool("other")
	pool := r.pool("limited")
	testenv.Edit(t, r.Env, pool, func(p *v1.NodePool) { p.Spec.Limits = v1.Limits{corev1.ResourceCPU: resource.MustParse("2")} })
	r.fleet.HoldClass("limited", true)
	first := r.pod("limited")
	testenv.AwaitReason(t, r.Env, r.claimOf(first), v1.ConditionTypeLaunched, "LaunchPending")

	second := r.pod("limited")
	r.awaitEvent("FailedScheduling", "exceed limits")
	expect.Equal(t, "claims of the second pod", len(r.claimsOf(second)), 0)

	t.Log("once launched, it counts once")
	r.fleet.HoldClass("limited", false)
	r.awaitRunning(first)
	r.awaitRunning(r.pod("other"))
	testenv.Await(t, "nodes and CPUs of the pool", "1 2", func() string {
		counted := testenv.Current(t, r.Env, pool).Status.Resources
		return counted.Name("nodes", resource.DecimalSI).String() + " " + counted.Cpu().String()
	})
}

func TestAWrongAnswerHarmsOnlyItsClaimOrClass(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--remote-timeout=2m")
	for _, name := range []string{"healthy", "endless", "hanging", "zone", "type", "throttled", "lossy", "polled", "state"} {
		r.pool(name)
	}
	r.fleet.HoldClass("polled", true)
	unknownState := edited(func(i *remoteapi.Instance) { i.State = "provisioning" })
	r.service.set(map[string]fault{
		listTypes + " endless":        endless,
		listTypes + " hanging":        noReply,
		createInstance + " zone":      edited(func(i *remoteapi.Instance) { i.Placement.Zone = "RACK-1" }),
		createInstance + " type":      edited(func(i *remoteapi.Instance) { i.Placement.InstanceType = "huge" }),
		createInstance + " throttled": tooManyRequests("200"),
		createInstance + " lossy":     lostReply,
		// This service goes on with a launch only when it is asked again.
		createInstance + " polled": func(w http.ResponseWriter, req *http.Request, fleet http.Handler) {
			r.fleet.HoldClass("polled", r.service.count(createInstance+" polled") < 3)
			fleet.ServeHTTP(w, req)
		},
	})
	pods := lo.SliceToMap([]string{"zone", "type", "throttled", "lossy", "polled"}, func(pool string) (string, *corev1.Pod) { return pool, r.pod(pool) })
	awaitMessage := func(pool, reason string) string {
		claim := testenv.AwaitReason(t, r.Env, r.claimOf(pods[pool]), v1.ConditionTypeLaunched, reason)
		return testenv.Condition(claim, v1.ConditionTypeLaunched).Message
	}

	t.Log("a placement that was not offered is named")
	expect.Contains(t, awaitMessage("zone", "InvalidInstance"), `placement.zone is "RACK-1"`)
	expect.Contains(t, awaitMessage("type", "InvalidInstance"), `placement.instanceType is "huge"`)

	t.Log("Retry-After holds back the other launches of the class")
	expect.Contains(t, awaitMessage("throttled", "RateLimited"), "429", "not sent again for 3m20s")
	for _, pod := range lo.Times(10, func(int) *corev1.Pod { return r.pod("throttled") }) {
		testenv.AwaitReason(t, r.Env, r.claimOf(pod), v1.ConditionTypeLaunched, "RateLimited")
	}

	t.Log("a listed instance is adopted although create keeps failing, and a pending create is repeated")
	expect.Equal(t, "CPUs of the adopted claim", r.awaitRunning(pods["lossy"]).Status.Capacity.Cpu().String(), "2")
	r.awaitRunning(pods["polled"])

	t.Log("a class whose instance types never end is not Ready")
	class := testenv.AwaitReason(t, r.Env, &v1alpha1.RemoteNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "endless"}}, "Ready", "ServiceUnavailable")
	expect.Contains(t, testenv.Condition(class, "Ready").Message, "the list is too long")
	testenv.Await(t, "the other listing hangs", true, func() bool { return r.service.count(listTypes+" hanging") > 1 })
	r.awaitRunning(r.pod("healthy"))

	expect.Equal(t, "requests to create for the throttled class", r.service.count(createInstance+" throttled"), 1)
	expect.Equal(t, "launches", r.fleet.Launches(), 5)

	t.Log("a refused machine ends with its claim, even if it is not listed")
	r.service.set(map[string]fault{listInstances: noItems(), createInstance: failure()})
	refused := r.claimOf(pods["zone"])
	r.ForceDelete(t, pods["zone"])
	expect.NoError(t, r.Client.Delete(t.Context(), refused))
	r.awaitGone(refused)
	expect.Equal(t, "machines that have ended", r.endedMachines(), []string{refused.Name})

	t.Log("so does one whose description is invalid wherever it appears")
	r.service.set(map[string]fault{createInstance: unknownState, getInstance: unknownState, listInstances: unknownState})
	pod := r.pod("state")
	invalid := testenv.AwaitReason(t, r.Env, r.claimOf(pod), v1.ConditionTypeLaunched, "LaunchFailed")
	r.ForceDelete(t, pod)
	expect.NoError(t, r.Client.Delete(t.Context(), invalid))
	testenv.Await(t, "it has ended", true, func() bool { return lo.Contains(r.endedMachines(), invalid.Name) })
	expect.Equal(t, "claims for the wrong type", len(r.claims(client.MatchingLabels{v1.NodePoolLabelKey: "type"})), 1)
}
