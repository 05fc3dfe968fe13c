//go:build e2e

// Package clusterapi tests the chart under Cluster API's real core controller, in a management cluster of its own.
package clusterapi

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/slipway-sh/slipway/test/e2e"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const examples = "../../../examples/clusterapi/"

func TestMain(m *testing.M) {
	os.Exit(e2e.Main(m))
}

// startManagement returns the namespace in which the Cluster "prod" stands for the workload cluster.
func startManagement(t *testing.T, workload *e2e.Cluster, audit testenv.Audit) capi.Namespace {
	there := capi.Namespace{Name: "prod", Env: testenv.Start(t, testenv.Options{
		NoCRDs: true, Workloads: true, Address: e2e.SecondAddress,
		APIServerArgs: append(audit.Flags, "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"),
	})}
	startCore(t, there.Env)
	there.Run(t, "create", "namespace", there.Name)
	expect.NoError(t, there.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: there.Name, Name: "prod-kubeconfig", Labels: map[string]string{"cluster.x-k8s.io/cluster-name": "prod"}},
		Data:       map[string][]byte{"value": lo.Must(os.ReadFile(workload.Kubeconfig))},
	}))
	there.Add(t, "FleetCluster", "prod", `{"status": {"initialization": {"provisioned": true}, "failureDomains": [{"name": "rack-1"}]}}`)
	there.Add(t, "FleetControlPlane", "prod", `{"status": {"externalManagedControlPlane": true, "initialization": {"controlPlaneInitialized": true}}}`)
	there.Add(t, "Cluster", "prod", `{"spec": {
		"controlPlaneEndpoint": {"host": "kubernetes", "port": 443},
		"infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "FleetCluster", "name": "prod"},
		"controlPlaneRef": {"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "FleetControlPlane", "name": "prod"}}}`)
	return there
}

// startCore runs Cluster API's controller, with its admission webhooks.
func startCore(t *testing.T, management *testenv.Env) {
	core, source := e2e.ClusterAPI()
	expect.NoError(t, capi.Install(management, source))
	hooks := envtest.WebhookInstallOptions{Paths: []string{filepath.Join(source, "config/webhook/manifests.yaml")}, LocalServingHost: "127.0.0.1"}
	expect.NoError(t, hooks.Install(management.Config))
	health := testenv.FreeAddress(t)
	core.Start(t, "--kubeconfig="+management.Kubeconfig, fmt.Sprint("--webhook-port=", hooks.LocalServingPort), "--webhook-cert-dir="+hooks.LocalServingCertDir,
		"--health-addr="+health, "--diagnostics-address=0", "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")
	testenv.AwaitPage(t, "http://"+health+"/readyz")
}
