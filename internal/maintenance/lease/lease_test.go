package lease_test

import (
	"context"
	"errors"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/slipway-sh/slipway/internal/maintenance/lease"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

const (
	us   = "slipway"
	them = "remediation"
)

var (
	now     = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	node    = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1", UID: "uid-1"}}
	key     = client.ObjectKey{Namespace: "medik8s-leases", Name: "node-worker-1"}
	errDown = errors.New("etcd is down")
)

type spec = coordinationv1.LeaseSpec

// held returns a Lease with a term of an hour, which was acquired and last renewed that long ago.
func held(holder string, age time.Duration) *spec {
	at := metav1.NewMicroTime(now.Add(-age))
	return &spec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(3600)), AcquireTime: &at, RenewTime: &at}
}

func with(s *spec, edit func(*spec)) *spec {
	edit(s)
	return s
}

// newLocker returns our Locker, in a cluster that has the node's Lease unless existing is nil.
func newLocker(t *testing.T, existing *spec, faults interceptor.Funcs) lease.Locker {
	t.Helper()
	scheme := runtime.NewScheme()
	expect.NoError(t, errors.Join(corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme)))
	// The default tracker manages fields, which makes each client slow to build.
	tracker := clienttesting.NewObjectTracker(scheme, clientgoscheme.Codecs.UniversalDecoder())
	builder := fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(tracker).WithInterceptorFuncs(faults)
	if existing != nil {
		builder.WithObjects(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: *existing})
	}
	cluster := builder.Build()
	return lease.Locker{Writer: cluster, Reader: cluster, Namespace: key.Namespace, Prefix: "node-", Holder: us, Term: time.Hour, Memory: &lease.Memory{}}
}

// stored returns the spec of the node's Lease, or nil if there is none.
func stored(t *testing.T, locker lease.Locker) *spec {
	t.Helper()
	var found coordinationv1.Lease
	err := locker.Reader.Get(t.Context(), key, &found)
	if apierrors.IsNotFound(err) {
		return nil
	}
	expect.NoError(t, err)
	return &found.Spec
}

func TestALeaseAppearsHeldUntilItsTermEnds(t *testing.T) {
	for _, tc := range []struct {
		name string
		spec *spec
		want string
	}{
		{"a Lease that was just renewed is held", held(them, 0), them},
		{"it is held in the last second of its term", held(them, time.Hour-time.Second), them},
		{"it is free at the end of its term", held(them, time.Hour), ""},
		{"the term counts from the last renewal", with(held(them, 5*time.Hour), func(s *spec) { s.RenewTime = new(metav1.NewMicroTime(now)) }), them},
		{"the term is the Lease's own", with(held(them, time.Minute), func(s *spec) { s.LeaseDurationSeconds = new(int32(15)) }), ""},
		{"a holder whose clock is a little ahead holds it", held(them, -30*time.Second), them},
		{"a Lease with no holder is free", with(held(them, 0), func(s *spec) { s.HolderIdentity = nil }), ""},
		{"a Lease with no term is free", with(held(them, 0), func(s *spec) { s.LeaseDurationSeconds = nil }), ""},
		{"an empty Lease is free", &spec{}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "holder", lease.ApparentHolder(*tc.spec, now), tc.want)
		})
	}
}

func TestHoldTakesAFreeLeaseAndRenewsOurOwn(t *testing.T) {
	takenOver := func(transitions int32) *spec {
		return with(held(us, 0), func(s *spec) { s.LeaseTransitions = &transitions })
	}
	renewed := func(acquired time.Duration) *spec {
		return with(held(us, acquired), func(s *spec) { s.RenewTime = new(metav1.NewMicroTime(now)) })
	}
	for _, tc := range []struct {
		name          string
		before, after *spec
	}{
		{"a missing Lease is created", nil, held(us, 0)},
		{"a Lease that its holder released is taken over", held("", 0), takenOver(1)},
		{"an empty Lease is taken over", &spec{}, takenOver(1)},
		{"a takeover adds to the transitions", with(held("", time.Hour), func(s *spec) { s.LeaseTransitions = new(int32(4)) }), takenOver(5)},
		{"one that another of our processes wrote is renewed at once", held(us, time.Second), renewed(time.Second)},
		{"and so is one that it wrote with a clock that is ahead", held(us, -time.Hour), renewed(-time.Hour)},
		{"our own is renewed at once if its term differs", with(held(us, time.Second), func(s *spec) { s.LeaseDurationSeconds = new(int32(60)) }), renewed(time.Second)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			locker := newLocker(t, tc.before, interceptor.Funcs{})
			expect.NoError(t, locker.Check(t.Context(), node.Name, now))
			expect.Equal(t, "Lease after Check", stored(t, locker), tc.before)
			expect.NoError(t, locker.Hold(t.Context(), node, now))
			expect.Equal(t, "Lease after Hold", stored(t, locker), tc.after)
		})
	}
}

func TestOurLeaseIsRenewedEveryFiveMinutes(t *testing.T) {
	locker := newLocker(t, nil, interceptor.Funcs{})
	for _, step := range []struct{ at, renewed time.Duration }{{0, 0}, {5*time.Minute - time.Second, 0}, {5 * time.Minute, 5 * time.Minute}} {
		expect.NoError(t, locker.Hold(t.Context(), node, now.Add(step.at)))
		expect.Equal(t, "last renewal", stored(t, locker).RenewTime.Sub(now), step.renewed)
	}
}

func TestAnotherHoldersClockDecidesNothing(t *testing.T) {
	for name, behind := range map[string]time.Duration{"a day behind": 24 * time.Hour, "right": 0, "a day ahead": -24 * time.Hour} {
		t.Run("a clock that is "+name, func(t *testing.T) {
			locker := newLocker(t, held(them, behind), interceptor.Funcs{})
			expect.ErrorHas(t, locker.Hold(t.Context(), node, now), them+" holds")

			var theirs coordinationv1.Lease
			expect.NoError(t, locker.Reader.Get(t.Context(), key, &theirs))
			theirs.Spec.RenewTime.Time = theirs.Spec.RenewTime.Add(time.Hour)
			expect.NoError(t, locker.Writer.Update(t.Context(), &theirs))
			expect.ErrorHas(t, locker.Hold(t.Context(), node, now.Add(time.Hour)), them+" holds")
			expect.ErrorHas(t, locker.Hold(t.Context(), node, now.Add(2*time.Hour-time.Second)), them+" holds")

			expect.NoError(t, locker.Hold(t.Context(), node, now.Add(2*time.Hour)))
			expect.Equal(t, "holder after a whole term with no renewal", *stored(t, locker).HolderIdentity, us)
		})
	}
}

func TestAnotherHoldersLeaseIsRefusedAndLeftAlone(t *testing.T) {
	for _, tc := range []struct {
		name   string
		theirs *spec
	}{
		{"a fresh Lease is refused", held(them, 0)},
		{"a Lease with a second left is refused", held(them, time.Hour-time.Second)},
		{"a holder whose name starts like ours is another", held(us+"-2", 0)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			locker := newLocker(t, tc.theirs, interceptor.Funcs{})
			for _, err := range []error{locker.Check(t.Context(), node.Name, now), locker.Hold(t.Context(), node, now)} {
				taken, _ := errors.AsType[*lease.TakenError](err)
				expect.Equal(t, "refusal", taken, &lease.TakenError{Lease: key, Holder: *tc.theirs.HolderIdentity})
				expect.ErrorHas(t, err, *tc.theirs.HolderIdentity+" holds lease medik8s-leases/node-worker-1")
			}
			expect.Equal(t, "Lease", stored(t, locker), tc.theirs)
		})
	}
}

func TestANewLeaseIsOwnedByItsNode(t *testing.T) {
	locker := newLocker(t, nil, interceptor.Funcs{})
	expect.NoError(t, locker.Hold(t.Context(), node, now))
	var created coordinationv1.Lease
	expect.NoError(t, locker.Reader.Get(t.Context(), key, &created))
	expect.Equal(t, "owners", created.OwnerReferences, []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: "worker-1", UID: "uid-1"}})
}

func TestHoldCreatesAMissingNamespace(t *testing.T) {
	for _, tc := range []struct {
		name    string
		answer  error
		wantErr string
		want    *spec
	}{
		{"the namespace is created, and then the Lease", nil, "", held(us, 0)},
		{"someone else may create it first", apierrors.NewAlreadyExists(corev1.Resource("namespaces"), key.Namespace), "", held(us, 0)},
		{"a failure says that the namespace is missing", errDown, "its namespace does not exist, and cannot be created: etcd is down", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var requested string
			locker := newLocker(t, nil, interceptor.Funcs{Create: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.CreateOption) error {
				if _, isNamespace := object.(*corev1.Namespace); isNamespace {
					requested = object.GetName()
					return tc.answer
				}
				if object.GetNamespace() != requested {
					return apierrors.NewNotFound(corev1.Resource("namespaces"), object.GetNamespace())
				}
				return c.Create(ctx, object, opts...)
			}})
			expect.ErrorHas(t, locker.Hold(t.Context(), node, now), tc.wantErr)
			expect.Equal(t, "Lease", stored(t, locker), tc.want)
		})
	}
}

func TestReleaseDeletesOnlyOurOwnLease(t *testing.T) {
	for _, tc := range []struct {
		name          string
		before, after *spec
	}{
		{"our own is deleted", held(us, 0), nil},
		{"our own is deleted after it has expired", held(us, 2*time.Hour), nil},
		{"a missing Lease is no error", nil, nil},
		{"another holder's stays", held(them, 0), held(them, 0)},
		{"another holder's stays after it has expired", held(them, 2*time.Hour), held(them, 2*time.Hour)},
		{"a Lease with no holder stays", &spec{}, &spec{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			locker := newLocker(t, tc.before, interceptor.Funcs{})
			expect.NoError(t, locker.Release(t.Context(), node.Name))
			expect.Equal(t, "Lease", stored(t, locker), tc.after)
		})
	}
}

func TestAFailedRequestIsReportedWithTheLeasesName(t *testing.T) {
	get := interceptor.Funcs{Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
		return errDown
	}}
	write := interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return errDown },
		Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error { return errDown },
		Delete: func(context.Context, client.WithWatch, client.Object, ...client.DeleteOption) error { return errDown },
	}
	check := func(ctx context.Context, l lease.Locker) error { return l.Check(ctx, node.Name, now) }
	hold := func(ctx context.Context, l lease.Locker) error { return l.Hold(ctx, node, now) }
	release := func(ctx context.Context, l lease.Locker) error { return l.Release(ctx, node.Name) }
	for _, tc := range []struct {
		name     string
		existing *spec
		faults   interceptor.Funcs
		call     func(context.Context, lease.Locker) error
		verb     string
	}{
		{"an unreadable Lease does not count as free", nil, get, check, "reading"},
		{"an unreadable Lease is not taken", nil, get, hold, "reading"},
		{"an unreadable Lease does not count as released", held(us, 0), get, release, "reading"},
		{"a failed create is an error", nil, write, hold, "writing"},
		{"a failed renewal is an error", held(us, 10*time.Minute), write, hold, "writing"},
		{"a failed delete is an error", held(us, 0), write, release, "releasing"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := tc.call(t.Context(), newLocker(t, tc.existing, tc.faults))
			expect.ErrorHas(t, err, tc.verb+" lease medik8s-leases/node-worker-1")
			expect.Equal(t, "wraps the cause", errors.Is(err, errDown), true)
		})
	}
}
