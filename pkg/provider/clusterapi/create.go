package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/provider/offering"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Create makes the claim's Machine, and then its clones of the two templates. All have the
// claim's name, so calling it again makes only what is missing.
//
// Until the Machine has a providerID, it returns a CreateError with the reason
// LaunchPending. If the Machine has failed, or the management cluster refuses one of
// the three, it deletes the Machine and returns an InsufficientCapacityError with the cause.
func (p *Provider) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	if claim.UID == "" || claim.Spec.NodeClassRef == nil {
		return nil, fmt.Errorf("nodeclaim %s needs a UID and a nodeClassRef to be launched", claim.Name)
	}
	m, err := p.management.machine(ctx, claim.Name)
	switch {
	case err != nil:
		return nil, err
	case m == nil:
		return nil, p.start(ctx, claim)
	case !m.belongsTo(claim):
		if err := p.adopt(ctx, claim, m); err != nil {
			return nil, err
		}
	}
	switch {
	case m.failure() != "":
		return nil, p.abandon(ctx, m, errors.New(m.failure()))
	case m.DeletionTimestamp != nil:
		return nil, cloudprovider.NewInsufficientCapacityError(fmt.Errorf("%s is being deleted", m))
	case m.Spec.ProviderID == "":
		return nil, p.resume(ctx, m)
	}
	return m.instance(), nil
}

// start and resume always return an error, which is a pending one if all went well.
func (p *Provider) start(ctx context.Context, claim *v1.NodeClaim) error {
	name := claim.Spec.NodeClassRef.Name
	class, err := p.resolve(ctx, name)
	if unusable(err) {
		return cloudprovider.NewNodeClassNotReadyError(err)
	}
	if err != nil {
		return err
	}
	choices := offering.Fitting(claim, p.instanceTypes(name, class))
	if len(choices) == 0 {
		return cloudprovider.NewInsufficientCapacityError(
			fmt.Errorf("no available offering of clusterapinodeclass %s meets the claim's requirements and requests", name))
	}
	choice := p.pick(choices, claim)
	chosen, _ := class.instanceType(choice.Type.Name)
	m := newMachine(claim, class, launch{
		ClaimUID: claim.UID, Bootstrap: class.bootstrap.reference, Infrastructure: chosen.template.reference, TemplateHash: chosen.hash,
		Labels:   lo.Assign(offering.Labels(choice.Type.Requirements), offering.Labels(choice.Requirements)),
		Capacity: chosen.Capacity, Allocatable: chosen.allocatable(),
	})
	if len(chosen.Zones) > 0 {
		m.Spec.FailureDomain = zoneOf(choice)
	}
	if err = p.createMachine(ctx, m); refused(err) {
		p.setbacks.hide(m)
		return cloudprovider.NewInsufficientCapacityError(err)
	}
	if err != nil {
		return err
	}
	for _, from := range []*template{class.bootstrap, chosen.template} {
		if err := p.management.create(ctx, from.clone(m)); err != nil {
			return p.abandonIfRefused(ctx, m, err)
		}
	}
	return pending(m)
}

func zoneOf(choice offering.Choice) string {
	return offering.Labels(choice.Requirements)[corev1.LabelTopologyZone]
}

// pick takes the cheapest type of those that are least shunned, and spreads claims over its zones.
func (p *Provider) pick(choices []offering.Choice, claim *v1.NodeClaim) offering.Choice {
	ends := lo.Map(choices, func(c offering.Choice, _ int) time.Time {
		_, until := p.setbacks.of(placement{claim.Spec.NodeClassRef.Name, c.Type.Name, zoneOf(c)})
		return until
	})
	soonest := lo.Earliest(ends...)
	choices = lo.Filter(choices, func(_ offering.Choice, i int) bool { return ends[i].Equal(soonest) })
	zones := lo.Filter(choices, func(c offering.Choice, _ int) bool { return c.Type == choices[0].Type })
	return zones[crc32.ChecksumIEEE([]byte(claim.UID))%uint32(len(zones))]
}

// createMachine fills m from the reply. It first makes sure that the clones' names are
// free, since Cluster API would take over whatever has them, and delete it with the Machine.
func (p *Provider) createMachine(ctx context.Context, m *machine) error {
	for _, reference := range []v1alpha1.TemplateReference{m.launch().Bootstrap, m.launch().Infrastructure} {
		kind := cloneKind(reference)
		switch _, err := p.management.get(ctx, kind, m.Name); {
		case err == nil:
			return cloudprovider.NewInsufficientCapacityError(fmt.Errorf("%s exists already, and is not this claim's", p.management.title(kind.Kind, m.Name)))
		case !apierrors.IsNotFound(err):
			return err
		}
	}
	object := m.object()
	if err := p.management.create(ctx, object); err != nil {
		return err
	}
	m.Namespace, m.UID = object.GetNamespace(), object.GetUID()
	return nil
}

// resume makes the clones that an earlier call did not get to.
func (p *Provider) resume(ctx context.Context, m *machine) error {
	for _, reference := range []v1alpha1.TemplateReference{m.launch().Bootstrap, m.launch().Infrastructure} {
		switch _, err := p.management.get(ctx, cloneKind(reference), m.Name); {
		case err == nil:
			continue
		case !apierrors.IsNotFound(err):
			return err
		}
		from, err := p.management.template(ctx, reference)
		if err == nil {
			err = p.management.create(ctx, from.clone(m))
		}
		if err != nil {
			return p.abandonIfRefused(ctx, m, err)
		}
	}
	return pending(m)
}

// adopt gives a claim the Machine of an earlier claim of its name, class and Cluster.
// One that is restored from a backup has a new UID and no status.
func (p *Provider) adopt(ctx context.Context, claim *v1.NodeClaim, m *machine) error {
	record, name := m.launch(), claim.Spec.NodeClassRef.Name
	class, err := p.nodeClass(ctx, name)
	if err != nil {
		return err
	}
	if record.ClaimUID == "" || m.Labels[v1alpha1.ClusterAPINodeClassLabel] != name || m.Spec.ClusterName != class.Spec.ClusterName {
		return cloudprovider.NewInsufficientCapacityError(fmt.Errorf("%s exists already, and is not this claim's", m))
	}
	record.ClaimUID = claim.UID
	return p.management.annotate(ctx, m, record.annotation())
}

// refused reports whether the same request would fail again. Karpenter schedules
// nothing while a claim is not launched, so such a claim must not stay to retry.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

func (p *Provider) abandonIfRefused(ctx context.Context, m *machine, err error) error {
	if refused(err) {
		return p.abandon(ctx, m, err)
	}
	return err
}

// abandon gives the claim up only once the Machine is on its way out.
func (p *Provider) abandon(ctx context.Context, m *machine, cause error) error {
	p.setbacks.hide(m)
	p.setbacks.shun(m)
	if err := p.management.remove(ctx, m); err != nil {
		return fmt.Errorf("%w; %w", cause, err)
	}
	return cloudprovider.NewInsufficientCapacityError(cause)
}

func pending(m *machine) error {
	cause := fmt.Errorf("waiting for Cluster API to give %s a providerID", m)
	return cloudprovider.NewCreateError(cause, v1alpha1.ReasonLaunchPending, cause.Error())
}
