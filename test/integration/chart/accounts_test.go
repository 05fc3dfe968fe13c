package chart

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// may asks the API server about "ACCOUNT VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE [NAME]]".
func may(t *testing.T, cluster *testenv.Env, right string) bool {
	words := append(strings.Fields(right), "", "")
	resource, subresource, _ := strings.Cut(words[2], "/")
	resource, group, _ := strings.Cut(resource, ".")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:slipway:slipway-" + words[0],
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: words[1], Group: group, Resource: resource, Subresource: subresource, Namespace: words[3], Name: words[4]},
	}}
	expect.NoError(t, cluster.Client.Create(t.Context(), review))
	return review.Status.Allowed
}

func TestWhatEachAccountMayDo(t *testing.T) {
	t.Parallel()
	cluster := testenv.Start(t, testenv.Options{NoCRDs: true})
	for _, namespace := range []string{"slurm", "mesh", "prod"} {
		cluster.Run(t, "create", "namespace", namespace)
	}
	// No account has these rights, unless a case names one.
	withheld := []string{
		"controller get secrets kube-system", "controller get secrets slipway", "controller list secrets slurm", "controller create pods kube-system",
		"controller create pods/exec slurm", "controller create serviceaccounts/token slipway", "controller patch deployments.apps slipway",
		"controller get configmaps kube-system", "controller patch configmaps slipway other", "controller update leases.coordination.k8s.io kube-system",
		"controller create clusterrolebindings.rbac.authorization.k8s.io", "controller delete customresourcedefinitions.apiextensions.k8s.io",
		"controller delete validatingadmissionpolicies.admissionregistration.k8s.io", "controller delete machines.cluster.x-k8s.io default",
		"controller patch nodesets.slipway.sh default", "controller create nodes",
		"agent list pods", "agent list pods kube-system", "agent get secrets mesh", "agent delete pods mesh", "agent delete nodes", "agent get configmaps slipway",
		"agent create readinessgates.slipway.sh", "agent create nodemaintenances.slipway.sh", "agent patch nodemaintenances.slipway.sh/status",
		"agent update nodemaintenances.slipway.sh/status", "agent create noderollouts.slipway.sh", "controller create jobs.batch default", "controller create podtemplates slipway",
		"scanner patch nodes", "scanner list pods slipway", "scanner update nodeintegrities.slipway.sh", "scanner get secrets slipway",
	}
	for _, tc := range []struct {
		name, values string
		may, mayNot  []string
	}{
		{
			"no feature", noGates + noMaintenance + "departures.enabled=false",
			[]string{"controller update leases.coordination.k8s.io slipway slipway-controller", "controller list nodeclaims.karpenter.sh", "controller create tokenreviews.authentication.k8s.io"},
			[]string{"controller list nodes", "controller delete nodeclaims.karpenter.sh", "controller list pods slipway", "agent patch nodes"},
		},
		{
			"departures alone", noGates + noMaintenance,
			[]string{"controller watch nodes", "controller list events default", "controller create nodedepartures.slipway.sh"},
			[]string{"controller patch nodes", "controller list events kube-system", "controller list events"},
		},
		{
			"the defaults", "",
			[]string{"controller patch nodes", "controller create pods/eviction default", "agent patch nodes", "agent list pods slipway"},
			[]string{
				"controller delete nodes", "controller create jobs.batch slipway", "controller get secrets slurm", "agent list pods mesh", "scanner list nodes",
				"agent list nodemaintenances.slipway.sh", "agent list noderollouts.slipway.sh",
			},
		},
		{
			"reboots and tasks, without gates", noGates + "reboot.enabled=true maintenance.tasks.enabled=true",
			[]string{"agent watch nodemaintenances.slipway.sh", "controller create jobs.batch slipway", "controller get podtemplates slipway"},
			[]string{"agent patch nodes", "agent patch nodes/status", "controller get podtemplates default"},
		},
		{
			"holding pods", "readiness.holdPods.enabled=true",
			[]string{"agent list pods", "agent list pods kube-system", "agent watch pods", "agent get daemonsets.apps slipway slipway-hold-installer"},
			[]string{"agent delete pods default", "agent get daemonsets.apps slipway another"},
		},
		{
			"NodeSets alone", noGates + noMaintenance + nodeSets,
			[]string{"controller get secrets slurm", "controller create pods slurm", "controller get namespaces slurm slurm", "controller update nodesets.slipway.sh/status default"},
			[]string{"controller list pods", "controller delete pods default", "controller create persistentvolumeclaims default", "controller get namespaces default default"},
		},
		{
			"every feature", clusterAPI + nodeSets + integrity + "agent.podNamespaces={mesh}",
			[]string{"controller delete machines.cluster.x-k8s.io prod", "controller delete nodes", "agent watch pods mesh", "scanner update nodeintegrities.slipway.sh/status"},
			[]string{"controller get secrets prod", "controller delete clusters.cluster.x-k8s.io prod", "agent list pods slurm"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			install(t, cluster, chart, "crds.slipway=false "+tc.values)
			for want, rights := range map[bool][]string{true: tc.may, false: append(tc.mayNot, lo.Without(withheld, tc.may...)...)} {
				for _, right := range rights {
					testenv.Await(t, right, want, func() bool { return may(t, cluster, right) })
				}
			}
		})
	}
}

func TestAGateOrSetOutsideTheNamedNamespacesSaysWhichValueToChange(t *testing.T) {
	t.Parallel()
	cluster := testenv.Start(t, testenv.Options{NoCRDs: true})
	for _, namespace := range []string{"slurm", "gone"} {
		cluster.Run(t, "create", "namespace", namespace)
	}
	const values = "nodesets.enabled=true nodesets.namespaces={slurm,gone} agent.confined=false " + noMaintenance
	install(t, cluster, chart, values)
	cluster.Run(t, "delete", "rolebinding", "--namespace=gone", "slipway-nodesets")
	testenv.Await(t, "the right is gone", false, func() bool { return may(t, cluster, "controller list pods gone") })
	cluster.StartReleasedController(t)

	inside, outside, unbound := testenv.NodeSet("slurm", 1), testenv.NodeSet("default", 1), testenv.NodeSet("gone", 1)
	cluster.Create(t, inside, outside, unbound)
	awaitSet := func(set *v1alpha1.NodeSet, reason, text string, pods int32) {
		t.Helper()
		testenv.Await(t, "reason of the set in "+set.Namespace, reason, func() string { return testenv.SetReady(testenv.Current(t, cluster, set)).Reason })
		expect.Contains(t, testenv.SetReady(testenv.Current(t, cluster, set)).Message, text)
		testenv.Await(t, "its pods", pods, func() int32 { return testenv.Current(t, cluster, set).Status.Replicas })
	}
	awaitSet(inside, v1alpha1.ReasonPodsUnavailable, "", 1)
	awaitSet(outside, v1alpha1.ReasonNamespaceNotAllowed, "add default to the chart's nodesets.namespaces", 0)
	awaitSet(unbound, v1alpha1.ReasonNamespaceNotAllowed, "restore its Role in gone", 0)

	node := testenv.Node("", meshTaint)
	cluster.Create(t, node, podGate("default"))
	cluster.RunPod(t, node.Name, func(p *corev1.Pod) { p.Labels["app"] = "mesh" })
	testenv.Build(t, "cmd/slipway-agent").Start(t, "--gates", "--node-name="+node.Name, "--kubeconfig="+testenv.Kubeconfig(t, cluster.AsAccount(t, "slipway-agent")))
	cluster.AwaitGate(t, node.Name, "mesh", v1alpha1.ReasonNotYetOpen, "add default to the chart's agent.podNamespaces")

	install(t, cluster, chart, values+"agent.podNamespaces={default}")
	cluster.AwaitTaints(t, node.Name)
	awaitSet(unbound, v1alpha1.ReasonPodsUnavailable, "", 1)
}

func TestOnlyAnAuthorizedAccountGetsTheMetrics(t *testing.T) {
	t.Parallel()
	cluster, values := testenv.Start(t, testenv.Options{NoCRDs: true, Workloads: true}), "monitoring.serviceMonitor.enabled=true monitoring.metrics.certSecret=metrics"
	cluster.Run(t, "apply", "--filename=testdata/servicemonitor-crd.yaml")
	cluster.Run(t, "wait", "--for=condition=Established", "crds", "--all")
	install(t, cluster, chart, values)
	endpoint := decodeMonitor(t, render(t, values), "ServiceMonitor/slipway-controller").Spec.Endpoints[0]
	chain, key, err := cert.GenerateSelfSignedCertKey(endpoint.TLSConfig.ServerName, nil, nil)
	expect.NoError(t, err)
	dir, authorities := t.TempDir(), x509.NewCertPool()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	authorities.AppendCertsFromPEM(chain)
	scraper := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities, ServerName: endpoint.TLSConfig.ServerName}}}

	var token string
	testenv.Await(t, "the ServiceMonitor's Secret has a token", true, func() bool {
		credentials := endpoint.Authorization.Credentials
		token = string(testenv.Current(t, cluster, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "slipway", Name: credentials.Name}}).Data[credentials.Key])
		return token != ""
	})
	leader, standby := testenv.FreeAddress(t), testenv.FreeAddress(t)
	cluster.StartReleasedController(t, "--metrics-cert-dir="+dir, "--metrics-bind-address="+leader)
	cluster.StartReleasedReplica(t, "--metrics-cert-dir="+dir, "--metrics-bind-address="+standby)

	for _, address := range []string{leader, standby} {
		for bearer, want := range map[string]int{token: http.StatusOK, "": http.StatusUnauthorized, cluster.AsAccount(t, "slipway-agent").BearerToken: http.StatusForbidden} {
			testenv.Await(t, "the answer of "+address, want, func() int {
				request := lo.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, endpoint.Scheme+"://"+address+"/metrics", nil))
				request.Header.Set("Authorization", "Bearer "+bearer)
				reply, err := scraper.Do(request)
				if err != nil {
					return 0
				}
				defer reply.Body.Close()
				return reply.StatusCode
			})
		}
	}
	expect.Equal(t, "the scraper's account may do more", may(t, cluster, "metrics-reader list pods slipway"), false)
}
