// Package lifecycletest tests code that extends package lifecycle. It needs no cluster: it keeps objects in memory, uses a
// fake clock, and simulates the kubelet and Karpenter's drain.
//
// A [Cluster] tests a custom step, check or hook:
//
//	cluster := lifecycletest.NewCluster(t)
//	cluster.Run(nil, &corev1.Node{}, lifecycle.WithSteps(mySteps))
//	cluster.Expect(lifecycletest.Conditions{"Registered": "RackUnknown"})
//
// [Run] crash-tests a provider. It checks that each NodeClaim gets exactly one instance and that no instance leaks, at
// whichever point the controller is stopped:
//
//	lifecycletest.Run(t, newProvider(t), lifecycletest.Config{})
//
// Run has about two hundred cases, and launches and terminates an instance in each. So give the provider a mock backend.
package lifecycletest
