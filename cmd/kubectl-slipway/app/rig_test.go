package app_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/app"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var (
	cluster testenv.Env
	update  = flag.Bool("update", false, "Rewrite the files in testdata/golden.")
)

// The commands see the whole cluster, so the tests take turns.
func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// A user runs the plugin in this process.
type user struct {
	*testing.T
	kubeconfig, stdin string
	// now is the real time if it is zero.
	now time.Time
}

func admin(t *testing.T) user {
	return user{T: t, kubeconfig: cluster.Kubeconfig}
}

type result struct {
	code           int
	stdout, stderr string
}

func (u user) run(args ...string) result {
	var stdout, stderr bytes.Buffer
	if u.now.IsZero() {
		u.now = time.Now()
	}
	app := &app.App{In: strings.NewReader(u.stdin), Out: &stdout, Err: &stderr, Clock: clocktesting.NewFakePassiveClock(u.now)}
	code := app.Run(u.Context(), append([]string{"--kubeconfig=" + u.kubeconfig, "--cache-dir=" + u.TempDir()}, args...))
	return result{code, stdout.String(), stderr.String()}
}

// expect runs a command line, and checks its exit code and parts of what it says, however those are wrapped.
func (u user) expect(line string, code int, parts ...string) result {
	u.Helper()
	got := u.run(strings.Fields(line)...)
	expect.Contains(u.T, strings.Join(strings.Fields(got.stdout+got.stderr), " "), parts...)
	expect.Equal(u.T, "exit code of "+line+":\n"+got.stdout+got.stderr, got.code, code)
	return got
}

// transcript runs command lines, and returns them with all that they say.
func (u user) transcript(lines ...string) string {
	var out strings.Builder
	for _, line := range lines {
		got := u.run(strings.Fields(line)...)
		fmt.Fprintf(&out, "$ kubectl slipway %s\n%s%s[exit code %d]\n", line, got.stdout, got.stderr, got.code)
	}
	return out.String()
}

// golden compares text with the test's file, and holds it to 80 columns. A command to copy is never wrapped.
func golden(t *testing.T, text string) {
	t.Helper()
	file := filepath.Join("testdata", "golden", regexp.MustCompile(`\W+|_`).ReplaceAllString(strings.ToLower(strings.TrimPrefix(filepath.Base(t.Name()), "Test")), "-")+".txt")
	if *update {
		expect.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		expect.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	}
	want, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.Equal(t, file, text, string(want))
	for line := range strings.Lines(text) {
		if len(line) > 81 && !strings.HasPrefix(strings.TrimSpace(line), "$ ") && !strings.HasPrefix(line, "error: ") {
			t.Errorf("this line is too wide: %s", line)
		}
	}
}
