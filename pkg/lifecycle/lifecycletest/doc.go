// Package lifecycletest crash-tests a provider with package lifecycle. It checks that each NodeClaim gets exactly one
// instance and that no instance leaks, at whichever point the controller is stopped.
//
//	func TestCrashes(t *testing.T) {
//		lifecycletest.Run(t, newProvider(t), lifecycletest.Config{})
//	}
//
// The test needs no cluster. It keeps its NodeClaims in memory and simulates the kubelet, so the provider's backend
// can be a mock. It runs about two hundred cases, one after another, and launches and terminates an instance in each.
package lifecycletest
