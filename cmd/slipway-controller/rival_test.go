package main

import (
	"errors"
	"testing"
	"time"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestWithAProviderItMakesWayForAnotherKarpenter(t *testing.T) {
	const why = "another Karpenter is running: karpenter-0 holds lease kube-system/karpenter-leader-election"
	controller, cluster := build(t), testenv.Start(t, testenv.Options{})
	args := quiet("--kubeconfig="+cluster.Kubeconfig, "--provider=remote", "--remote-url=http://"+testenv.FreeAddress(t))
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "karpenter-leader-election"},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("karpenter-0"), LeaseDurationSeconds: new(int32(3600)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(-2 * time.Hour)},
		},
	}
	cluster.Create(t, lease)

	t.Log("the lease of one that was uninstalled stops nothing")
	running := controller.Start(t, args...)
	testenv.AwaitLog(t, running, "Starting workers")

	t.Log("it stops when the other comes back")
	testenv.Edit(t, cluster, lease, func(l *coordinationv1.Lease) { l.Spec.RenewTime = new(metav1.NowMicro()) })
	testenv.Eventually(t, func() error { return lo.Ternary(running.Check() != nil, nil, errors.New("it still runs")) })
	expect.Contains(t, running.Log(), why)

	t.Log("and does not start again")
	controller.Refuses(t, 1, why, args...)
	controller.Refuses(t, 1, why, append(args, "--karpenter-lease-namespaces=karpenter,kube-system")...)

	t.Log("unless that namespace does not count")
	testenv.AwaitLog(t, controller.Start(t, append(args, "--karpenter-lease-namespaces=karpenter")...), "Starting workers")
}
