// Command mutants takes each safeguard out of the source in turn, and fails
// unless its property test catches that. It first checks that the test passes
// on the unchanged source. The edits go to the compiler as an overlay, so the
// checkout stays as it is. Arguments choose safeguards by a part of their names.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	var missed error
	found := false
	all := safeguards()
	for _, test := range slices.Sorted(maps.Keys(all)) {
		mutants := slices.DeleteFunc(all[test], func(s safeguard) bool {
			return len(chosen) > 0 && !slices.ContainsFunc(chosen, func(part string) bool { return strings.Contains(s.name, part) })
		})
		if len(mutants) > 0 {
			found, missed = true, errors.Join(missed, check(ctx, root, test, mutants))
		}
	}
	if !found {
		return fmt.Errorf("no safeguard has any of %q in its name", chosen)
	}
	return missed
}

// check returns an error unless the test passes as it is, and fails without each of the safeguards.
func check(ctx context.Context, root, test string, mutants []safeguard) error {
	// A mutant counts as caught when the test fails, which proves nothing if the test fails anyway.
	fmt.Printf("Checking that %s schedules of %s pass with every safeguard in place\n", schedules, test)
	if output, err := runPropertyTest(ctx, root, test); err != nil {
		return fmt.Errorf("the property test fails with no safeguard taken out: %w\n%.2000s", err, output)
	}
	var missed error
	fmt.Printf("%-58s %9s  %s\n", "WITHOUT", "SCHEDULES", "BREAKS")
	for _, s := range mutants {
		output, err := testWithout(ctx, root, test, s)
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
func testWithout(ctx context.Context, root, test string, s safeguard) (string, error) {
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
	return runPropertyTest(ctx, root, test, "-overlay="+overlay)
}

func runPropertyTest(ctx context.Context, root, test string, buildFlags ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"test"}, buildFlags, []string{
		"-vet=off", "-count=1", "-timeout=1h", "-run=" + test, "./test/simulation/property", "-rapid.checks=" + schedules, "-rapid.shrinktime=0",
	})...)
	cmd.Dir = root
	output, err := cmd.CombinedOutput()
	return string(output), err
}
