// Package expect has the assertions that all tests share. Each ends the test when it fails.
// It imports nothing of Kubernetes, so that a unit test stays quick to link.
package expect

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// NoError fails the test on an error.
func NoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless the values are equal. Nil and empty count as equal.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test unless text has every part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in: %s", part, text)
		}
	}
}

// ErrorHas fails the test unless err has the text, or is nil if the text is empty.
func ErrorHas(t *testing.T, err error, text string) {
	t.Helper()
	switch {
	case text == "":
		NoError(t, err)
	case err == nil:
		t.Fatalf("no error, want one with %q", text)
	default:
		Contains(t, err.Error(), text)
	}
}
