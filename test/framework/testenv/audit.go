package testenv

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// Audit is an API server's log of one group's requests. It also has the refusals that a program does not log.
type Audit struct {
	// Flags are for the API server.
	Flags []string
	log   string
}

// NewAudit prepares one.
func NewAudit(t *testing.T, group string) Audit {
	t.Helper()
	dir := t.TempDir()
	policy, log := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "audit.log")
	expect.NoError(t, os.WriteFile(policy, fmt.Appendf(nil,
		"apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: Metadata, userGroups: [%q]}]", group), 0o600))
	return Audit{Flags: []string{"--audit-policy-file=" + policy, "--audit-log-path=" + log}, log: log}
}

// A Request is one line of the log.
type Request struct {
	Verb, RequestURI       string
	User, ImpersonatedUser struct{ Username string }
	ResponseStatus         struct {
		Code    int
		Message string
	}
}

// Requests returns those so far, and fails the test if there is none.
func (a Audit) Requests(t *testing.T) (all []Request) {
	t.Helper()
	content, err := os.ReadFile(a.log)
	if err != nil || len(content) == 0 {
		t.Errorf("no request was logged: %v", err)
	}
	for line := range bytes.Lines(content) {
		// The server may be amid its last line.
		if r := (Request{}); json.Unmarshal(line, &r) == nil {
			all = append(all, r)
		}
	}
	return all
}

// KindUnknownToAdmission holds for a refusal that no role could prevent. The plugin that checks owner
// references learns of a new CRD up to 30 seconds late, and the client's retry then succeeds.
func KindUnknownToAdmission(refusal string) bool {
	return strings.Contains(refusal, "cannot find RESTMapping")
}

// ExpectNoRefusals fails the test if the group was forbidden a request.
func (a Audit) ExpectNoRefusals(t *testing.T) {
	t.Helper()
	for _, r := range a.Requests(t) {
		if r.ResponseStatus.Code == http.StatusForbidden && !KindUnknownToAdmission(r.ResponseStatus.Message) {
			t.Errorf("%s was refused %s %s: %s", r.User.Username, r.Verb, r.RequestURI, r.ResponseStatus.Message)
		}
	}
}
