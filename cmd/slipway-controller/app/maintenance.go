package app

import (
	"context"
	"errors"

	"github.com/samber/lo"
	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/kube/crds"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/maintenance"
)

// maintenanceFeature carries out NodeMaintenances. It is the only feature that is on by default.
type maintenanceFeature struct {
	shared *settings

	on         bool
	limit      string
	perLabel   map[string]string
	reconciler maintenance.NodeMaintenanceReconciler

	// optional means that no maintenance flag was given. The feature then turns itself off where it cannot run.
	optional bool
}

func (f *maintenanceFeature) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "maintenance", true, "Carry out NodeMaintenances. If no maintenance flag is given, it stays off without their CRD or the right to them.")
	flags.StringVar(&f.limit, "maintenance-limit", "10%", "The most nodes that may be unavailable: a `number` or a percentage.")
	flags.StringToStringVar(&f.perLabel, "maintenance-limit-per", nil, "The most nodes that may be unavailable among those that share a label's value, as `key=limit`, such as topology.kubernetes.io/zone=1.")
	flags.StringVar(&f.reconciler.LeaseNamespace, "maintenance-lease-namespace", maintenance.LeaseNamespaceDefault, "The `namespace` of the nodes' leases.")
	flags.StringVar(&f.reconciler.LeaseNamePrefix, "maintenance-lease-prefix", "", "The `text` that comes before the node's name in the name of its lease.")
	flags.StringVar(&f.reconciler.LeaseHolder, "maintenance-lease-holder", maintenance.LeaseHolderIdentity, "The `name` under which the nodes' leases are held.")
}

func (f *maintenanceFeature) checkFlags(flags *pflag.FlagSet) error {
	if err := refuseUnless(f.on, "--maintenance", flags, "maintenance-"); err != nil {
		return err
	}
	f.optional = givenFlag(flags, "maintenance") == ""
	f.reconciler.Budget = maintenance.Budget{
		Limit: new(intstr.Parse(f.limit)), PerLabel: lo.MapValues(f.perLabel, func(limit, _ string) intstr.IntOrString { return intstr.Parse(limit) }),
	}
	if err := f.reconciler.Validate(); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

// crds names the CRD only if this controller installs it. Otherwise preflight decides what its absence means.
func (f *maintenanceFeature) crds() []*crd {
	if !f.on || !f.shared.installCRDs {
		return nil
	}
	return []*crd{crds.NodeMaintenance()}
}

// preflight catches a watch that would never sync, which would keep every other controller from starting.
func (f *maintenanceFeature) preflight(ctx context.Context, cluster kubernetes.Interface) error {
	if !f.on {
		return nil
	}
	var problem string
	switch missing, err := unserved(cluster.Discovery(), []*crd{crds.NodeMaintenance()}); {
	case err != nil:
		return err
	case len(missing) > 0:
		problem = "the cluster lacks the CRD " + missing[0] + "; install it, or pass --install-crds"
	case denied(ctx, cluster, authorizationv1.ResourceAttributes{Verb: "watch", Group: v1alpha1.Group, Resource: "nodemaintenances"}):
		problem = "these credentials may not watch nodemaintenances; grant that, or pass --maintenance=false"
	default:
		return nil
	}
	if !f.optional {
		return errors.New(problem)
	}
	f.on = false
	log.FromContext(ctx).Info("maintenance is off: " + problem)
	return nil
}

func (f *maintenanceFeature) setUp(_ context.Context, mgr manager.Manager) error {
	if !f.on {
		return nil
	}
	f.reconciler.Client = mgr.GetClient()
	return f.reconciler.SetupWithManager(mgr)
}
