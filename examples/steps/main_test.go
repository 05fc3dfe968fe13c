package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestTheStepsRunOnAManager(t *testing.T) {
	cluster := testenv.Start(t, testenv.Options{})
	mgr, claim := testenv.NewManager(t, cluster.Config), testenv.Claim()
	expect.NoError(t, register(t.Context(), mgr, &testenv.Cloud{}, lifecycleOptions()))
	testenv.StartManager(t, mgr)

	cluster.Create(t, claim)
	node := testenv.Node(testenv.AwaitReason(t, cluster, claim, "Launched", "Launched").Status.ProviderID, v1.UnregisteredNoExecuteTaint)
	cluster.Create(t, node)
	testenv.AwaitReason(t, cluster, claim, "Registered", "RackUnknown")
	testenv.Edit(t, cluster, node, func(n *corev1.Node) {
		n.Labels = map[string]string{"example.com/rack": "r7", "example.com/burn-in": "passed"}
	})
	expect.Equal(t, "rack of the claim", testenv.AwaitReason(t, cluster, claim, "Initialized", "Initialized").Labels["example.com/rack"], "r7")
}
