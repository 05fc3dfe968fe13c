package machines

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// The operations of the protocol.
const (
	listTypes      = "GET " + remoteapi.PathInstanceTypes
	listInstances  = "GET " + remoteapi.PathInstances
	createInstance = "POST " + remoteapi.PathInstances
	getInstance    = "GET " + remoteapi.PathInstance
	deleteInstance = "DELETE " + remoteapi.PathInstance
)

// A fault answers a request in place of the fleet, which it may call.
type fault func(w http.ResponseWriter, req *http.Request, fleet http.Handler)

// service is the fleet's, with faults. A fault or a count is for an operation, or for "OPERATION CLASS".
type service struct {
	fleet *fleet.Fleet

	mu     sync.Mutex
	faults map[string]fault
	counts map[string]int
}

// set replaces all faults.
func (s *service) set(faults map[string]fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

func (s *service) count(operation string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[operation]
}

func (s *service) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	create := remoteapi.CreateRequest{NodeClass: req.URL.Query().Get(remoteapi.ParamNodeClass)}
	_ = json.Unmarshal(body, &create)
	operation := req.Method + " " + req.URL.Path
	forClass := operation + " " + create.NodeClass

	s.mu.Lock()
	s.counts = lo.Assign(s.counts, map[string]int{operation: s.counts[operation] + 1, forClass: s.counts[forClass] + 1})
	wrong := lo.ValueOr(s.faults, forClass, s.faults[operation])
	s.mu.Unlock()
	if wrong == nil {
		s.fleet.ServeHTTP(w, req)
		return
	}
	wrong(w, req, s.fleet)
}

func answer(status int, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func noItems() fault  { return answer(http.StatusOK, `{"items":[]}`) }
func notFound() fault { return answer(http.StatusNotFound, `{"code":"NotFound"}`) }
func failure() fault  { return answer(http.StatusInternalServerError, "the database is down") }

// lostReply does what is asked, and then reports a failure.
func lostReply(w http.ResponseWriter, req *http.Request, fleet http.Handler) {
	fleet.ServeHTTP(httptest.NewRecorder(), req)
	failure()(w, req, fleet)
}

func noReply(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
	<-req.Context().Done()
}

func tooManyRequests(retryAfter string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

// endless gives the true first page a thousand times over on each page, and always has a next page.
func endless(w http.ResponseWriter, req *http.Request, fleet http.Handler) {
	req.URL.RawQuery = ""
	var page struct{ Items []json.RawMessage }
	reply := httptest.NewRecorder()
	fleet.ServeHTTP(reply, req)
	_ = json.Unmarshal(reply.Body.Bytes(), &page)
	item := string(lo.FirstOr(page.Items, json.RawMessage("{}")))
	_, _ = io.WriteString(w, `{"items":[`+strings.Repeat(item+",", 999)+item+`],"nextPageToken":"`+testenv.Name("page")+`"}`)
}

// edited changes each instance in the true reply. One whose ClaimUID is cleared is left out of a list.
func edited(change func(*remoteapi.Instance)) fault {
	return func(w http.ResponseWriter, req *http.Request, fleet http.Handler) {
		reply := httptest.NewRecorder()
		fleet.ServeHTTP(reply, req)
		w.WriteHeader(reply.Code)
		var one remoteapi.Instance
		var page remoteapi.Page[remoteapi.Instance]
		switch body := reply.Body.Bytes(); {
		case json.Unmarshal(body, &page) == nil && page.Items != nil:
			page.Items = lo.FilterMap(page.Items, func(i remoteapi.Instance, _ int) (remoteapi.Instance, bool) {
				change(&i)
				return i, i.ClaimUID != ""
			})
			_ = json.NewEncoder(w).Encode(page)
		case json.Unmarshal(body, &one) == nil && one.ClaimUID != "":
			change(&one)
			_ = json.NewEncoder(w).Encode(one)
		default:
			_, _ = w.Write(body)
		}
	}
}

// editedFor is edited for the instance of one NodeClaim.
func editedFor(claimName string, change func(*remoteapi.Instance)) fault {
	return edited(func(i *remoteapi.Instance) {
		if i.ClaimName == claimName {
			change(i)
		}
	})
}

func omit(i *remoteapi.Instance) { i.ClaimUID = "" }
