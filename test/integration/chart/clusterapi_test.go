package chart

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/components"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const clusterAPIExamples = "../../../examples/clusterapi/"

func TestTheRightToMachinesIsOnlyWhereTheyAre(t *testing.T) {
	const key = "Role/slipway-clusterapi"
	var separate rbacv1.Role
	documents := strings.Split(string(lo.Must(os.ReadFile(clusterAPIExamples+"management.yaml"))), "---\n")
	expect.NoError(t, yaml.UnmarshalStrict([]byte(documents[2]), &separate))
	own := decode[rbacv1.Role](t, render(t, clusterAPI), key)
	expect.Equal(t, "namespace", own.Namespace, "prod")
	expect.Equal(t, "the example's rules", separate.Rules, own.Rules)
	expect.Equal(t, "with another management cluster", render(t, clusterAPI+"clusterapi.kubeconfigSecret.name=management")[key], nil)
}

// The clusterapi suite of test/e2e has a separate management cluster.
func TestTheExamplesWorkInAClusterThatManagesItself(t *testing.T) {
	t.Parallel()
	audit := testenv.NewAudit(t, "system:serviceaccounts:slipway")
	defer audit.ExpectNoRefusals(t)
	cluster := testenv.Start(t, testenv.Options{
		NoCRDs: true, Workloads: true, APIServerArgs: append(audit.Flags, "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"),
	})
	source, err := components.ClusterAPI(t.Context())
	expect.NoError(t, err)
	expect.NoError(t, capi.Install(cluster, source))
	there := capi.Namespace{Env: cluster, Name: "prod"}
	cluster.Run(t, "create", "namespace", there.Name)
	there.Add(t, "Cluster", "prod", `{"spec": {"paused": false}}`)
	there.Add(t, "FleetMachineTemplate", "small", `{}`)
	there.Add(t, "FleetMachineTemplate", "large", `{}`)

	expect.Contains(t, install(t, cluster, chart, clusterAPI+"agent.enabled=false"), "examples/clusterapi/nodepool.yaml")
	cluster.StartReleasedController(t)
	lease := testenv.Current(t, cluster, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "slipway", Name: "slipway-controller"}})
	expect.Equal(t, "launch timeout", lease.Labels[v1alpha1.LaunchTimeoutAnnotation], "30m0s")

	cluster.Run(t, "apply", "--namespace=prod", "--filename="+clusterAPIExamples+"kubeadm.yaml")
	cluster.Shell(t, "sed 's/v1beta1/v1beta2/; s/VSphere/Fleet/' "+clusterAPIExamples+"nodepool.yaml | kubectl apply --filename=-")
	cluster.Run(t, "run", "web", "--image=none")
	testenv.Await(t, "clones", 2, func() int { return len(there.List(t, "KubeadmConfig", "FleetMachine")) })
	name := strings.TrimPrefix(there.List(t, "Machine")[0], "Machine/")
	expect.Equal(t, "the kubelet's taints", capi.Field(there.Get(t, "KubeadmConfig", name), "spec.joinConfiguration.nodeRegistration.taints"),
		`[{"effect":"NoExecute","key":"karpenter.sh/unregistered"}]`)
	claim := testenv.AwaitReason(t, cluster, &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}, v1.ConditionTypeLaunched, v1alpha1.ReasonLaunchPending)

	for values, change := range map[string]string{"logLevel=debug": "from clusterapi to none", clusterAPI + "clusterapi.namespace=default": "clusterapi.namespace would change"} {
		_, _, stderr := testenv.Helm(t).Run(t, []string{"KUBECONFIG=" + cluster.Kubeconfig}, slices.Concat([]string{"upgrade", "slipway", chart, "--namespace=slipway"}, set(values))...)
		expect.Contains(t, stderr, change, name)
	}
	install(t, cluster, chart, clusterAPI+"agent.enabled=false logLevel=debug")

	cluster.Run(t, "delete", "nodepool/default")
	testenv.Eventually(t, func() error { return cluster.Gone(t, claim) })
	expect.Equal(t, "Machines", there.List(t, "Machine"), nil)
}
