package clusterapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/kube/clusterid"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

func init() {
	utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme))
}

// Provider is a cloudprovider.CloudProvider whose instances are Machines.
type Provider struct {
	kube           client.Client
	management     *management
	catalog        *catalog
	launchFailures *launchFailures
	clusterID      *clusterid.Source
}

var _ cloudprovider.CloudProvider = (*Provider)(nil)

// New validates the configuration, reads the kubeconfig file, and returns a Provider. It does not contact any cluster.
//
// kube is a client for the cluster that the nodes join. If config.Kubeconfig is empty, kube is also used for Cluster
// API's objects, and must not cache unstructured objects. A manager's client does not cache them by default.
func New(kube client.Client, config Config) (*Provider, error) {
	m, err := newManagement(kube, config)
	if err != nil {
		return nil, fmt.Errorf("clusterapi provider: %w", err)
	}
	clk := cmp.Or[clock.PassiveClock](config.Clock, clock.RealClock{})
	return &Provider{
		kube: kube, management: m, catalog: newCatalog(m, clk), launchFailures: newLaunchFailures(clk), clusterID: &clusterid.Source{Reader: kube},
	}, nil
}

// Register adds two controllers to the manager. The first maintains the Ready condition of each ClusterAPINodeClass,
// without which Karpenter's scheduler does not use the class. The second reports the state of each Machine as events
// on its NodeClaim, and deletes a NodeClaim whose Machine fails after the launch.
func (p *Provider) Register(_ context.Context, mgr manager.Manager) error {
	config := rest.CopyConfig(mgr.GetConfig())
	config.Timeout = requestTimeout
	apiServer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	p.catalog.apiServer = apiServer
	return errors.Join(readiness{p}.register(mgr), registerMonitor(p, mgr))
}

// Name returns "clusterapi".
func (*Provider) Name() string {
	return "clusterapi"
}

// GetSupportedNodeClasses returns ClusterAPINodeClass.
func (*Provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.ClusterAPINodeClass{}}
}

// RepairPolicies returns no policies. Use a MachineHealthCheck to replace unhealthy nodes.
func (*Provider) RepairPolicies() []cloudprovider.RepairPolicy {
	return nil
}

// Reboot always fails, since Cluster API has no such operation. Karpenter
// requires the method from v1.15, and calls it only for a repair policy.
func (*Provider) Reboot(context.Context, *v1.NodeClaim, string) error {
	return fmt.Errorf("rebooting through Cluster API: %w", errors.ErrUnsupported)
}

// GetInstanceTypes returns the instance types of the NodePool's ClusterAPINodeClass. The templates are cached for up
// to 10 seconds. It returns an error if the class is not Ready.
func (p *Provider) GetInstanceTypes(ctx context.Context, pool *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	if pool == nil || pool.Spec.Template.Spec.NodeClassRef == nil {
		return nil, errors.New("listing instance types needs a nodepool with a nodeClassRef")
	}
	name := pool.Spec.Template.Spec.NodeClassRef.Name
	class, err := p.resolveWith(ctx, name, p.catalog.resolveQuickly)
	if err != nil {
		return nil, err
	}
	return p.instanceTypes(name, class), nil
}

func (p *Provider) instanceTypes(name string, class *resolved) []*cloudprovider.InstanceType {
	return lo.Map(class.types, func(t instanceType, _ int) *cloudprovider.InstanceType {
		return t.convert(func(zone string) bool {
			hidden, _ := p.launchFailures.of(placement{name, t.Name, zone})
			return !hidden
		})
	})
}

// Get returns the Machine with the providerID, in the same form as [Provider.List]. It returns a
// NodeClaimNotFoundError if there is no such Machine, unless the Machine may have been moved with its Cluster.
func (p *Provider) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	if providerID == "" {
		return nil, errors.New("getting a Machine needs a providerID")
	}
	// Machines cannot be selected by providerID. Try the NodeClaim's name first, to avoid listing all Machines.
	claims, err := index.Claims(ctx, p.kube, providerID)
	if err != nil {
		return nil, fmt.Errorf("finding the nodeclaim of %s: %w", providerID, err)
	}
	if len(claims) > 0 {
		switch m, err := p.management.machine(ctx, claims[0].Name); {
		case err != nil:
			return nil, err
		case m != nil && m.Spec.ProviderID == providerID:
			return m.instance(), nil
		}
	}
	instances, err := p.List(ctx)
	if err != nil {
		return nil, err
	}
	if found, ok := lo.Find(instances, func(i *v1.NodeClaim) bool { return i.Status.ProviderID == providerID }); ok {
		return found, nil
	}
	if len(claims) > 0 {
		return nil, p.machineNotFound(ctx, claims[0])
	}
	return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("no Machine in namespace %s has the providerID %s", p.management.namespace, providerID))
}

// List returns the Machines in the namespace that were created for NodeClaims. Each result has the name and UID of its
// NodeClaim. A pending Machine has no providerID. A Machine that failed while pending, or that is being deleted, has a
// deletion timestamp.
func (p *Provider) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	machines, err := p.management.machines(ctx)
	return lo.Map(machines, func(m *machine, _ int) *v1.NodeClaim { return m.instance() }), err
}

// Delete deletes the NodeClaim's Machine, even if its launch is still pending. It returns a NodeClaimNotFoundError
// once the Machine is gone. It tells Cluster API to skip draining, so the caller must have drained the Node, as
// Karpenter's node termination does. It returns another error while the Cluster is paused or has been moved away.
func (p *Provider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	m, err := p.management.machine(ctx, claim.Name)
	if err != nil {
		return err
	}
	if m == nil || !m.belongsTo(claim) {
		// A NodeClaim whose name was taken never got a Machine.
		if m != nil && claim.Status.ProviderID == "" && !metav1.HasAnnotation(claim.ObjectMeta, v1alpha1.ClusterAPIClusterAnnotation) {
			return cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("%s is not that of nodeclaim %s", m, claim.Name))
		}
		return p.machineNotFound(ctx, claim)
	}
	switch itsCluster, err := p.management.cluster(ctx, m.Spec.ClusterName); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return err
	case itsCluster.isPaused():
		return fmt.Errorf("%s is not deleted while %s is paused, as it is during a move", m, p.management.title(clusterKind, itsCluster.Name))
	default:
		if err := p.rememberCluster(ctx, claim, itsCluster); err != nil {
			return err
		}
	}
	// Shun the offering of a NodeClaim that never registered. Most infrastructure providers do not report
	// failures, so a timeout is the only sign of one. An orphan has no NodeClassRef, and says nothing about its offering.
	if m.DeletionTimestamp == nil && claim.Spec.NodeClassRef != nil && !claim.StatusConditions(status.WithObservedOnly()).IsTrue(v1.ConditionTypeRegistered) {
		p.launchFailures.shun(m)
	}
	return p.management.remove(ctx, m)
}
