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

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/provider/offering"
	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Create launches an instance for the NodeClaim. The NodeClaim's UID is the idempotency key, so a repeated call
// returns the same instance.
//
// It returns an InsufficientCapacityError or a NodeClassNotReadyError only after the service has confirmed that the
// NodeClaim has no instance. While the service reports the launch as pending, it returns a CreateError with the reason
// LaunchPending. An instance whose placement does not fit the NodeClaim is refused with the reason InvalidInstance.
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
	launched, err := p.launchOrFind(ctx, claim, class)
	if err != nil {
		return nil, err
	}
	// A hash from the service takes precedence: the class may have changed since the call that launched the instance.
	launched.Annotations = lo.Assign(map[string]string{v1alpha1.ParametersHashAnnotation: parametersHash(class)}, launched.Annotations)
	return launched, nil
}

func createRequest(claim *v1.NodeClaim, class *v1alpha1.RemoteNodeClass, offered []remoteapi.Placement) remoteapi.CreateRequest {
	return remoteapi.CreateRequest{
		ClaimUID:       claim.UID,
		ClaimName:      claim.Name,
		NodeClass:      class.Name,
		Parameters:     class.Spec.Parameters,
		ParametersHash: parametersHash(class),
		Candidates:     offered,
		Labels:         claim.Labels,
		Taints:         scheduling.Taints([]corev1.Taint{v1.UnregisteredNoExecuteTaint}).Merge(claim.Spec.Taints).Merge(claim.Spec.StartupTaints),
	}
}

// launchOrFind looks for the instance of an earlier request if this one cannot be made, or fails. Otherwise a running machine
// could reach the launch deadline because of a pause that another NodeClaim's request has caused.
func (p *Provider) launchOrFind(ctx context.Context, claim *v1.NodeClaim, class *v1alpha1.RemoteNodeClass) (*v1.NodeClaim, error) {
	if deadline.Condition(claim, v1.ConditionTypeLaunched).Reason == v1alpha1.ReasonLaunchPending {
		p.requested.Add(claim.UID, nil)
	}
	_, requestedBefore := p.requested.Get(claim.UID)
	listed, err := p.catalog.current(ctx, class.Name)
	if listed == nil {
		return nil, err
	}
	types := p.catalog.instanceTypes(class.Name, listed)
	if err == nil {
		offered := candidates(claim, types)
		if len(offered) == 0 {
			cause := fmt.Errorf("no available offering of remotenodeclass %s meets the claim's requirements and requests", class.Name)
			return p.earlierLaunchOr(ctx, claim, types, cloudprovider.NewInsufficientCapacityError(cause))
		}
		var instance remoteapi.Instance
		switch instance, err = p.request(ctx, createRequest(claim, class, offered)); {
		case err == nil:
			return p.launched(claim, instance, types)
		case refusedWith(err, remoteapi.CodeNoCapacity):
			p.catalog.markSoldOut(class.Name, offered)
			return nil, cloudprovider.NewInsufficientCapacityError(err)
		}
	}
	if requestedBefore && (isHeld(err) || !refusedWith(err, remoteapi.CodePending)) {
		if instance, failure := p.service.get(ctx, byClaimUID(claim.UID)); failure == nil && instance.State == remoteapi.StateRunning {
			return p.launched(claim, instance, types)
		}
	}
	return nil, createError(err)
}

// request asks the service to create the instance, and remembers the NodeClaim unless the service was too busy to look.
func (p *Provider) request(ctx context.Context, create remoteapi.CreateRequest) (_ remoteapi.Instance, err error) {
	if create.ClusterID, err = p.clusterID.Get(ctx); err != nil {
		return remoteapi.Instance{}, err
	}
	instance, err := p.service.create(ctx, create)
	if !isHeld(err) || refusedWith(err, remoteapi.CodePending) {
		p.requested.Add(create.ClaimUID, nil)
	}
	return instance, err
}

// earlierLaunchOr returns the NodeClaim's existing instance, or the error giveUp if the service has none. An earlier
// Create whose response was lost may have taken the last machine. Giving up without this check would leak that
// machine.
func (p *Provider) earlierLaunchOr(ctx context.Context, claim *v1.NodeClaim, types []*cloudprovider.InstanceType, giveUp error) (*v1.NodeClaim, error) {
	instance, err := p.service.get(ctx, byClaimUID(claim.UID))
	if refusedWith(err, remoteapi.CodeNotFound) {
		return nil, giveUp
	}
	if err != nil {
		return nil, createError(err)
	}
	return p.launched(claim, instance, types)
}

func (p *Provider) launched(claim *v1.NodeClaim, instance remoteapi.Instance, types []*cloudprovider.InstanceType) (*v1.NodeClaim, error) {
	switch instance.State {
	case remoteapi.StateRunning:
		err := validateDetails(instance)
		// With no offering left that fits, there is nothing to compare the instance of an earlier request with.
		if fitting := offering.Compatible(claim, types); err == nil && len(fitting) > 0 {
			err = validateOffered(instance, placements(fitting))
		}
		if err != nil {
			return nil, withReason(v1alpha1.ReasonInvalidInstance, fmt.Errorf("the service's reply breaks the protocol: %w", err))
		}
		launched := p.report(instance)
		describeType(launched, types)
		return launched, nil
	case remoteapi.StatePending:
		return nil, withReason(v1alpha1.ReasonLaunchPending, errors.New("the service has accepted the launch, and the instance is pending"))
	default:
		return nil, fmt.Errorf("the instance of nodeclaim %s is already %s", instance.ClaimName, instance.State)
	}
}

// createError gives a reason to the replies that have one.
func createError(err error) error {
	switch {
	case refusedWith(err, remoteapi.CodePending):
		return withReason(v1alpha1.ReasonLaunchPending, err)
	case isHeld(err):
		return withReason(v1alpha1.ReasonRateLimited, err)
	}
	return err
}

func withReason(reason string, cause error) error {
	return cloudprovider.NewCreateError(cause, reason, cause.Error())
}
