package clusterapi

import "k8s.io/utils/clock"

// Config says where Cluster API's objects are.
type Config struct {
	// Namespace has the Cluster and the templates, and gets the Machines. It is required.
	Namespace string
	// Kubeconfig is a file whose current context is the management cluster. It is
	// read for each request, so its credentials can be renewed. Empty means that
	// the cluster manages itself.
	Kubeconfig string
	// Clock times the caches. The default is the real one.
	Clock clock.PassiveClock
}
