package lifecycletest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

// memoryProvider is the default provider of a [Cluster]. It launches and terminates at once.
type memoryProvider struct {
	// CloudProvider is nil. It stands for the methods that the lifecycle never calls.
	cloudprovider.CloudProvider
	class schema.GroupKind

	mu        sync.Mutex
	instances map[string]*v1.NodeClaim
	launches  int
}

func (p *memoryProvider) Name() string { return "lifecycletest" }

func (p *memoryProvider) GetSupportedNodeClasses() []status.Object {
	class := nodeClass{&unstructured.Unstructured{}}
	class.SetGroupVersionKind(p.class.WithVersion("v1"))
	return []status.Object{&class}
}

func (p *memoryProvider) GetInstanceTypes(context.Context, *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return nil, nil
}

func (p *memoryProvider) Create(_ context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.launches++
	instance := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Name, Labels: map[string]string{
			corev1.LabelInstanceTypeStable: "test", corev1.LabelTopologyZone: "test", v1.CapacityTypeLabelKey: v1.CapacityTypeOnDemand,
		}},
		Status: v1.NodeClaimStatus{ProviderID: fmt.Sprint("lifecycletest://", p.launches)},
	}
	p.instances = lo.Assign(p.instances, map[string]*v1.NodeClaim{instance.Status.ProviderID: instance})
	return instance, nil
}

func (p *memoryProvider) Get(_ context.Context, providerID string) (*v1.NodeClaim, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if instance, found := p.instances[providerID]; found {
		return instance, nil
	}
	return nil, cloudprovider.NewNodeClaimNotFoundError(errors.New("no such instance"))
}

func (p *memoryProvider) List(context.Context) ([]*v1.NodeClaim, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lo.Values(p.instances), nil
}

func (p *memoryProvider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	_, err := p.Get(ctx, claim.Status.ProviderID)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.instances, claim.Status.ProviderID)
	return err
}

// nodeClass is a NodeClass of any kind, without conditions.
type nodeClass struct{ *unstructured.Unstructured }

func (c *nodeClass) DeepCopyObject() runtime.Object  { return &nodeClass{c.DeepCopy()} }
func (*nodeClass) GetConditions() []status.Condition { return nil }
func (*nodeClass) SetConditions([]status.Condition)  {}

func (c *nodeClass) StatusConditions(opts ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(c, opts...)
}
