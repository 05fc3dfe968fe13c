package clusterapi

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// hiddenFor is how long an offering whose Machine failed is unavailable. Without it the
	// scheduler would at once make the same claim again.
	hiddenFor = 3 * time.Minute
	// A failed offering is shunned, or tried last, for shunFactor times as long as its Machine existed, up to maxShun.
	// So retrying the offering takes only a fraction of the scheduler's time.
	shunFactor, maxShun = 10, 6 * time.Hour
)

type placement struct{ class, instanceType, zone string }

func placementOf(m *machine) placement {
	labels := m.launch().Labels
	return placement{m.Labels[v1alpha1.ClusterAPINodeClassLabel], labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelTopologyZone]}
}

// launchFailures remembers the offerings whose Machines recently failed or never registered. A hidden offering is reported
// as unavailable. A shunned offering is available, but is tried last.
type launchFailures struct {
	clock clock.PassiveClock

	mu sync.Mutex
	// hidden and shunned map an offering to the time at which that state ends.
	hidden, shunned map[placement]time.Time
}

func newLaunchFailures(clk clock.PassiveClock) *launchFailures {
	return &launchFailures{clock: clk, hidden: map[placement]time.Time{}, shunned: map[placement]time.Time{}}
}

func (s *launchFailures) hide(failed *machine) {
	s.record(s.hidden, failed, hiddenFor)
}

func (s *launchFailures) shun(fruitless *machine) {
	s.record(s.shunned, fruitless, min(shunFactor*s.clock.Since(fruitless.CreationTimestamp.Time), maxShun))
}

func (s *launchFailures) record(ends map[placement]time.Time, m *machine, lasts time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, where := s.clock.Now(), placementOf(m)
	maps.DeleteFunc(ends, func(_ placement, end time.Time) bool { return !now.Before(end) })
	if end := now.Add(lasts); end.After(ends[where]) {
		ends[where] = end
	}
}

// of returns whether the offering is hidden, and when its shunning ends. The time is zero if it is not shunned.
func (s *launchFailures) of(where placement) (hidden bool, shunnedUntil time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.clock.Now()
	if now.Before(s.shunned[where]) {
		shunnedUntil = s.shunned[where]
	}
	return now.Before(s.hidden[where]), shunnedUntil
}
