//go:build e2e

package clusterapi

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/e2e"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// A story is one cluster's life. Each chapter starts from where the last one ended.
type story struct {
	*e2e.Cluster
	there capi.Namespace
	// seen has the claims that awaitLaunch has returned.
	seen map[string]bool
}

func TestUnderClusterAPI(t *testing.T) {
	s, audit := story{Cluster: e2e.Start(t), seen: map[string]bool{}}, testenv.NewAudit(t, "system:serviceaccounts:prod")
	s.there = startManagement(t, s.Cluster, audit)
	startProvider(t, s.there, s.Power(t))
	s.Boot(t, "system")
	e2e.Tell(t,
		e2e.Chapter("after helm install a class names what it lacks", s.install),
		e2e.Chapter("a failed Machine fails its claim", s.fail),
		e2e.Chapter("a launch that times out and will not end holds up no other", s.timeOut),
		e2e.Chapter("a pending pod gets an initialized node", s.provision),
		e2e.Chapter("a changed template has the node replaced", s.drift),
		e2e.Chapter("a deleted claim's node is drained once", s.deleteClaim),
		e2e.Chapter("a Machine that a person deletes is replaced", s.deleteMachine),
		e2e.Chapter("with the pod gone, nothing is left", s.scaleToNothing),
	)
	audit.ExpectNoRefusals(t)
}

func (s story) install(t *testing.T) {
	// The steps in docs/clusterapi.md.
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	s.there.Run(t, "apply", "--namespace=prod", "--filename="+examples+"management.yaml")
	s.there.Shell(t, examples+"kubeconfig.sh prod > '"+kubeconfig+"'")
	s.Run(t, "create", "namespace", e2e.Namespace)
	s.Run(t, "create", "secret", "generic", "management", "--namespace="+e2e.Namespace, "--from-file=value="+kubeconfig)
	s.Install(t, "provider=clusterapi", "clusterapi.namespace=prod", "clusterapi.kubeconfigSecret.name=management", "controller.replicas=1")

	s.Run(t, "apply", "--filename=testdata/nodepool.yaml")
	class := testenv.AwaitReason(t, s.Env, &v1alpha1.ClusterAPINodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, "Ready", v1alpha1.ReasonTemplateNotFound)
	expect.Contains(t, testenv.Condition(class, "Ready").Message, "FleetConfigTemplate prod/workers", "FleetMachineTemplate prod/small", "FleetMachineTemplate prod/large")
	s.there.Run(t, "apply", "--namespace=prod", "--filename=testdata/templates.yaml")
	s.Run(t, "wait", "--for=condition=Ready", "nodepool/default", "--timeout=90s")
}

func (s story) fail(t *testing.T) {
	s.Run(t, "apply", "--filename=testdata/workload.yaml")
	claim := s.awaitLaunch(t)
	expect.Equal(t, "the template", s.templateOf(t, claim), "small")
	s.there.Patch(t, "FleetMachine", claim.Name, `{"status": {"failureReason": "CreateError", "failureMessage": "rack-1 has no small host left"}}`)
	s.awaitNoMachine(t, claim)
	testenv.Eventually(t, func() error {
		events := s.Run(t, "get", "events", "--field-selector=reason=InsufficientCapacityError")
		return lo.Ternary(strings.Contains(events, "failed: FleetMachine: rack-1 has no small host left"), nil, fmt.Errorf("the events are %s", events))
	})
}

func (s story) timeOut(t *testing.T) {
	const hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/test"
	stuck := s.awaitLaunch(t)
	expect.Equal(t, "the template", s.templateOf(t, stuck), "large")
	s.there.Run(t, "annotate", "--namespace=prod", "machine", stuck.Name, hook+"=")
	s.Run(t, "annotate", "nodeclaim", stuck.Name, v1alpha1.LaunchTimeoutAnnotation+"=1s")
	pending := s.awaitLaunch(t)

	// A new leader cancels a launch that it did not make, and does not wait for the stuck one either.
	s.Run(t, "delete", "pods", "--namespace="+e2e.Namespace, "--selector=app.kubernetes.io/component=controller")
	expect.NoError(t, s.Client.Delete(t.Context(), pending))
	s.awaitNoMachine(t, pending)
	testenv.Await(t, "Machines", 2, func() int { return len(s.there.List(t, "Machine")) })

	s.there.Run(t, "annotate", "--namespace=prod", "machine", stuck.Name, hook+"-")
	s.awaitNoMachine(t, stuck)
}

func (s story) provision(t *testing.T) {
	claim := s.approve(t)
	node := testenv.Current(t, s.Env, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Status.NodeName}})
	expect.Equal(t, "the node's type and zone, and the Machine that Cluster API gives it",
		[]string{node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelTopologyZone], node.Annotations["cluster.x-k8s.io/machine"]},
		[]string{s.templateOf(t, claim), "rack-1", claim.Name})
	s.there.Run(t, "wait", "--namespace=prod", "--for=condition=Ready", "machine/"+claim.Name, "--timeout=90s")
	expect.Equal(t, "Machines", s.there.List(t, "Machine"), []string{"Machine/" + claim.Name})
}

func (s story) drift(t *testing.T) {
	old := s.serving(t)
	s.there.Patch(t, "FleetConfigTemplate", "workers", `{"spec": {"template": {"spec": {"image": "newer"}}}}`)
	testenv.AwaitReason(t, s.Env, &old, v1.ConditionTypeDrifted, "NodeClassDrifted")
	successor := s.approve(t)
	s.awaitNoMachine(t, &old)
	expect.Equal(t, "the successor's image", capi.Field(s.there.Get(t, "FleetConfig", successor.Name), "spec.image"), `"newer"`)
	expect.Equal(t, "the successor has drifted", testenv.Current(t, s.Env, successor).StatusConditions().IsTrue(v1.ConditionTypeDrifted), false)
}

// Karpenter's drain leaves the guard's pod, whose budget would hold Cluster API's for ever.
func (s story) deleteClaim(t *testing.T) {
	claim := s.serving(t)
	s.Run(t, "apply", "--filename=testdata/guard.yaml")
	s.Run(t, "wait", "--for=condition=Ready", "pod/guard", "--timeout=90s")
	expect.NoError(t, s.Client.Delete(t.Context(), &claim))
	s.awaitNoMachine(t, &claim)
	s.approve(t)
}

func (s story) deleteMachine(t *testing.T) {
	claim := s.serving(t)
	expect.NoError(t, s.there.Client.Delete(t.Context(), s.there.Object("Machine", claim.Name)))
	s.awaitNoMachine(t, &claim)
	s.approve(t)
}

func (s story) scaleToNothing(t *testing.T) {
	claim := s.serving(t)
	s.Run(t, "delete", "deployment/web")
	s.awaitNoMachine(t, &claim)
	testenv.Await(t, "claims", 0, func() int { return len(s.claims(t)) })
	expect.Equal(t, "Machines and clones", s.there.List(t, "Machine", "FleetConfig", "FleetMachine"), nil)
	expect.Equal(t, "nodes", s.Run(t, "get", "nodes", "--output=name"), "node/system\n")
	s.Uninstall(t)
}

func (s story) claims(t *testing.T) []v1.NodeClaim {
	var all v1.NodeClaimList
	expect.NoError(t, s.Client.List(t.Context(), &all))
	return all.Items
}

// serving returns the one claim that is not being deleted.
func (s story) serving(t *testing.T) v1.NodeClaim {
	live := lo.Filter(s.claims(t), func(c v1.NodeClaim, _ int) bool { return c.DeletionTimestamp == nil })
	expect.Equal(t, "claims that are not being deleted", len(live), 1)
	return live[0]
}

func (s story) templateOf(t *testing.T, claim *v1.NodeClaim) string {
	return s.there.Get(t, "FleetMachine", claim.Name).GetAnnotations()["cluster.x-k8s.io/cloned-from-name"]
}

// awaitLaunch returns the next claim whose Machine has no providerID yet.
func (s story) awaitLaunch(t *testing.T) *v1.NodeClaim {
	t.Helper()
	var claim v1.NodeClaim
	testenv.Await(t, "a launch is pending", true, func() (found bool) {
		claim, found = lo.Find(s.claims(t), func(c v1.NodeClaim) bool {
			return !s.seen[c.Name] && testenv.Condition(&c, v1.ConditionTypeLaunched).Reason == v1alpha1.ReasonLaunchPending
		})
		return found
	})
	s.seen[claim.Name] = true
	return &claim
}

// approve lets the pending launch finish, and waits until the pod runs on its node.
func (s story) approve(t *testing.T) *v1.NodeClaim {
	t.Helper()
	claim := s.awaitLaunch(t)
	s.there.Patch(t, "FleetMachine", claim.Name, `{"metadata": {"annotations": {"`+approved+`": ""}}}`)
	claim = testenv.AwaitReason(t, s.Env, claim, v1.ConditionTypeInitialized, v1.ConditionTypeInitialized)
	testenv.Await(t, "the pod runs on "+claim.Status.NodeName, true, func() bool {
		var pods corev1.PodList
		expect.NoError(t, s.Client.List(t.Context(), &pods, client.MatchingLabels{"app": "web"}, client.MatchingFields{"spec.nodeName": claim.Status.NodeName, "status.phase": "Running"}))
		return len(pods.Items) == 1
	})
	return claim
}

// awaitNoMachine does not wait for the claim. That of a young Machine stays for the settling time.
func (s story) awaitNoMachine(t *testing.T, claim *v1.NodeClaim) {
	t.Helper()
	testenv.Eventually(t, func() error { return s.Gone(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}) })
	for _, object := range []client.Object{
		s.there.Object("Machine", claim.Name), s.there.Object("FleetMachine", claim.Name), s.there.Object("FleetConfig", claim.Name),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.there.Name, Name: claim.Name}},
	} {
		testenv.Eventually(t, func() error { return s.there.Gone(t, object) })
	}
	if machine := s.Machine(claim.Name); machine != nil {
		expect.Equal(t, "the machine runs", machine.Running(), false)
	}
}
