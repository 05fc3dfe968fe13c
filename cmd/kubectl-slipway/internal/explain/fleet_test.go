package explain

import (
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestANodeIsStuckOnceABlockerHasLasted(t *testing.T) {
	for _, tc := range []struct {
		name  string
		facts *Facts
		after time.Duration
		want  StageCount
	}{
		{"a healthy node is not stuck", given(inService), 0, StageCount{Ready, 1, 0}},
		{"a blocker of 20 minutes is stuck after 20", given(inService, kubeletSilent), 20 * time.Minute, StageCount{Unavailable, 1, 1}},
		{"it is not stuck a second sooner", given(inService, kubeletSilent), 20*time.Minute + time.Second, StageCount{Unavailable, 1, 0}},
		{"a blocker of unknown age is stuck", given(inService, startupTaint(cilium)), 24 * time.Hour, StageCount{Unavailable, 1, 1}},
		{"two blockers make one stuck node", given(initializing, kubeletSilent, startupTaint(cilium)), time.Minute, StageCount{Initializing, 1, 1}},
		{"a cordon alone is not stuck", given(inService, cordoned), time.Minute, StageCount{Cordoned, 1, 0}},
		{"nor is a maintenance", given(inService, cordoned, requested(drained)), time.Minute, StageCount{Maintenance, 1, 0}},
		{"nor is a drift", given(inService, passed("Drifted", 20)), time.Minute, StageCount{Ready, 1, 0}},
		{"a blocked drain is", given(inService, cordoned, podsUnread, requested(evicting("web-1"), recordedHold("EvictionRefused", "denied"))),
			time.Minute, StageCount{Maintenance, 1, 1}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "stages", Summarize([]*Facts{tc.facts}, tc.after).Stages, []StageCount{tc.want})
		})
	}
}

func TestTheFleetIsCountedByStageAndGroupedByBlocker(t *testing.T) {
	const ebs = "ebs.csi.aws.com/agent-not-ready"
	waiting := func(name, key string, from int) *Facts {
		return given(plainNode, tainted(corev1.Taint{Key: key, Effect: "NoSchedule", TimeAdded: new(minute(from))}), func(f *Facts) { f.Node.Name = name })
	}
	onCilium := func(from int, nodes ...string) StuckGroup {
		return StuckGroup{"Taint", cilium, "cilium-operator", minute(from), nodes}
	}
	for _, tc := range []struct {
		name   string
		fleet  []*Facts
		stages []StageCount
		groups []StuckGroup
	}{
		{name: "an empty fleet has nothing"},
		{name: "stages come in the order of a life, and a claim with no Node goes by its own name", fleet: []*Facts{given(inService), given(registering), given(plainNode)},
			stages: []StageCount{{Registering, 1, 1}, {Ready, 2, 0}}, groups: []StuckGroup{{"NoNode", "", "the machine's kubelet", minute(1), []string{"gpu-abc"}}}},
		{name: "a group has only stuck nodes, with the longest wait first", fleet: []*Facts{waiting("a", cilium, 30), waiting("b", cilium, 20), waiting("c", cilium, 55)},
			stages: []StageCount{{Unavailable, 3, 2}}, groups: []StuckGroup{onCilium(20, "b", "a")}},
		{name: "each subject has a group, with the largest first", fleet: []*Facts{waiting("a", ebs, 10), waiting("c", cilium, 20), waiting("b", cilium, 20)},
			stages: []StageCount{{Unavailable, 3, 3}}, groups: []StuckGroup{onCilium(20, "b", "c"), {"Taint", ebs, "the EBS CSI node plugin", minute(10), []string{"a"}}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := Summarize(tc.fleet, 10*time.Minute)
			expect.Equal(t, "stages", got.Stages, tc.stages)
			expect.Equal(t, "groups", got.Stuck, tc.groups)
		})
	}
}

func TestStageTimesArePercentilesOfEachPoolsClaims(t *testing.T) {
	launchedIn := func(minutes ...int) []*Facts {
		return lo.Map(minutes, func(at, _ int) *Facts { return given(registering, passed("Launched", at)) })
	}
	inPoolCPU := func(f *Facts) { f.Claim.Labels[v1.NodePoolLabelKey] = "cpu" }
	for _, tc := range []struct {
		name  string
		fleet []*Facts
		want  []StageTime
	}{
		{"a Node with no claim has no times", []*Facts{given(plainNode)}, nil},
		{"a stage that is not passed yet does not count", []*Facts{given(launching)}, nil},
		{"each stage is timed by itself", []*Facts{given(inService)},
			[]StageTime{{"gpu", Launching, 1, 60, 60}, {"gpu", Registering, 1, 120, 120}, {"gpu", Initializing, 1, 240, 240}}},
		{"the median of two is the shorter", launchedIn(9, 1), []StageTime{{"gpu", Launching, 2, 60, 540}}},
		{"the median of three is the middle one", launchedIn(9, 1, 2), []StageTime{{"gpu", Launching, 3, 120, 540}}},
		{"p99 of a hundred leaves out the slowest", launchedIn(lo.RangeFrom(1, 100)...), []StageTime{{"gpu", Launching, 100, 50 * 60, 99 * 60}}},
		{"pools are timed apart, in the order of their names", append(launchedIn(9), given(registering, inPoolCPU)),
			[]StageTime{{"cpu", Launching, 1, 60, 60}, {"gpu", Launching, 1, 540, 540}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "times", Summarize(tc.fleet, time.Hour).Times, tc.want)
		})
	}
}
