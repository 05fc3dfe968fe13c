package poollimit

import (
	"fmt"
	"testing"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// fullPool returns a Limiter whose NodePool "a" has as many active reconciles as it may.
func fullPool() (l *Limiter, active []*Slot, enqueued *[]string) {
	enqueued = &[]string{}
	l = &Limiter{Enqueue: func(name string) { *enqueued = append(*enqueued, name) }}
	return l, lo.Times(maxActive, func(i int) *Slot { return lo.Must(l.TryAcquire(fmt.Sprint("busy-", i), "a", true)) }), enqueued
}

func granted(l *Limiter, name, pool string, isNew bool) bool {
	_, granted := l.TryAcquire(name, pool, isNew)
	return granted
}

func TestStartedClaimsGoFirstAndOtherwiseEachInItsOrder(t *testing.T) {
	l, active, enqueued := fullPool()
	for _, request := range []struct {
		name  string
		isNew bool
	}{{"first", true}, {"deleted meanwhile", true}, {"second", true}, {"started", false}, {"first", true}, {"deleted meanwhile", false}} {
		expect.Equal(t, request.name+" is granted a slot", granted(l, request.name, "a", request.isNew), false)
	}
	expect.Equal(t, "there is a backlog", active[0].HasBacklog(), true)
	expect.Equal(t, "another pool's claim is granted a slot", granted(l, "other", "b", true), true)
	for _, slot := range active[:4] {
		slot.Done()
	}
	expect.Equal(t, "order", *enqueued, []string{"started", "deleted meanwhile", "first", "second"})
	expect.Equal(t, "a newcomer takes one of their slots", granted(l, "newcomer", "a", false), false)
}

func TestANewClaimIsOvertakenOnlySoOften(t *testing.T) {
	l, active, enqueued := fullPool()
	for _, name := range []string{"x", "y"} {
		granted(l, name, "a", true)
	}
	for i := range 7 {
		granted(l, fmt.Sprint(i), "a", false)
	}
	for _, slot := range active {
		slot.Done()
	}
	expect.Equal(t, "order", fmt.Sprint(*enqueued), "[0 1 2 x 3 4 5 y 6]")
}

func TestTheSlotOfAClaimThatHasVanishedPassesOn(t *testing.T) {
	l, active, enqueued := fullPool()
	granted(l, "vanishes", "a", true)
	granted(l, "next", "a", true)
	active[0].Done()
	lo.Must(l.TryAcquire("vanishes", "", false)).Done()
	expect.Equal(t, "enqueued", *enqueued, []string{"vanishes", "next"})

	for _, slot := range append(active[1:], lo.Must(l.TryAcquire("next", "a", true))) {
		slot.Done()
	}
	expect.Equal(t, "pools and queued slots that are left", len(l.pools)+len(l.queued), 0)
}

func TestReleasedSlotsMakeRoomUpToThePoolsShare(t *testing.T) {
	l := &Limiter{Enqueue: func(string) {}}
	released := lo.Times(maxSlots, func(i int) *Slot {
		slot := lo.Must(l.TryAcquire(fmt.Sprint(i), "a", true))
		slot.Release()
		return slot
	})
	expect.Equal(t, "one more is granted a slot", granted(l, "more", "a", true), false)
	_, _, entered := l.Enter(t.Context(), "a")
	expect.Equal(t, "a caller with its own queue is granted one", entered, false)
	released[0].Done()
	expect.Equal(t, "it is once a reconcile has ended", granted(l, "more", "a", true), true)
	expect.Equal(t, "active reconciles", l.pools["a"].active, 1)
}
