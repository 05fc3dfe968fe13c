package app

import (
	"context"
	"errors"
	"strings"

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

type maintenanceSettings struct {
	on bool
	// optional means that no flag asks for it, so that it stays off where it cannot run.
	optional   bool
	limit      string
	perLabel   map[string]string
	reconciler maintenance.NodeMaintenanceReconciler
}

func (s *maintenanceSettings) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.on, "maintenance", true, "Carry out NodeMaintenances. If no maintenance flag is given, it stays off without their CRD or the right to them.")
	flags.StringVar(&s.limit, "maintenance-limit", "10%", "The most nodes that may be unavailable: a `number` or a percentage.")
	flags.StringToStringVar(&s.perLabel, "maintenance-limit-per", nil, "The same among the nodes that share a label's value, as `key=limit`, such as topology.kubernetes.io/zone=1.")
	flags.StringVar(&s.reconciler.LeaseNamespace, "maintenance-lease-namespace", maintenance.LeaseNamespaceDefault, "The `namespace` of the nodes' leases.")
	flags.StringVar(&s.reconciler.LeaseNamePrefix, "maintenance-lease-prefix", "", "The `text` before the node's name in a lease's.")
	flags.StringVar(&s.reconciler.LeaseHolder, "maintenance-lease-holder", maintenance.LeaseHolderIdentity, "The `name` under which they are held.")
}

func (s *maintenanceSettings) finish(flags *pflag.FlagSet) error {
	s.optional = true
	flags.Visit(func(f *pflag.Flag) { s.optional = s.optional && !strings.HasPrefix(f.Name, "maintenance") })
	s.reconciler.Budget = maintenance.Budget{
		Limit: new(intstr.Parse(s.limit)), PerLabel: lo.MapValues(s.perLabel, func(limit, _ string) intstr.IntOrString { return intstr.Parse(limit) }),
	}
	if err := s.reconciler.Validate(); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

// check catches a watch that would never sync, and so would hold every other controller up.
func (s *maintenanceSettings) check(ctx context.Context, cluster kubernetes.Interface) error {
	if !s.on {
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
	if !s.optional {
		return errors.New(problem)
	}
	s.on = false
	log.FromContext(ctx).Info("maintenance is off: " + problem)
	return nil
}

func (s *maintenanceSettings) register(mgr manager.Manager) error {
	if !s.on {
		return nil
	}
	s.reconciler.Client = mgr.GetClient()
	return s.reconciler.SetupWithManager(mgr)
}
