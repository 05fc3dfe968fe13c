package slurm_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/nodeset/slurm"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                      "",
		"login,gpu[01-03,07]":   "login gpu01 gpu02 gpu03 gpu07",
		"w-[9-11]":              "w-9 w-10 w-11",
		"r[1-2]n[1,3].internal": "r1n1.internal r1n3.internal r2n1.internal r2n3.internal",
	} {
		expect.Equal(t, list, lo.Must(slurm.Expand(list)), strings.Fields(want))
	}
	for list, refusal := range map[string]string{"a[1": "brackets", "a[[1]]": "brackets", "a[3-1]": "no range", "a[]": "no range", "a[0-99999999999]": "over"} {
		_, err := slurm.Expand(list)
		expect.ErrorHas(t, err, refusal)
	}
}

func TestANodeIsBusyUnlessItsStateRulesThatOut(t *testing.T) {
	for states, busy := range map[string]bool{
		"IDLE DRAIN": false, "DOWN NOT_RESPONDING": false, "MIXED DRAIN": true, "ALLOCATED": true, "IDLE COMPLETING DRAIN": true, "NEWFANGLED": true, "": true,
	} {
		expect.Equal(t, states, slurm.Node{State: strings.Fields(states)}.Busy(), busy)
	}
}

func TestAnEndpointThatIsNotSlurmGetsNoFurther(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/moved/") {
			http.Redirect(w, r, "/", http.StatusFound)
		}
		_, _ = io.WriteString(w, "a private page")
	}))
	defer server.Close()
	for path, refusal := range map[string]string{"/moved": "status 302", "/": "not in the form of v0.0.42"} {
		_, err := slurm.Client{HTTP: lo.Must(slurm.NewHTTP(nil)), URL: server.URL + path}.Nodes(t.Context())
		expect.ErrorHas(t, err, refusal)
		expect.Equal(t, "the body is shown", strings.Contains(err.Error(), "private"), false)
	}
}
