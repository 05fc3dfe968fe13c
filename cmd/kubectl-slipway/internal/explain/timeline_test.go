package explain

import (
	"testing"

	"github.com/awslabs/operatorpkg/status"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestTheTimelineTimesEachStepFromTheOneBefore(t *testing.T) {
	first := func(name string, at int) Step { return Step{Name: name, At: minute(at)} }
	took := func(name string, minutes int64, at int) Step {
		return Step{Name: name, At: minute(at), Seconds: new(minutes * 60)}
	}
	awaits := func(name string, minutes int64) Step { return Step{Name: name, Seconds: new(minutes * 60)} }
	created, launched, registered := first("Created", 0), took("Launched", 1, 1), took("Registered", 2, 3)
	afterArrival := func(steps ...Step) []Step {
		return append([]Step{created, launched, registered, took("Initialized", 4, 7)}, steps...)
	}
	joined, ready, deleted := first("Joined", 2), first("Ready", 4), first("Deleted", 50)
	gaveUpOnVolumes := claimCondition(status.Condition{Type: "VolumesDetached", Status: "False", LastTransitionTime: minute(57)})
	for _, tc := range []struct {
		name  string
		facts *Facts
		want  []Step
	}{
		{"it ends with the step that is awaited", given(launching), []Step{created, awaits("Launched", 60)}},
		{"the wait counts from the last step", given(initializing), []Step{created, launched, registered, awaits("Initialized", 57)}},
		{"a node in service awaits nothing", given(inService), afterArrival()},
		{"a False condition is not reached", given(registering, claimCondition(status.Condition{Type: "Registered", Status: "False", LastTransitionTime: minute(9)})),
			[]Step{created, launched, awaits("Registered", 59)}},
		{"a clock that is behind gives no negative time", given(launching, func(f *Facts) { f.Now = minute(-5).Time }), []Step{created, awaits("Launched", 0)}},
		{"a Node with no claim has no durations", given(plainNode), []Step{joined, ready}},
		{"it shows when it stopped being Ready", given(plainNode, kubeletSilent), []Step{joined, first("NotReady", 40)}},
		{"a new request awaits the cordon", given(inService, requested()), afterArrival(first("Maintenance", 25), awaits("Cordoned", 35))},
		{"a finished drain shows how long it took", given(inService, requested(drained)),
			afterArrival(first("Maintenance", 25), took("Cordoned", 5, 30), took("Drained", 5, 35))},
		{"a deletion replaces the maintenance", given(inService, requested(drained), claimDeleted), afterArrival(deleted, awaits("Drained", 10))},
		{"volumes that were given up on count as passed", given(inService, claimDeleted, passed("Drained", 52), gaveUpOnVolumes),
			afterArrival(deleted, took("Drained", 2, 52), took("VolumesDetached", 5, 57), awaits("Gone", 3))},
		{"a claim deleted before it registered awaits only its end", given(registering, claimDeleted), []Step{created, launched, deleted, awaits("Gone", 10)}},
		{"so does a deleted Node with no claim", given(plainNode, nodeDeleted), []Step{joined, ready, first("Deleted", 51), awaits("Gone", 9)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "timeline", Judge(tc.facts).Timeline, tc.want)
		})
	}
}
