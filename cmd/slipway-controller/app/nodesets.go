package app

import (
	"context"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/internal/kube/crds"
	"github.com/slipway-sh/slipway/pkg/nodeset"
)

// nodeSetFeature runs Slurm workers as pods.
type nodeSetFeature struct {
	noFlagChecks
	noPreflight
	on bool
}

func (f *nodeSetFeature) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "nodesets", false, "Run NodeSets.")
}

func (f *nodeSetFeature) crds() []*crd {
	if !f.on {
		return nil
	}
	return []*crd{crds.NodeSet()}
}

func (f *nodeSetFeature) setUp(_ context.Context, mgr manager.Manager) error {
	if !f.on {
		return nil
	}
	return nodeset.NewReconciler(mgr.GetClient(), nodeset.NewClientMap()).SetupWithManager(mgr)
}
