package remote_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/pkg/provider/remote"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// New contacts nothing, so these hosts are only names.
func TestNewChecksTheConfiguration(t *testing.T) {
	const secure = "https://fleet.invalid"
	for _, tc := range []struct {
		name   string
		config remote.Config
		err    string
	}{
		{name: "https", config: remote.Config{URL: secure + ":8443/api/"}},
		{name: "plain HTTP on loopback", config: remote.Config{URL: "http://[::1]:8080"}},
		{name: "plain HTTP by choice", config: remote.Config{URL: "http://fleet.invalid", AllowPlainHTTP: true}},
		{"plain HTTP elsewhere", remote.Config{URL: "http://fleet.invalid"}, "use https"},
		{"no scheme", remote.Config{URL: "fleet.invalid:8443"}, "must look like https://"},
		{"a password", remote.Config{URL: "https://me:secret@fleet.invalid"}, "put credentials in a token file"},
		{"a CA that would not be used", remote.Config{URL: "http://localhost", CAFile: "ca.crt"}, "would not be used"},
		{"a CA file that is not PEM", remote.Config{URL: secure, CAFile: writeFile(t, "hello")}, "no PEM certificate"},
		{"a missing token file", remote.Config{URL: secure, TokenFile: "missing"}, "open missing"},
		{"an empty token file", remote.Config{URL: secure, TokenFile: writeFile(t, "\n")}, "is empty"},
		{"a token file with more in it", remote.Config{URL: secure, TokenFile: writeFile(t, "Bearer secret")}, "the token alone"},
		{"a negative timeout", remote.Config{URL: secure, Timeout: -1}, "may not be negative"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := remote.New(nil, tc.config)
			expect.ErrorHas(t, err, tc.err)
			if err != nil && strings.Contains(err.Error(), "secret") {
				t.Errorf("the error gives the secret away: %v", err)
			}
		})
	}
}

func TestTheTokenIsReadForEachRequestHoweverItWasSaved(t *testing.T) {
	_, service := newFleet(t, fleet.Options{Token: "abc"})
	path := writeFile(t, "old")
	r := newRig(t, service, func(c *remote.Config) { c.TokenFile = path })
	_, err := r.List(t.Context())
	expect.ErrorHas(t, err, "401")

	for name, content := range map[string]string{
		"bare":                   "abc",
		"with a line break":      "abc\n",
		"by Notepad":             "\uFEFFabc\r\n",
		"by PowerShell's output": "\xff\xfea\x00b\x00c\x00\r\x00\n\x00",
	} {
		t.Run(name, func(t *testing.T) {
			expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
			_, err := r.List(t.Context())
			expect.NoError(t, err)
		})
	}
}

func TestTLSAndAPathPrefix(t *testing.T) {
	_, service := newFleet(t, fleet.Options{})
	server := httptest.NewUnstartedServer(http.StripPrefix("/fleet", service))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, tc := range []struct{ name, caFile, err string }{
		{name: "an unknown authority is refused", err: "unknown authority"},
		{name: "the CA file's is trusted", caFile: writeFile(t, authority)},
		{name: "also when Windows saved it", caFile: writeFile(t, "\uFEFF"+strings.ReplaceAll(authority, "\n", "\r\n"))},
	} {
		t.Run(tc.name, func(t *testing.T) {
			provider, err := remote.New(nil, remote.Config{URL: server.URL + "/fleet/", CAFile: tc.caFile})
			expect.NoError(t, err)
			_, err = provider.List(t.Context())
			expect.ErrorHas(t, err, tc.err)
		})
	}
}
