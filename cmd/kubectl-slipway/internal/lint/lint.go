// Package lint finds mistakes in NodePools that would leave nodes stuck, or launch spare ones.
package lint

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Inventory contains the NodePools to check, and the other objects that the checks use.
type Inventory struct {
	Pools   []Pool
	Gates   []*v1alpha1.ReadinessGate
	Daemons []appsv1.DaemonSet
	Nodes   []corev1.Node
	Claims  []v1.NodeClaim
	// Removed lists the keys of taints that something else is known to remove.
	Removed []string
	// AllDaemons means that Daemons contains all of a cluster's DaemonSets, so that a missing
	// DaemonSet can be reported.
	AllDaemons bool
	// Partial means that a kind other than Node could not be read from the cluster.
	// No startup taint is then reported as never removed.
	Partial bool
}

// Finding is one mistake in a NodePool. Scripts read its JSON, so fields and check names may be added, but
// never removed or renamed.
type Finding struct {
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	NodePool string `json:"nodePool"`
	Check    string `json:"check"`
	Message  string `json:"message"`
	Action   string `json:"action"`
}
