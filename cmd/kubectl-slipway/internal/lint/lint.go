// Package lint finds mistakes in NodePools that would leave nodes stuck, or launch spare ones.
package lint

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Inventory is the pools to check, and the objects that bear on them.
type Inventory struct {
	Pools   []Pool
	Gates   []*v1alpha1.ReadinessGate
	Daemons []appsv1.DaemonSet
	Nodes   []corev1.Node
	Claims  []v1.NodeClaim
	// Removed has the keys of taints that something else is known to remove.
	Removed []string
	// AllDaemons means that Daemons has all of a cluster's, so that a missing one counts.
	AllDaemons bool
	// Partial means that a cluster kept something back, so that no absence counts.
	Partial bool
}

// Finding is one mistake. Scripts read its JSON, so fields and checks are only ever added.
type Finding struct {
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	NodePool string `json:"nodePool"`
	Check    string `json:"check"`
	Message  string `json:"message"`
	Action   string `json:"action"`
}
