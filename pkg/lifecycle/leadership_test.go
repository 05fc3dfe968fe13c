package lifecycle_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestAnImportersManagerThatHasLostItsLeaseLaunchesAndWritesNothing(t *testing.T) {
	lease, cloud := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: testenv.Name("leader")}}, &testenv.Cloud{}
	mgr := testenv.NewManager(t, cluster.Config, func(o *manager.Options) {
		o.LeaderElection, o.LeaderElectionNamespace, o.LeaderElectionID = true, lease.Namespace, lease.Name
		o.RetryPeriod, o.RenewDeadline = new(200*time.Millisecond), new(4*time.Second)
	})
	expect.NoError(t, lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), cloud, &testenv.Recorder{}).Register(t.Context(), mgr))
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(t.Context()) }()
	before, after := testenv.Claim(), testenv.Claim()
	cluster.Create(t, before)
	testenv.AwaitReason(t, &cluster, before, launched, launched)

	testenv.Edit(t, &cluster, lease, func(l *coordinationv1.Lease) { l.Spec.HolderIdentity = new("another") })
	leading := lo.Must(fence.Of(mgr))
	testenv.Await(t, "it has seen the new holder", fence.ErrNotLeading, leading.Check)
	cluster.Create(t, after)
	expect.ErrorHas(t, <-stopped, "leader election lost")
	expect.Equal(t, "launches", cloud.Launches(), 1)
	expect.Equal(t, "the later claim's version", current(t, after).ResourceVersion, after.ResourceVersion)
}
