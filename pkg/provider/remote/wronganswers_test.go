package remote_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func reasonOf(err error) string {
	typed, _ := errors.AsType[*cloudprovider.CreateError](err)
	return lo.FromPtr(typed).ConditionReason
}

// rewriting replaces text in every reply of the service.
func rewriting(service http.Handler, old, replacement string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		reply := httptest.NewRecorder()
		service.ServeHTTP(reply, req)
		answering(reply.Code, strings.ReplaceAll(reply.Body.String(), old, replacement))(w, req)
	}
}

func states(machines *fleet.Fleet) []remoteapi.State {
	return lo.Map(machines.Instances(), func(i remoteapi.Instance, _ int) remoteapi.State { return i.State })
}

func TestAPlacementThatWasNotOfferedIsRefusedByItsField(t *testing.T) {
	for _, tc := range []struct{ name, old, new, err string }{
		{"a zone in another case", `"zone":"rack-1"`, `"zone":"RACK-1"`, `placement.zone is "RACK-1", which was not offered; the candidates have rack-1`},
		{"a zone that the claim rules out", `"zone":"rack-1"`, `"zone":"rack-2"`, `placement.zone is "rack-2"`},
		{"a zone that is no label", `"zone":"rack-1"`, `"zone":"rack 1"`, `placement.zone "rack 1" cannot be a label value`},
		{"an unknown type", `"medium"`, `"huge"`, `placement.instanceType is "huge"`},
		{"a type that is too small", `"medium"`, `"small"`, `placement.instanceType is "small"`},
		{"another capacity type", `"on-demand"`, `"spot"`, `placement.capacityType is "spot"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			machines, service := newFleet(t, fleet.Options{})
			mux := http.NewServeMux()
			mux.Handle("/", rewriting(service, tc.old, tc.new))
			mux.Handle(remoteapi.PathInstanceTypes, service)
			r := newRig(t, mux)
			claim := r.claim()
			claim.Spec.Requirements = []v1.NodeSelectorRequirementWithMinValues{{Key: corev1.LabelTopologyZone, Operator: "In", Values: []string{"rack-1"}}}
			claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}
			_, err := r.Create(t.Context(), claim)
			expect.ErrorHas(t, err, tc.err)
			expect.Equal(t, "reason", reasonOf(err), "InvalidInstance")

			expect.NoError(t, r.Delete(t.Context(), claim))
			testenv.Await(t, "machines", 0, func() int { return len(machines.Instances()) })
		})
	}
}

func TestDeleteSparesTheNextUserOfAProviderID(t *testing.T) {
	for name, deleted := range map[string]*metav1.Time{"for a deleted claim": new(metav1.Now()), "for a second instance": nil} {
		t.Run(name, func(t *testing.T) {
			machines, service := newFleet(t, fleet.Options{ReuseProviderIDs: true})
			r := newRig(t, service)
			first := r.claim()
			first.Status, first.DeletionTimestamp = r.create(first).Status, deleted
			expect.NoError(t, r.Delete(t.Context(), first))
			testenv.Await(t, "machines", 0, func() int { return len(machines.Instances()) })
			expect.Equal(t, "providerID", r.create(r.claim()).Status.ProviderID, first.Status.ProviderID)

			expect.Equal(t, "gone", cloudprovider.IsNodeClaimNotFoundError(r.Delete(t.Context(), first)), true)
			expect.Equal(t, "states", states(machines), []remoteapi.State{remoteapi.StateRunning})
		})
	}
}

func TestDeleteSparesAMachineThatAnotherClaimRecords(t *testing.T) {
	machines, service := newFleet(t, fleet.Options{})
	r := newRig(t, service)
	refused, holder := r.claim(), r.claim()
	cluster.Create(t, holder)
	id := r.create(refused).Status.ProviderID
	testenv.EditStatus(t, &cluster, holder, func(c *v1.NodeClaim) { c.Status.ProviderID = id })

	expect.ErrorHas(t, r.Delete(t.Context(), refused), "belongs to nodeclaim "+holder.Name)
	expect.Equal(t, "states", states(machines), []remoteapi.State{remoteapi.StateRunning})
}

func TestAListingWithoutEndIsCutOff(t *testing.T) {
	endless := func(items string, pause time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			<-time.After(pause)
			_, _ = io.WriteString(w, `{"items":[`+items+`],"nextPageToken":"`+testenv.Name("page")+`"}`)
		}
	}
	for _, tc := range []struct {
		name    string
		service http.HandlerFunc
		config  remote.Config
		err     string
	}{
		{"by its items", endless(strings.Join(slices.Repeat([]string{goodType}, 6000), ","), 0), remote.Config{}, "after 2 pages, 12000 items"},
		{"by its bytes", endless(goodType, 0), remote.Config{MaxReplyBytes: 1000}, "the limits are 10000, 10000 and 2000"},
		{"by its pages", endless("", 0), remote.Config{}, "after 10000 pages"},
		{"by its time", endless("", 10*time.Millisecond), remote.Config{Timeout: time.Second}, "may take at most 1s"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, tc.service, func(c *remote.Config) { c.MaxReplyBytes, c.Timeout = tc.config.MaxReplyBytes, tc.config.Timeout })
			_, err := r.Create(t.Context(), r.claim())
			expect.ErrorHas(t, err, tc.err)

			made := r.requests.Load()
			r.clock.Step(20 * time.Second)
			_, err = r.GetInstanceTypes(t.Context(), r.pool())
			expect.ErrorHas(t, err, "the list is too long")
			expect.Equal(t, "requests soon afterwards", r.requests.Load(), made)
		})
	}
}

func TestTheSchedulerIsNotGivenTheErrorThatStopsItForAllPools(t *testing.T) {
	r := newRig(t, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }),
		func(c *remote.Config) { c.Timeout = 100 * time.Millisecond })
	_, err := r.GetInstanceTypes(t.Context(), r.pool())
	expect.ErrorHas(t, err, "deadline exceeded")
	expect.Equal(t, "it is context.DeadlineExceeded", errors.Is(err, context.DeadlineExceeded), false)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	serviceTime := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		name, header string
		status       int
		want         time.Duration
	}{
		{"in seconds", "30", 429, 30 * time.Second},
		{"on a 503", "30", 503, 30 * time.Second},
		{"as a date by the service's own clock", serviceTime.Add(time.Minute).Format(http.TimeFormat), 429, time.Minute},
		{"for five minutes at most", "9000000000000000000", 429, 5 * time.Minute},
		{"unless it is negative", "-1", 429, 0},
		{"or unreadable", "soon", 429, 0},
		{"or on another status", "30", 500, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", serviceTime.Format(http.TimeFormat))
				w.Header().Set("Retry-After", tc.header)
				w.WriteHeader(tc.status)
			}))
			start := r.clock.Now()
			for {
				_, err := r.Get(t.Context(), "metal://1")
				expect.ErrorHas(t, err, fmt.Sprint(tc.status))
				if r.requests.Load() == 1 {
					_, _ = r.Get(t.Context(), "metal://1")
				}
				if r.requests.Load() > 1 || r.clock.Since(start) > time.Hour {
					break
				}
				r.clock.Step(time.Second)
			}
			expect.Equal(t, "time until the next request", r.clock.Since(start), tc.want)
		})
	}
}

func TestRetryAfterOnAPendingLaunchHoldsOnlyThatClaim(t *testing.T) {
	_, service := newFleet(t, fleet.Options{})
	var posts atomic.Int32
	r := newRig(t, exceptCreate(service, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		posts.Add(1)
		w.Header().Set("Retry-After", "60")
		answering(202, `{"code":"Pending"}`)(w, req)
	})))
	first := r.claim()
	for _, claim := range []*v1.NodeClaim{first, first, r.claim()} {
		_, err := r.Create(t.Context(), claim)
		expect.Equal(t, "reason", reasonOf(err), "LaunchPending")
	}
	expect.Equal(t, "requests to create", posts.Load(), 2)
}

func TestRetryAfterForOneInstanceHoldsBackOthersOnlyOnceItIsWidespread(t *testing.T) {
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	sent := lo.Times(5, func(int) int32 {
		_, _ = r.Get(t.Context(), testenv.Name("metal://host"))
		return r.requests.Load()
	})
	expect.Equal(t, "requests after each of five instances", sent, []int32{1, 2, 3, 3, 3})
}

func TestAMachineThatComesUpWhileItsLaunchCannotBeRepeatedIsFound(t *testing.T) {
	for _, tc := range []struct {
		name, operation string
		status          int
		body            string
	}{
		{"its class is paused", "POST " + remoteapi.PathInstances, 429, ""},
		{"its own pending launch is", "POST " + remoteapi.PathInstances, 202, `{"code":"Pending"}`},
		{"creating fails", "POST " + remoteapi.PathInstances, 500, ""},
		{"the instance types cannot be listed", "GET " + remoteapi.PathInstanceTypes, 429, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			machines, service := newFleet(t, fleet.Options{})
			var broken atomic.Bool
			r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if !broken.Load() || req.Method+" "+req.URL.Path != tc.operation {
					service.ServeHTTP(w, req)
					return
				}
				w.Header().Set("Retry-After", "300")
				answering(tc.status, tc.body)(w, req)
			}))
			machines.Hold(true)
			claim := r.claim()
			for range 2 {
				_, err := r.Create(t.Context(), claim)
				expect.Equal(t, "it fails", err != nil, true)
				broken.Store(true)
				r.clock.Step(time.Minute)
			}
			machines.Hold(false)
			expect.Equal(t, "CPUs", r.create(claim).Status.Capacity.Cpu().String(), "2")
		})
	}
}

func (r *rig) offerings() (all []string) {
	r.t.Helper()
	types, err := r.GetInstanceTypes(r.t.Context(), r.pool())
	expect.NoError(r.t, err)
	for _, it := range types {
		for _, o := range it.Offerings {
			all = append(all, it.Name+" "+o.Zone()+lo.Ternary(o.Available, "", " unavailable"))
		}
	}
	return all
}

func TestAnOfferingIsRetiredOnlyOnceItHasBeenMissingForAWhile(t *testing.T) {
	inTwoZones := strings.Replace(goodType, `"price":1}`, `"price":1},{"zone":"rack-2","capacityType":"spot","price":1}`, 1)
	var body atomic.Value
	body.Store(list(inTwoZones, strings.Replace(goodType, "small", "large", 1)))
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { answering(200, fmt.Sprint(body.Load()))(w, req) }))
	expect.Equal(t, "at first", r.offerings(), []string{"small rack-1", "small rack-2", "large rack-1"})

	body.Store(list(goodType))
	for range 5 {
		r.clock.Step(time.Minute)
		expect.Equal(t, "while they are missing", r.offerings(), []string{"small rack-1", "small rack-2 unavailable", "large rack-1 unavailable"})
	}
	r.clock.Step(time.Minute)
	expect.Equal(t, "after five minutes", r.offerings(), []string{"small rack-1"})
}

func TestTheFirstListingAfterARestartRetiresNoOfferingInUse(t *testing.T) {
	r := newRig(t, answering(200, list()))
	claim := r.claim()
	claim.Labels = map[string]string{corev1.LabelInstanceTypeStable: "large", corev1.LabelTopologyZone: "rack-3", v1.CapacityTypeLabelKey: "spot"}
	cluster.Create(t, claim)
	testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.Status.ProviderID = "metal://1" })
	expect.Equal(t, "offerings", r.offerings(), []string{"large rack-3 unavailable"})
}
