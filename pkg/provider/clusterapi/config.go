package clusterapi

import "k8s.io/utils/clock"

// Config says where Cluster API's objects are.
type Config struct {
	// Namespace is the namespace in the management cluster that holds the Cluster and the templates. The provider
	// creates its Machines there. It is required.
	Namespace string
	// Kubeconfig is the path of a kubeconfig file whose current context is the management cluster. The file is read
	// for each request, so its credentials can be rotated. Leave it empty if the cluster is its own management
	// cluster.
	Kubeconfig string
	// Clock is used to expire cached data. It defaults to the real clock.
	Clock clock.PassiveClock
}
