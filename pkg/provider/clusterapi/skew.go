package clusterapi

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	controlPlaneLabel = "cluster.x-k8s.io/control-plane"
	// maxKubeletLag is how many minor versions Kubernetes lets a kubelet be behind the API server.
	maxKubeletLag = 3
)

// controlPlaneVersion is the version of one part of the control plane.
type controlPlaneVersion struct{ part, version string }

// checkSkew records a fault unless Kubernetes supports kubelets of the class's version with every API server. Cluster API
// checks that only for the Machines of a MachineSet.
func (r *resolver) checkSkew(ctx context.Context, class *resolved, apiServer discovery.ServerVersionInterface) error {
	kubelet, err := version.ParseGeneric(class.version)
	if err != nil {
		r.missing.add(v1alpha1.ReasonVersionSkew, fmt.Sprintf("version %s: %s", class.version, err))
		return nil
	}
	parts, err := r.controlPlaneVersions(ctx, class.cluster, apiServer)
	for _, p := range parts {
		server, _ := version.ParseGeneric(p.version)
		switch {
		case server == nil:
			continue
		case kubelet.Major() != server.Major() || kubelet.Minor() > server.Minor():
			r.missing.add(v1alpha1.ReasonVersionSkew, fmt.Sprintf(
				"version %s is newer than %s, which has %s; upgrade the control plane first", class.version, p.part, p.version))
		case kubelet.Minor()+maxKubeletLag < server.Minor():
			r.missing.add(v1alpha1.ReasonVersionSkew, fmt.Sprintf(
				"version %s is more than %d minor versions older than %s, which has %s; raise the class's version", class.version, maxKubeletLag, p.part, p.version))
		default:
			continue
		}
		break
	}
	return err
}

// controlPlaneVersions includes the control plane's Machines, because during an upgrade only some API servers are new.
// apiServer may be nil.
func (r *resolver) controlPlaneVersions(ctx context.Context, cluster string, apiServer discovery.ServerVersionInterface) ([]controlPlaneVersion, error) {
	var parts []controlPlaneVersion
	if apiServer != nil {
		info, err := apiServer.ServerVersion()
		if err != nil {
			return nil, fmt.Errorf("reading the version of the API server: %w", err)
		}
		parts = append(parts, controlPlaneVersion{"the API server", info.GitVersion})
	}
	machines, err := r.listMachines(ctx, client.MatchingLabels{clusterNameLabel: cluster}, client.HasLabels{controlPlaneLabel})
	for _, m := range machines {
		parts = append(parts, controlPlaneVersion{"control plane " + m.String(), m.Spec.Version})
	}
	return parts, err
}
