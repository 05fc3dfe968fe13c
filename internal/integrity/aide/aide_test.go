package aide_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-sh/slipway/internal/integrity/aide"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// These programs stand in for an AIDE that misbehaves. The tests of pkg/integrity run the real one.
func TestWhatAProgramSaysIsCheckedAndBounded(t *testing.T) {
	for script, want := range map[string]string{
		`echo '{"number_of_entries": {"total": 1}}'; exit 4`:     "does not agree with its exit code 4",
		`echo '{"number_of_entries": {"total": 1}}'; kill -9 $$`: "signal: killed",
		`yes 'ERROR: x' | head -c 1000000 >&2; exit 17`:          "... (exit status 17)",
		`echo "niceness $(nice), $(ionice)" >&2; exit 17`:        "niceness 19, best-effort: prio 7",
	} {
		program := filepath.Join(t.TempDir(), "aide")
		expect.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700))
		_, err := aide.Runner{Program: program}.Snapshot(t.Context(), "/etc p\n", t.TempDir())
		expect.ErrorHas(t, err, want)
	}
}
