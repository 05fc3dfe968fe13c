//go:build e2e

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// Namespace is the release's, and also its name.
const Namespace = "slipway"

// Install installs or upgrades the packaged chart, with values as for --set, and waits for its pods.
func (c *Cluster) Install(t *testing.T, values ...string) {
	t.Helper()
	c.Helm(t, installArgs(t, "", values)...)
}

// InstallPrevious is like Install, for the last release. The machines must have booted with PreviousImages.
func (c *Cluster) InstallPrevious(t *testing.T, values ...string) {
	t.Helper()
	c.Helm(t, installArgs(t, "previous", values)...)
}

// PreviousImages returns the archives of the last release's images.
func PreviousImages() []string {
	return []string{dist("previous-controller.oci.tar"), dist("previous-agent.oci.tar")}
}

func installArgs(t *testing.T, folder string, values []string) []string {
	charts, err := filepath.Glob(dist(filepath.Join(folder, "slipway-*.tgz")))
	expect.NoError(t, err)
	expect.Equal(t, "packaged charts", len(charts), 1)
	return []string{
		"upgrade", "--install", "--reset-values", Namespace, charts[0], "--namespace=" + Namespace, "--create-namespace",
		"--wait", "--timeout=3m", "--set=" + strings.Join(values, ","),
	}
}

// ExpectLog checks that one of the release's pods has logged the text.
func (c *Cluster) ExpectLog(t *testing.T, text string) {
	t.Helper()
	expect.Contains(t, strings.Join(slices.Collect(maps.Values(c.podLogs(Namespace))), ""), text)
}

// Uninstall follows docs/install.md. Before Helm's part, it checks that the release's pods were refused nothing. Later they may be,
// since Helm removes their roles without waiting for them to stop.
func (c *Cluster) Uninstall(t *testing.T) {
	t.Helper()
	expect.Contains(t, c.Plugin(t, "uninstall", "--yes"), "helm uninstall "+Namespace)
	c.audit.ExpectNoRefusals(t)
	logs := c.podLogs(Namespace)
	expect.Equal(t, "there are logs", len(logs) > 0, true)
	for pod, log := range logs {
		for line := range strings.Lines(log) {
			if strings.Contains(strings.ToLower(line), "forbidden") && !testenv.KindUnknownToAdmission(line) {
				t.Errorf("%s was refused something: %s", pod, line)
			}
		}
	}
	c.Helm(t, "uninstall", Namespace, "--namespace="+Namespace, "--wait")
}

// Plugin runs kubectl-slipway, and returns all that it says, on one line.
func (c *Cluster) Plugin(t *testing.T, args ...string) string {
	t.Helper()
	_, stdout, stderr := testenv.Binary(filepath.Join(os.Getenv(envHome), "kubectl-slipway")).Run(t, []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + t.TempDir()}, args...)
	t.Log(stdout, stderr)
	return strings.Join(strings.Fields(stdout+stderr), " ")
}

// StartKarpenter runs Karpenter's own controller, with its kwok provider. Its CRDs must be there.
func (c *Cluster) StartKarpenter(t *testing.T) {
	t.Helper()
	testenv.AwaitLog(t, testenv.Binary("env").Start(t, "KUBECONFIG="+c.Kubeconfig, "SYSTEM_NAMESPACE=kube-system", "LEADER_ELECTION_NAMESPACE=kube-system",
		filepath.Join(os.Getenv(envHome), "karpenter")), "Starting workers")
}
