// Package leader is what slipway-controller says of itself in the labels of its leader lease.
// Its flags are otherwise known to it alone, and it may write that lease already.
package leader

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// LeaseName is the same in every namespace.
const LeaseName = "slipway-controller"

const (
	lifecycleLabel = v1alpha1.Group + "/lifecycle"
	watchdogLabel  = v1alpha1.Group + "/watchdog"
	strictLabel    = v1alpha1.Group + "/strict-resources"

	leaseNamespaceLabel = v1alpha1.Group + "/node-lease-namespace"
	// leaseNameLabel has the prefix and then anyNode, since a label cannot end in a dash.
	leaseNameLabel = v1alpha1.Group + "/node-lease-name"
	anyNode        = "NODE"
)

// Settings are those that decide what becomes of a claim, or holds a maintenance up.
type Settings struct {
	// Lifecycle means that it has a provider. Without one, any claims are another controller's.
	Lifecycle, Watchdog, StrictResources bool
	Limits                               deadline.Limits
	NodeLeaseNamespace, NodeLeasePrefix  string
}

// NodeLease returns the lease that a maintenance of the node waits for.
func (s Settings) NodeLease(node string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(s.NodeLeaseNamespace, "node-maintenance"), Name: s.NodeLeasePrefix + node}
}

// Labels has every key whatever its value, since a new leader keeps those of the last.
func (s Settings) Labels() map[string]string {
	return map[string]string{
		lifecycleLabel: strconv.FormatBool(s.Lifecycle), watchdogLabel: strconv.FormatBool(s.Watchdog), strictLabel: strconv.FormatBool(s.StrictResources),
		v1alpha1.LaunchTimeoutAnnotation:         format(s.Limits.Launch),
		v1alpha1.RegistrationTimeoutAnnotation:   format(s.Limits.Registration),
		v1alpha1.InitializationTimeoutAnnotation: format(s.Limits.Initialization),
		leaseNamespaceLabel:                      s.NodeLeaseNamespace,
		leaseNameLabel:                           lo.Ternary(len(validation.IsValidLabelValue(s.NodeLeasePrefix+anyNode)) == 0, s.NodeLeasePrefix+anyNode, ""),
	}
}

// format stops at milliseconds, since a label cannot have the µ of anything less.
func format(limit time.Duration) string {
	if limit == 0 {
		return v1alpha1.Never
	}
	return max(limit, time.Millisecond).String()
}

// Read returns the settings in a lease's labels, and whether there are any.
func Read(labels map[string]string) (Settings, bool) {
	s := Settings{
		Lifecycle: labels[lifecycleLabel] == "true", Watchdog: labels[watchdogLabel] == "true", StrictResources: labels[strictLabel] == "true",
		Limits:             deadline.Limits{Launch: deadline.DefaultLaunch, Registration: deadline.DefaultRegistration, Rejoin: deadline.DefaultRejoin},
		NodeLeaseNamespace: labels[leaseNamespaceLabel], NodeLeasePrefix: strings.TrimSuffix(labels[leaseNameLabel], anyNode),
	}
	s.Limits.Override(labels)
	return s, labels[lifecycleLabel] != ""
}
