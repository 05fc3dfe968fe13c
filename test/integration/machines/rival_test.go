package machines

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// runHolder creates the namespace, and the pod karpenter-0 in it.
func (r *rig) runHolder(namespace string) {
	pod := testenv.Pod("elsewhere")
	pod.Namespace, pod.Name, pod.Spec.ServiceAccountName = namespace, "karpenter-0", "karpenter"
	// The finalizer keeps the pod, although its Node does not exist.
	pod.Finalizers = []string{"example.com/hold"}
	r.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "karpenter"}}, pod)
}

func (r *rig) awaitPause(pool *v1.NodePool, namespace string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		message := testenv.Condition(testenv.Current(r.t, r.Env, pool), v1alpha1.ConditionProvisioningPaused).Message
		if want := "keeps renewing lease " + namespace + "/"; !strings.Contains(message, want) {
			return fmt.Errorf("the pool says %q", message)
		}
		return nil
	})
	r.awaitMetrics("slipway_provisioning_paused 1")
}

func TestAnotherKarpenterPausesOnlyProvisioning(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--maintenance-limit=100%")
	pool := r.pool("default")

	t.Log("a tenant's lease pauses nothing")
	r.runHolder("tenant")
	r.HoldKarpenterLease(t, "tenant", 0)
	claims := r.established("default", 2)
	r.restart()
	r.awaitRunning(r.pod("default"))
	r.awaitMetrics("slipway_provisioning_paused 0")

	t.Log("a rival whose clock is behind does")
	stop := r.HoldKarpenterLease(t, "kube-system", -20*time.Second)
	r.awaitPause(pool, "kube-system")
	r.restart()
	r.awaitPause(pool, "kube-system")
	waiting, empty := r.pod("default"), claims[0]
	r.ForceDelete(t, podOf(empty))
	testenv.Edit(t, r.Env, pool, func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = v1.MustParseNillableDuration("0s") })

	t.Log("maintenance and termination go on")
	r.ForceDelete(t, podOf(claims[1]))
	request := testenv.Maintenance(claims[1].Status.NodeName)
	r.create(request)
	testenv.Await(t, "the node is cordoned", true, func() bool { return testenv.Current(t, r.Env, nodeOf(claims[1])).Spec.Unschedulable })
	expect.NoError(t, r.Client.Delete(t.Context(), claims[1]))
	r.awaitGone(claims[1])

	t.Log("provisioning and consolidation resume only once the lease has stopped changing")
	stop()
	stopped := time.Now()
	testenv.Await(t, "the pod has a claim, or the empty node is deleted", true, func() bool {
		return len(r.claimsOf(waiting)) > 0 || testenv.Current(t, r.Env, empty).DeletionTimestamp != nil
	})
	expect.Equal(t, "that took most of the lease's duration", time.Since(stopped) > 12*time.Second, true)
	testenv.AwaitReason(t, r.Env, pool, v1alpha1.ConditionProvisioningPaused, "")
	r.awaitRunning(waiting)

	t.Log("a lease in any namespace counts if its holder may create NodeClaims")
	r.Grant(t, "system:serviceaccount:platform:karpenter", rbacv1.PolicyRule{APIGroups: []string{"karpenter.sh"}, Resources: []string{"nodeclaims"}, Verbs: []string{"create"}})
	r.runHolder("platform")
	r.HoldKarpenterLease(t, "platform", time.Hour)
	r.awaitPause(pool, "platform")

	t.Log("unless the flag names other namespaces")
	r.args = append(r.args, "--karpenter-lease-namespaces=karpenter")
	r.restart()
	r.awaitRunning(r.pod("default"))
}
