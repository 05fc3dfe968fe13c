package remote_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	clocktesting "k8s.io/utils/clock/testing"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var cluster testenv.Env

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// rig is a provider with a class of its own, and a service to talk to.
type rig struct {
	*remote.Provider
	t        *testing.T
	class    *v1alpha1.RemoteNodeClass
	clock    *clocktesting.FakeClock
	requests atomic.Int32
}

func newRig(t *testing.T, service http.Handler, edits ...func(*remote.Config)) *rig {
	r := &rig{t: t, clock: clocktesting.NewFakeClock(time.Now()), class: &v1alpha1.RemoteNodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: testenv.Name("class")},
		Spec:       v1alpha1.RemoteNodeClassSpec{Parameters: map[string]string{"image": "debian-13"}},
	}}
	cluster.Create(t, r.class)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requests.Add(1)
		service.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)

	config := remote.Config{URL: server.URL, Clock: r.clock}
	for _, edit := range edits {
		edit(&config)
	}
	var err error
	r.Provider, err = remote.New(cluster.Client, config)
	expect.NoError(t, err)
	return r
}

// newFleet returns the reference service, and a handler for it that fails the
// test if either side of an exchange departs from openapi.yaml.
func newFleet(t *testing.T, options fleet.Options) (*fleet.Fleet, http.Handler) {
	machines, document := fleet.New(options), loadDocument(t)
	t.Cleanup(machines.Close)
	return machines, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		item := document.Paths.Find(req.URL.Path)
		request := &openapi3filter.RequestValidationInput{
			Request: req,
			Route:   &routers.Route{Spec: document, PathItem: item, Operation: item.GetOperation(req.Method)},
			Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}
		if err := openapi3filter.ValidateRequest(req.Context(), request); err != nil {
			t.Errorf("%s %s: %v", req.Method, req.URL, err)
		}
		reply := httptest.NewRecorder()
		machines.ServeHTTP(reply, req)
		if err := openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: request, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())),
		}); err != nil {
			t.Errorf("the reply to %s %s: %v", req.Method, req.URL, err)
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

// loadDocument closes every object of the document, so that a field that only
// the Go code knows is an error.
func loadDocument(t *testing.T) *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromFile("openapi.yaml")
	expect.NoError(t, err)
	for _, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	expect.NoError(t, document.Validate(t.Context()))
	return document
}

// answering gives every request the same reply.
func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// exceptCreate serves launches with another handler.
func exceptCreate(service, instead http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", service)
	mux.Handle("POST /v1/instances", instead)
	return mux
}

func (r *rig) claim() *v1.NodeClaim {
	claim := testenv.Claim()
	claim.UID, claim.Spec.NodeClassRef = uuid.NewUUID(), testenv.ClassRef(r.class.Name)
	return claim
}

func (r *rig) pool() *v1.NodePool {
	pool := testenv.Pool()
	pool.Spec.Template.Spec.NodeClassRef = testenv.ClassRef(r.class.Name)
	return pool
}

func (r *rig) create(claim *v1.NodeClaim) *v1.NodeClaim {
	r.t.Helper()
	launched, err := r.Create(r.t.Context(), claim)
	expect.NoError(r.t, err)
	return launched
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
