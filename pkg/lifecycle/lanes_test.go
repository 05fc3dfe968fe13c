package lifecycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// fullLane has as many passes at work in pool "a" as it may.
func fullLane() (l *lanes, working []*turn, woken *[]string) {
	woken = &[]string{}
	l = &lanes{wake: func(name string) { *woken = append(*woken, name) }}
	return l, lo.Times(laneWrites, func(i int) *turn { return lo.Must(l.book(fmt.Sprint("busy-", i), "a", true)) }), woken
}

func comes(l *lanes, name, pool string, fresh bool) bool {
	_, come := l.book(name, pool, fresh)
	return come
}

func TestStartedClaimsGoFirstAndOtherwiseEachInItsOrder(t *testing.T) {
	l, working, woken := fullLane()
	for _, booking := range []struct {
		name  string
		fresh bool
	}{{"first", true}, {"deleted meanwhile", true}, {"second", true}, {"started", false}, {"first", true}, {"deleted meanwhile", false}} {
		expect.Equal(t, booking.name+" may work", comes(l, booking.name, "a", booking.fresh), false)
	}
	expect.Equal(t, "another pool's claim may work", comes(l, "other", "b", true), true)
	for _, done := range working[:4] {
		done.end()
	}
	expect.Equal(t, "order", *woken, []string{"started", "deleted meanwhile", "first", "second"})
	expect.Equal(t, "a newcomer takes the room of those", comes(l, "newcomer", "a", false), false)
}

func TestAFreshClaimIsOvertakenOnlySoOften(t *testing.T) {
	l, working, woken := fullLane()
	for _, name := range []string{"x", "y"} {
		comes(l, name, "a", true)
	}
	for i := range 7 {
		comes(l, fmt.Sprint(i), "a", false)
	}
	for _, done := range working {
		done.end()
	}
	expect.Equal(t, "order", fmt.Sprint(*woken), "[0 1 2 x 3 4 5 y 6]")
}

func TestAClaimThatMayHaveAnInstanceIsNotFresh(t *testing.T) {
	claim := testenv.Claim()
	expect.Equal(t, "a new claim is fresh", isFresh(claim), true)
	claim.Annotations = map[string]string{v1alpha1.LaunchIntentAnnotation: "{}"}
	expect.Equal(t, "one with an intent is", isFresh(claim), false)
}

func TestTheTurnOfAClaimThatHasVanishedPassesOn(t *testing.T) {
	l, working, woken := fullLane()
	comes(l, "vanishes", "a", true)
	comes(l, "next", "a", true)
	working[0].end()
	lo.Must(l.book("vanishes", "", false)).end()
	expect.Equal(t, "woken", *woken, []string{"vanishes", "next"})

	for _, done := range append(working[1:], lo.Must(l.book("next", "a", true))) {
		done.end()
	}
	expect.Equal(t, "lanes and bookings that are left", len(l.byPool)+len(l.booked), 0)
}

func TestPassesThatAreAsideMakeRoomUpToThePoolsShare(t *testing.T) {
	l := &lanes{wake: func(string) {}}
	aside := lo.Times(lanePasses, func(i int) *turn {
		pass := lo.Must(l.book(fmt.Sprint(i), "a", true))
		pass.aside()
		return pass
	})
	expect.Equal(t, "one more may work", comes(l, "more", "a", true), false)
	aside[0].end()
	expect.Equal(t, "it may once one has ended", comes(l, "more", "a", true), true)
	expect.Equal(t, "passes at work", l.byPool["a"].working, 1)
}

func TestWaitingForATurnDoesNotResetTheBackoff(t *testing.T) {
	l, _, _ := fullLane()
	retries := &backoff{TypedRateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff), lanes: l}
	request := reconcile.Request{NamespacedName: client.ObjectKey{Name: "failing"}}
	retries.When(request)
	comes(l, request.Name, "a", true)
	retries.Forget(request)
	expect.Equal(t, "second delay", retries.When(request), 2*time.Second)
}
