package explain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhatKeepsAClaimFromLaunching(t *testing.T) {
	expectBlockers(t, []blockerCase{
		{name: "an untouched claim waits for Karpenter", facts: given(launching), kinds: "AwaitingController", owner: "Karpenter"},
		{name: "it waits for slipway-controller where that leads", facts: given(launching, slipwayLeads), kinds: "AwaitingController", owner: "slipway-controller"},
		{name: "a claim with no conditions waits too", facts: given(launching, func(f *Facts) { f.Claim.Status.Conditions = nil }), kinds: "AwaitingController"},
		{name: "a provider's error is passed on", facts: given(launching, claimSays("Launched", "QuotaExceeded", "no vCPUs left")),
			kinds: "LaunchError", subject: "QuotaExceeded", owner: "the provider of MetalClass big", says: "no vCPUs left"},
		{name: "an error with no message gives its reason", facts: given(launching, claimSays("Launched", "LaunchFailed", "")), kinds: "LaunchError", says: "LaunchFailed"},
		{name: "a pending launch is no error", facts: given(launching, claimSays("Launched", "LaunchPending", "")), kinds: "LaunchPending", owner: "the provider"},
		{name: "nor is an unconfirmed one", facts: given(launching, claimSays("Launched", "LaunchUnconfirmed", "")), kinds: "LaunchUnconfirmed"},
		{name: "a node class that is not ready is named", facts: given(launching, poolSays("NodeClassReady", "False", "no such image")),
			kinds: "AwaitingController NodeClassNotReady", subject: "big", says: "no such image", since: 20},
		{name: "a ready node class is not", facts: given(launching, poolSays("NodeClassReady", "True", "")), kinds: "AwaitingController"},
	})
}

func TestWhatKeepsAClaimFromHavingOneNode(t *testing.T) {
	twoNodes := func(f *Facts) {
		f.setNodes([]*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "new"}}, {ObjectMeta: metav1.ObjectMeta{Name: "old"}}})
	}
	expectBlockers(t, []blockerCase{
		{name: "no Node has joined since the launch", facts: given(registering), kinds: "NoNode", owner: "kubelet", says: "metal://7", since: 1},
		{name: "a Node that has joined waits for the controller", facts: given(registering, plainNode), kinds: "AwaitingController", says: "registered"},
		{name: "pending hooks are named", facts: given(registering, plainNode, claimSays("Registered", "RegistrationHookPending", "dns")),
			kinds: "RegistrationHook", subject: "dns"},
		{name: "a lost instance is the provider's", facts: given(registering, claimSays("Registered", "InstanceLost", "it was reclaimed")),
			kinds: "InstanceLost", owner: "the provider", says: "it was reclaimed"},
		{name: "Nodes that share the providerID are named", facts: given(registering, twoNodes), kinds: "SeveralNodes", says: "new, old"},
		{name: "a registered Node that is gone is missing", facts: given(inService, nodeGone, passed("slipway.sh/NodeMissing", 55)),
			kinds: "NodeMissing", says: "node gpu-7 is gone", since: 55},
		{name: "without the Nodes, the claim can say that there is none", facts: given(registering, nodesUnread, claimSays("Registered", "NodeNotFound", "")), kinds: "NoNode"},
		{name: "without the Nodes, the claim can say that there are several", facts: given(registering, nodesUnread, claimSays("Registered", "MultipleNodesFound", "")),
			kinds: "SeveralNodes"},
		{name: "a Node that was not read is not called missing", facts: given(inService, nodesUnread)},
	})
}
