// Command mutants takes each safeguard out of the lifecycle in turn, and fails
// unless the property test catches that. It first checks that the test passes
// on the unchanged source. The edits go to the compiler as an overlay, so the
// checkout stays as it is. Arguments choose safeguards by a part of their names.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-sh/slipway/test/framework/components"
)

const schedules = "10000"

var brokenGuarantee = regexp.MustCompile(`failed after (\d+) tests: broken: ([^:]+)`)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, chosen []string) error {
	root, err := components.Checkout()
	if err != nil {
		return err
	}
	mutants := slices.DeleteFunc(safeguards(), func(s safeguard) bool {
		return len(chosen) > 0 && !slices.ContainsFunc(chosen, func(part string) bool { return strings.Contains(s.name, part) })
	})
	if len(mutants) == 0 {
		return fmt.Errorf("no safeguard has any of %q in its name", chosen)
	}
	// A mutant counts as caught when the test fails, which proves nothing if the test fails anyway.
	fmt.Printf("Checking that %s schedules pass with every safeguard in place\n", schedules)
	if output, err := runPropertyTest(ctx, root); err != nil {
		return fmt.Errorf("the property test fails with no safeguard taken out: %w\n%.2000s", err, output)
	}
	var missed error
	fmt.Printf("%-58s %9s  %s\n", "WITHOUT", "SCHEDULES", "BREAKS")
	for _, s := range mutants {
		output, err := testWithout(ctx, root, s)
		if found := brokenGuarantee.FindStringSubmatch(output); found != nil {
			fmt.Printf("%-58s %9s  %s\n", s.name, found[1], found[2])
			continue
		}
		fmt.Printf("%-58s %9s  NOT CAUGHT\n", s.name, "")
		missed = errors.Join(missed, fmt.Errorf("without %s: %w\n%.2000s", s.name, cmp.Or(err, errors.New(schedules+" schedules passed")), output))
	}
	return missed
}

// testWithout returns the output of the property test without the safeguard.
func testWithout(ctx context.Context, root string, s safeguard) (string, error) {
	mutated, err := s.remove(root)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "slipway-mutant-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	source, overlay := filepath.Join(scratch, "mutant.go"), filepath.Join(scratch, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, s.file): source}})
	if err := errors.Join(err, os.WriteFile(source, []byte(mutated), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	return runPropertyTest(ctx, root, "-overlay="+overlay)
}

func runPropertyTest(ctx context.Context, root string, buildFlags ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"test"}, buildFlags, []string{
		"-vet=off", "-count=1", "-timeout=1h", "./test/simulation/property", "-rapid.checks=" + schedules, "-rapid.shrinktime=0",
	})...)
	cmd.Dir = root
	output, err := cmd.CombinedOutput()
	return string(output), err
}
