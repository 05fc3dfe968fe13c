package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Create launches an instance for the NodeClaim. The NodeClaim's UID is the idempotency key, so a repeated call
// returns the same instance.
//
// It returns an InsufficientCapacityError or a NodeClassNotReadyError only after the service has confirmed that the
// NodeClaim has no instance. While the service reports the launch as pending, it returns a CreateError with the reason
// LaunchPending.
func (p *Provider) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	if claim.UID == "" || claim.Spec.NodeClassRef == nil {
		return nil, fmt.Errorf("nodeclaim %s needs a UID and a nodeClassRef to be launched", claim.Name)
	}
	class, err := p.nodeClass(ctx, claim)
	if apierrors.IsNotFound(err) {
		return p.earlierLaunchOr(ctx, claim, nil, cloudprovider.NewNodeClassNotReadyError(err))
	}
	if err != nil {
		return nil, err
	}
	types, err := p.catalog.instanceTypes(ctx, class.Name)
	if err != nil {
		return nil, err
	}

	placements := candidates(claim, types)
	var launched *v1.NodeClaim
	if len(placements) == 0 {
		cause := fmt.Errorf("no available offering of remotenodeclass %s meets the claim's requirements and requests", class.Name)
		launched, err = p.earlierLaunchOr(ctx, claim, types, cloudprovider.NewInsufficientCapacityError(cause))
	} else {
		launched, err = p.launch(ctx, createRequest(claim, class, placements), types)
	}
	if err != nil {
		return nil, err
	}
	// A hash from the service takes precedence: the class may have changed since the call that launched the instance.
	launched.Annotations = lo.Assign(map[string]string{v1alpha1.ParametersHashAnnotation: parametersHash(class)}, launched.Annotations)
	return launched, nil
}

func createRequest(claim *v1.NodeClaim, class *v1alpha1.RemoteNodeClass, placements []remoteapi.Placement) remoteapi.CreateRequest {
	return remoteapi.CreateRequest{
		ClaimUID:       claim.UID,
		ClaimName:      claim.Name,
		NodeClass:      class.Name,
		Parameters:     class.Spec.Parameters,
		ParametersHash: parametersHash(class),
		Candidates:     placements,
		Labels:         claim.Labels,
		Taints:         scheduling.Taints([]corev1.Taint{v1.UnregisteredNoExecuteTaint}).Merge(claim.Spec.Taints).Merge(claim.Spec.StartupTaints),
	}
}

func (p *Provider) launch(ctx context.Context, create remoteapi.CreateRequest, types []*cloudprovider.InstanceType) (*v1.NodeClaim, error) {
	instance, err := p.service.create(ctx, create)
	switch {
	case refusedWith(err, remoteapi.CodeNoCapacity):
		p.catalog.markSoldOut(create.NodeClass, create.Candidates)
		return nil, cloudprovider.NewInsufficientCapacityError(err)
	case refusedWith(err, remoteapi.CodePending):
		return nil, pending(err)
	case err != nil:
		return nil, err
	}
	return p.launched(instance, types)
}

// earlierLaunchOr returns the NodeClaim's existing instance, or the error giveUp if the service has none. An earlier
// Create whose response was lost may have taken the last machine. Giving up without this check would leak that
// machine.
func (p *Provider) earlierLaunchOr(ctx context.Context, claim *v1.NodeClaim, types []*cloudprovider.InstanceType, giveUp error) (*v1.NodeClaim, error) {
	instance, err := p.service.get(ctx, selector{remoteapi.ParamClaimUID, string(claim.UID)})
	if refusedWith(err, remoteapi.CodeNotFound) {
		return nil, giveUp
	}
	if err != nil {
		return nil, err
	}
	return p.launched(instance, types)
}

func (p *Provider) launched(instance remoteapi.Instance, types []*cloudprovider.InstanceType) (*v1.NodeClaim, error) {
	switch instance.State {
	case remoteapi.StateRunning:
		launched := p.report(instance)
		describeType(launched, types)
		return launched, nil
	case remoteapi.StatePending:
		return nil, pending(errors.New("the service has accepted the launch, and the instance is pending"))
	default:
		return nil, fmt.Errorf("the instance of nodeclaim %s is already %s", instance.ClaimName, instance.State)
	}
}

func pending(cause error) error {
	return cloudprovider.NewCreateError(cause, v1alpha1.ReasonLaunchPending, cause.Error())
}
