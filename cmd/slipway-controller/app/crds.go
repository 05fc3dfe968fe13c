package app

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/object"
	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	"sigs.k8s.io/karpenter/pkg/apis"

	"github.com/slipway-sh/slipway/internal/kube/crds"
)

const (
	// servedTimeout is how long a CRD that was just installed may take to be served.
	servedTimeout = 30 * time.Second
	fieldManager  = "slipway-controller"
)

type crd = apiextensionsv1.CustomResourceDefinition

func coreCRDs() []*crd {
	return []*crd{object.Unmarshal[crd](apis.NodePoolCRD), object.Unmarshal[crd](apis.NodeClaimCRD)}
}

// karpenterCRDs returns those that a provider needs.
func karpenterCRDs(s *settings) []*crd {
	if s.provider == providerNone {
		return nil
	}
	needed := coreCRDs()
	if s.provider == providerKwok {
		needed = append(needed, object.Unmarshal[crd](kwokapis.KWOKNodeClassCRD))
	}
	if s.karpenter.FeatureGates.NodeOverlay {
		needed = append(needed, object.Unmarshal[crd](apis.NodeOverlayCRD))
	}
	if s.karpenter.FeatureGates.CapacityBuffer {
		needed = append(needed, object.Unmarshal[crd](apis.CapacityBufferCRD))
	}
	return needed
}

// installCRDs installs those that the flags ask for.
func installCRDs(ctx context.Context, config *rest.Config, s *settings) error {
	extensions, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return err
	}
	definitions := extensions.CustomResourceDefinitions()
	if s.installCRDs {
		for _, ours := range crds.All() {
			if err := apply(ctx, definitions, ours, true); err != nil {
				return fmt.Errorf("installing CRD %s: %w", ours.Name, err)
			}
		}
	}
	for _, theirs := range karpenterCRDs(s) {
		if err := addUnlessOwned(ctx, definitions, theirs); err != nil {
			return fmt.Errorf("installing CRD %s: %w", theirs.Name, err)
		}
	}
	return nil
}

// addUnlessOwned adds one of Karpenter's CRDs, and upgrades it for as long as nobody
// else has written it. Another owner's version may be newer.
func addUnlessOwned(ctx context.Context, definitions apiextensionsclient.CustomResourceDefinitionInterface, definition *crd) error {
	switch existing, err := definitions.Get(ctx, definition.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return err
	case !oursAlone(existing):
		return nil
	}
	// Without force, a field that someone else sets meanwhile makes the whole write conflict.
	if err := apply(ctx, definitions, definition, false); !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// oursAlone reports whether we wrote the CRD and nobody else did. Whoever adopts one may write no more than a label.
func oursAlone(definition *crd) bool {
	writers := lo.Filter(definition.ManagedFields, func(f metav1.ManagedFieldsEntry, _ int) bool { return f.Subresource == "" })
	return len(writers) == 1 && writers[0].Manager == fieldManager
}

// apply also serves to create, because a role can limit that to named CRDs only when it is done this way.
func apply(ctx context.Context, definitions apiextensionsclient.CustomResourceDefinitionInterface, definition *crd, force bool) error {
	manifest, err := json.Marshal(definition)
	if err == nil {
		_, err = definitions.Patch(ctx, definition.Name, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: fieldManager, Force: &force})
	}
	return err
}

// checkCRDs goes by discovery, which needs no permission and shows what is really served.
func checkCRDs(ctx context.Context, cluster discovery.ServerResourcesInterface, s *settings) error {
	if s.watchdog {
		missing, err := unserved(cluster, coreCRDs())
		if len(missing) > 0 {
			err = fmt.Errorf("--watchdog needs a Karpenter, and the cluster lacks its CRDs %s", strings.Join(missing, ", "))
		}
		if err != nil {
			return err
		}
	}
	needed := karpenterCRDs(s)
	if s.provider == providerRemote {
		needed = append(needed, crds.RemoteNodeClass())
	}
	if s.provider == providerClusterAPI {
		needed = append(needed, crds.ClusterAPINodeClass())
	}
	if s.gates.on {
		needed = append(needed, crds.ReadinessGate())
	}
	if s.integrity {
		needed = append(needed, crds.Integrity()...)
	}
	if s.nodeSets {
		needed = append(needed, crds.NodeSet())
	}
	if s.maintenance.on && s.installCRDs {
		needed = append(needed, crds.NodeMaintenance())
	}
	missing, err := unserved(cluster, needed)
	if (s.installCRDs || s.installKarpenterCRDs) && len(missing) > 0 {
		_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, servedTimeout, false, func(context.Context) (bool, error) {
			missing, err = unserved(cluster, needed)
			return len(missing) == 0, err
		})
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil || len(missing) == 0:
		return err
	case s.installCRDs:
		return fmt.Errorf("the cluster has CRDs but does not serve %s; upgrade them with whatever installed them", strings.Join(missing, ", "))
	default:
		return fmt.Errorf("the cluster lacks the CRDs %s; install them, or pass --install-crds", strings.Join(missing, ", "))
	}
}

func unserved(cluster discovery.ServerResourcesInterface, needed []*crd) ([]string, error) {
	var missing []string
	for _, definition := range needed {
		version := definition.Spec.Versions[0].Name
		served, err := cluster.ServerResourcesForGroupVersion(definition.Spec.Group + "/" + version)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("looking for CRD %s: %w", definition.Name, err)
		}
		if err != nil || !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == definition.Spec.Names.Plural }) {
			missing = append(missing, definition.Name+" ("+version+")")
		}
	}
	return missing, nil
}
