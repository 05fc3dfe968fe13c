package faults

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/process"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const claims = 100

// Where a claim's launch is when the first controller ends. A quarter of them are at each.
const (
	answered = iota
	startedAndUnanswered
	startingAfterwards
	neverStarting
	stages
)

func stageOf(claim *v1.NodeClaim) int {
	return lo.Must(strconv.Atoi(claim.Labels["example.com/stage"]))
}

// stallingCloud holds each of the first launches at its stage until resume is
// closed, and counts those that have got there.
func stallingCloud(resume <-chan struct{}, arrived *atomic.Int32) *testenv.Cloud {
	stall := func(claim *v1.NodeClaim, here ...int) bool {
		if arrived.Load() == claims || !lo.Contains(here, stageOf(claim)) {
			return false
		}
		if arrived.Add(1); stageOf(claim) != answered {
			<-resume
		}
		return true
	}
	return &testenv.Cloud{
		Listing: testenv.ListsAnnotations,
		Lag:     5 * time.Second,
		BeforeCreate: func(claim *v1.NodeClaim) error {
			if stall(claim, startingAfterwards, neverStarting) && stageOf(claim) == neverStarting {
				return errors.New("the request was dropped")
			}
			return nil
		},
		AfterCreate: func(claim *v1.NodeClaim) error {
			stall(claim, answered, startedAndUnanswered)
			return nil
		},
	}
}

func TestAHundredLaunchesSurviveTheEndOfTheirController(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *process.Process){
		"it is killed":           func(_ *testing.T, p *process.Process) { p.Kill() },
		"it hands the lead over": func(t *testing.T, p *process.Process) { expect.NoError(t, p.Stop()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var arrived atomic.Int32
			resume := make(chan struct{})
			cluster, cloud := testenv.Start(t, testenv.Options{}), stallingCloud(resume, &arrived)
			controller, args := testenv.Binary(lo.Must(os.Executable())), []string{asController, cluster.Kubeconfig, serve(t, cloud)}
			first := controller.Start(t, args...)
			testenv.AwaitLog(t, first, "Starting workers")
			second := controller.Start(t, args...)

			for i := range claims {
				claim := testenv.Claim()
				claim.Labels = map[string]string{"example.com/stage": strconv.Itoa(i % stages)}
				expect.NoError(t, cluster.Client.Create(t.Context(), claim))
			}
			awaitCount(t, "launches under way", claims, func() int { return int(arrived.Load()) })
			end(t, first)
			testenv.AwaitLog(t, second, "Starting workers")
			close(resume)

			list := func() []v1.NodeClaim {
				var all v1.NodeClaimList
				expect.NoError(t, cluster.Client.List(t.Context(), &all))
				return all.Items
			}
			awaitCount(t, "launched claims", claims, func() int {
				return lo.CountBy(list(), func(c v1.NodeClaim) bool { return c.Status.ProviderID != "" })
			})
			expect.Equal(t, "instances ever started", cloud.Launches(), claims)
			for _, claim := range list() {
				ids := lo.Map(cloud.InstancesOf(claim.UID), func(i *v1.NodeClaim, _ int) string { return i.Status.ProviderID })
				expect.Equal(t, "instances of "+claim.Name, ids, []string{claim.Status.ProviderID})
			}

			expect.NoError(t, cluster.Client.DeleteAllOf(t.Context(), &v1.NodeClaim{}))
			awaitCount(t, "claims", 0, func() int { return len(list()) })
			expect.Equal(t, "instances left", len(cloud.Instances()), 0)
			// Under make test-race, this also fails if the race detector found anything in the process.
			expect.NoError(t, second.Stop())
		})
	}
}

func awaitCount(t *testing.T, what string, want int, count func() int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := count(); got != want {
			<-time.After(200 * time.Millisecond)
			return fmt.Errorf("%d %s, want %d", got, what, want)
		}
		return nil
	})
}
