package testenv

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Listing is what a Cloud's instances carry of their claims.
type Listing int

// The kinds of Listing.
const (
	// ListsName is like Azure's and Karpenter's fake provider.
	ListsName Listing = iota
	// ListsAnnotations is like kwok's.
	ListsAnnotations
	// ListsUID has the claim's UID alone.
	ListsUID
	// ListsNameAndUID is like the remote provider.
	ListsNameAndUID
	// ListsTagOnly has the claim's name only in the label TagLabel, where a matcher can find it.
	ListsTagOnly
	// ListsClaimLabel has the claim's name only in the label karpenter.sh/nodeclaim, like Hetzner's provider.
	ListsClaimLabel
)

// TagLabel is for ListsTagOnly.
const TagLabel = "example.com/launched-for"

// Cloud is a provider that is not idempotent by default: each Create that gets
// through starts another instance. Set its fields before use. An error from a hook is the
// call's result.
type Cloud struct {
	BeforeCreate, AfterCreate, BeforeDelete func(*v1.NodeClaim) error
	BeforeList                              func() error
	Listing                                 Listing
	// Lag is how long by Clock a new instance is unknown to List, Get and Delete.
	Lag   time.Duration
	Clock clock.PassiveClock
	// Unlabelled leaves the instance-type label out.
	Unlabelled bool
	// Terse has only Create describe an instance in full. List and Get give no more than what identifies it.
	Terse bool
	// Pending has Create answer without a providerID, which [Cloud.Resolve] then gives.
	Pending bool
	// Idempotent has Create return the instance that the claim has already.
	Idempotent bool
	// NextProviderID, if set, is the providerID of every new instance.
	NextProviderID string

	mu              sync.Mutex
	machines        []*machine
	launches, lists int
}

type machine struct {
	*v1.NodeClaim
	claim   types.UID
	visible time.Time
}

// Create implements cloudprovider.CloudProvider.
func (c *Cloud) Create(_ context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	if err := call(c.BeforeCreate, claim); err != nil {
		return nil, err
	}
	if existing := c.InstancesOf(claim.UID); c.Idempotent && len(existing) > 0 {
		return existing[0], nil
	}
	instance := c.describe(claim)
	c.mu.Lock()
	c.machines = append(c.machines, &machine{NodeClaim: instance.DeepCopy(), claim: claim.UID, visible: c.now().Add(c.Lag)})
	c.launches++
	c.mu.Unlock()
	if err := call(c.AfterCreate, claim); err != nil {
		return nil, err
	}
	return instance, nil
}

func (c *Cloud) describe(claim *v1.NodeClaim) *v1.NodeClaim {
	instance := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: Name("vm"), Labels: map[string]string{
		corev1.LabelTopologyZone: "zone-a", v1.CapacityTypeLabelKey: v1.CapacityTypeSpot,
	}}}
	if !c.Unlabelled {
		instance.Labels[corev1.LabelInstanceTypeStable] = "small"
	}
	if !c.Pending {
		instance.Status.ProviderID = cmp.Or(c.NextProviderID, Name("cloud://instance"))
	}
	switch c.Listing {
	case ListsName:
		instance.Name = claim.Name
	case ListsAnnotations:
		instance.Annotations = maps.Clone(claim.Annotations)
	case ListsUID:
		instance.UID = claim.UID
	case ListsNameAndUID:
		instance.Name, instance.UID = claim.Name, claim.UID
	case ListsTagOnly:
		instance.Labels[TagLabel] = claim.Name
	case ListsClaimLabel:
		instance.Labels["karpenter.sh/nodeclaim"] = claim.Name
	}
	if c.Terse {
		metav1.SetMetaDataAnnotation(&instance.ObjectMeta, "example.com/hash", "1")
		cpu := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
		instance.Status.ImageID, instance.Status.Capacity, instance.Status.Allocatable = "image", cpu, cpu
	}
	return instance
}

// shown returns the instances that match as List and Get describe them.
func (c *Cloud) shown(matches func(*machine) bool) []*v1.NodeClaim {
	instances := c.where(func(m *machine) bool { return c.shows(m) && matches(m) })
	for _, instance := range lo.Ternary(c.Terse, instances, nil) {
		instance.Labels = lo.OmitByKeys(instance.Labels, []string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, v1.CapacityTypeLabelKey})
		instance.Annotations, instance.Status = nil, v1.NodeClaimStatus{ProviderID: instance.Status.ProviderID}
	}
	return instances
}

// Resolve gives every pending instance its providerID.
func (c *Cloud) Resolve() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.machines {
		m.Status.ProviderID = cmp.Or(m.Status.ProviderID, Name("cloud://instance"))
	}
}

// Delete implements cloudprovider.CloudProvider. Without a providerID it cancels a pending launch.
func (c *Cloud) Delete(_ context.Context, claim *v1.NodeClaim) error {
	if err := call(c.BeforeDelete, claim); err != nil {
		return err
	}
	id := claim.Status.ProviderID
	return c.remove(func(m *machine) bool {
		return c.shows(m) && m.Status.ProviderID == id && (id != "" || m.claim == claim.UID)
	})
}

// Kill ends an instance behind the controller's back.
func (c *Cloud) Kill(providerID string) {
	_ = c.remove(func(m *machine) bool { return m.Status.ProviderID == providerID })
}

func (c *Cloud) remove(matches func(*machine) bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.machines, matches) {
		return noInstance()
	}
	c.machines = slices.DeleteFunc(c.machines, matches)
	return nil
}

// Get implements cloudprovider.CloudProvider.
func (c *Cloud) Get(_ context.Context, providerID string) (*v1.NodeClaim, error) {
	if found := c.shown(func(m *machine) bool { return m.Status.ProviderID == providerID }); len(found) > 0 {
		return found[0], nil
	}
	return nil, noInstance()
}

// List implements cloudprovider.CloudProvider. It shows the instances as of its start.
func (c *Cloud) List(context.Context) ([]*v1.NodeClaim, error) {
	c.mu.Lock()
	c.lists++
	c.mu.Unlock()
	listed := c.shown(func(*machine) bool { return true })
	if c.BeforeList != nil {
		if err := c.BeforeList(); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

// Instances returns those that run now, whether or not they show yet.
func (c *Cloud) Instances() []*v1.NodeClaim {
	return c.where(func(*machine) bool { return true })
}

// InstancesOf is Instances for one claim.
func (c *Cloud) InstancesOf(claim types.UID) []*v1.NodeClaim {
	return c.where(func(m *machine) bool { return m.claim == claim })
}

func (c *Cloud) where(matches func(*machine) bool) []*v1.NodeClaim {
	c.mu.Lock()
	defer c.mu.Unlock()
	return lo.FilterMap(c.machines, func(m *machine, _ int) (*v1.NodeClaim, bool) { return m.DeepCopy(), matches(m) })
}

func (c *Cloud) shows(m *machine) bool {
	return !c.now().Before(m.visible)
}

func (c *Cloud) now() time.Time {
	if c.Clock == nil {
		return time.Now()
	}
	return c.Clock.Now()
}

// Lists returns how many times List was called.
func (c *Cloud) Lists() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lists
}

// Reboot is part of cloudprovider.CloudProvider from Karpenter v1.15.
func (*Cloud) Reboot(context.Context, *v1.NodeClaim, string) error {
	return errors.ErrUnsupported
}

// Launches returns how many instances were ever started.
func (c *Cloud) Launches() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.launches
}

// GetInstanceTypes returns none: the Cloud is not for the scheduler.
func (*Cloud) GetInstanceTypes(context.Context, *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return nil, nil
}

// IsDrifted implements cloudprovider.CloudProvider.
func (*Cloud) IsDrifted(context.Context, *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	return "", nil
}

// RepairPolicies implements cloudprovider.CloudProvider.
func (*Cloud) RepairPolicies() []cloudprovider.RepairPolicy { return nil }

// Name implements cloudprovider.CloudProvider.
func (*Cloud) Name() string { return "test" }

// GetSupportedNodeClasses borrows RemoteNodeClass, which [Claim] refers to.
func (*Cloud) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.RemoteNodeClass{}}
}

func noInstance() error {
	return cloudprovider.NewNodeClaimNotFoundError(errors.New("no such instance"))
}

func call(hook func(*v1.NodeClaim) error, claim *v1.NodeClaim) error {
	if hook == nil {
		return nil
	}
	return hook(claim)
}
