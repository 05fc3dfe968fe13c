package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// install returns the release's notes.
func install(t *testing.T, cluster *testenv.Env, dir, values string) string {
	t.Helper()
	return cluster.Helm(t, append([]string{"upgrade", "--install", "slipway", dir, "--namespace=slipway", "--create-namespace"}, set(values)...)...)
}

func TestOurCRDsUpgradeWithTheReleaseAndOutliveIt(t *testing.T) {
	t.Parallel()
	cluster := testenv.Start(t, testenv.Options{NoCRDs: true})
	older := t.TempDir()
	expect.NoError(t, os.CopyFS(older, os.DirFS(chart)))
	file := filepath.Join(older, "files/crds/slipway.sh_remotenodeclasses.yaml")
	definition, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(definition), "name: Ready", "name: Older", 1)), 0o600))

	expect.Contains(t, install(t, cluster, older, ""), "rollout status deployment/slipway-controller")
	cluster.Run(t, "wait", "--for=condition=Established", "crds", "--all")
	cluster.Shell(t, `echo '{"apiVersion": "slipway.sh/v1alpha1", "kind": "RemoteNodeClass", "metadata": {"name": "mine"}}' | kubectl create --filename=-`)
	columns := func() string {
		return cluster.Run(t, "get", "crd/remotenodeclasses.slipway.sh", "--output=jsonpath={.spec.versions[0].additionalPrinterColumns[0].name}")
	}
	expect.Equal(t, "first column", columns(), "Older")

	expect.Contains(t, install(t, cluster, chart, remote), "kubectl apply -f examples/nodepool.yaml")
	expect.Equal(t, "first column after the upgrade", columns(), "Ready")

	cluster.Helm(t, "uninstall", "slipway", "--namespace=slipway")
	expect.Contains(t, cluster.Run(t, "get", "remotenodeclasses"), "mine")
	install(t, cluster, chart, "")
	expect.Contains(t, cluster.Run(t, "get", "remotenodeclasses"), "mine")
}

func TestAnUpgradeMayNotAbandonMachines(t *testing.T) {
	t.Parallel()
	cluster := testenv.Start(t, testenv.Options{})
	// The CRDs are there already, as after --install-crds.
	cluster.Helm(t, append([]string{"install", "slipway", chart, "--namespace=slipway", "--create-namespace", "--take-ownership", "--force-conflicts"}, set(remote)...)...)
	claim := testenv.Claim()
	cluster.Create(t, claim)

	code, _, stderr := testenv.Helm(t).Run(t, []string{"KUBECONFIG=" + cluster.Kubeconfig}, "upgrade", "slipway", chart, "--namespace=slipway", "--set=image.tag=v2")
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, stderr, "from remote to none", claim.Name)

	cluster.ForceDelete(t, claim)
	expect.Contains(t, install(t, cluster, chart, "image.tag=v2"), "provider none")
}

func TestAnUpgradeMayNotAbandonACordonedNode(t *testing.T) {
	t.Parallel()
	cluster := testenv.Start(t, testenv.Options{NoCRDs: true})
	install(t, cluster, chart, "maintenance.limitPer.rack=1 maintenance.limitPer.zone=50% readiness.enabled=false")
	cluster.Run(t, "wait", "--for=condition=Established", "crds", "--all")
	node := testenv.Node("")
	request := testenv.Maintenance(node.Name)
	cluster.Create(t, node, request)
	cluster.StartReleasedController(t)
	cluster.AwaitMaintenance(t, request, "Drained", "")

	code, _, stderr := testenv.Helm(t).Run(t, []string{"KUBECONFIG=" + cluster.Kubeconfig}, "upgrade", "slipway", chart, "--namespace=slipway", "--set="+strings.TrimSpace(noMaintenance))
	expect.Equal(t, "exit code", code, 1)
	expect.Contains(t, stderr, node.Name, request.Name)

	cluster.Run(t, "delete", "nodemaintenances", "--all", "--timeout=1m")
	install(t, cluster, chart, noMaintenance)
	cluster.Helm(t, "rollback", "slipway", "1", "--namespace=slipway")
	expect.Contains(t, cluster.Run(t, "get", "roles", "--namespace=node-maintenance"), "slipway-maintenance")
}
