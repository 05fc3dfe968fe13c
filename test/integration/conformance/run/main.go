// Command run runs Karpenter's own lifecycle specs against Slipway's controller.
//
// It takes them from the Karpenter module that go.mod requires, points their one
// import of the package under test at the adapter, and hands them to "go test"
// as an overlay. Nothing is written into the checkout.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/slipway-sh/slipway/test/framework/components"
)

const (
	upstream = "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	adapter  = "github.com/slipway-sh/slipway/test/integration/conformance/lifecycle"
	// wantSpecs is how many the required version has. Fewer would mean that some went missing.
	wantSpecs = 81
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	assets, err := components.Ensure(ctx, os.Stderr)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "slipway-conformance-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	overlay, err := writeOverlay(ctx, scratch)
	if err != nil {
		return err
	}

	report := filepath.Join(scratch, "report.json")
	// Vet is off because it cannot read files that exist only in an overlay.
	test := exec.CommandContext(ctx, "go", "test", "-overlay="+overlay, "-vet=off", "-count=1", "-timeout=15m", adapter,
		"-ginkgo.no-color", "-ginkgo.json-report="+report)
	test.Env = append(os.Environ(),
		"KUBEBUILDER_ASSETS="+assets, "K8S_VERSION="+components.KubernetesVersion, "USE_EXISTING_CLUSTER=false",
		"KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=2m")
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	testErr := test.Run()
	if err := summarize(report); err != nil {
		return err
	}
	return testErr
}

func writeOverlay(ctx context.Context, scratch string) (string, error) {
	list := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", upstream, adapter)
	list.Stderr = os.Stderr
	dirs, err := list.Output()
	if err != nil {
		return "", fmt.Errorf("finding the specs: %w", err)
	}
	from, to, _ := strings.Cut(strings.TrimSpace(string(dirs)), "\n")
	entries, err := os.ReadDir(from)
	if err != nil {
		return "", err
	}

	replace := map[string]string{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		source, err := os.ReadFile(filepath.Join(from, entry.Name()))
		if err != nil {
			return "", err
		}
		redirected := filepath.Join(scratch, entry.Name())
		if err := os.WriteFile(redirected, bytes.ReplaceAll(source, []byte(`"`+upstream+`"`), []byte(`"`+adapter+`"`)), 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(to, entry.Name())] = redirected
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o600)
}

// summarize fails unless every spec ran and passed. A skipped one would not fail "go test".
func summarize(report string) error {
	content, err := os.ReadFile(report)
	if err != nil {
		return fmt.Errorf("the specs did not finish: %w", err)
	}
	var suites []types.Report
	if err := json.Unmarshal(content, &suites); err != nil {
		return fmt.Errorf("reading the specs' report: %w", err)
	}
	var specs types.SpecReports
	for _, suite := range suites {
		specs = append(specs, suite.SpecReports.WithLeafNodeType(types.NodeTypeIt)...)
	}
	passed, failed := specs.CountWithState(types.SpecStatePassed), specs.CountWithState(types.SpecStateFailureStates)
	fmt.Printf("conformance: %d passed, %d failed, %d skipped\n", passed, failed, len(specs)-passed-failed)
	if passed != wantSpecs || len(specs) != wantSpecs {
		return fmt.Errorf("%d of %d specs passed; all %d must", passed, len(specs), wantSpecs)
	}
	return nil
}
