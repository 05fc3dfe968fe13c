package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/components"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// Run runs kubectl on the cluster, and returns its output.
func (e *Env) Run(t *testing.T, args ...string) string {
	t.Helper()
	return e.mustRun(t, e.Kubectl(), args...)
}

// Shell runs a script that has kubectl on its PATH.
func (e *Env) Shell(t *testing.T, script string) {
	t.Helper()
	e.mustRun(t, "sh", "-ec", script)
}

// Helm runs helm on the cluster, and returns its output.
func (e *Env) Helm(t *testing.T, args ...string) string {
	t.Helper()
	return e.mustRun(t, string(Helm(t)), args...)
}

// Helm installs helm if need be.
func Helm(t *testing.T) Binary {
	t.Helper()
	dir, err := components.Ensure(t.Context(), os.Stderr, components.Helm)
	expect.NoError(t, err)
	return Binary(filepath.Join(dir, components.Helm))
}

func (e *Env) mustRun(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + e.Kubeconfig, "PATH=" + filepath.Dir(e.Kubectl()) + ":" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", filepath.Base(program), strings.Join(args, " "), err, output)
	}
	return string(output)
}
