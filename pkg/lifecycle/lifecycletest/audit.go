package lifecycletest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

const advice = "After a crash only List can find an instance, so it must show one within the settling time " +
	"(lifecycle.WithSettlingTime), with the claim's UID, its annotations, or its name and no other UID (or see lifecycle.WithInstanceMatcher)"

// An audit is the provider, with a record of every instance that one life launched.
// It hears the replies that the controller does not live to hear.
type audit struct {
	cloudprovider.CloudProvider
	// earlier has the instances from before the life. Both are by providerID.
	earlier  sets.Set[string]
	launched map[string]*v1.NodeClaim
	// pending is how many the latest List showed without a providerID, and pendingEarlier the first.
	pending, pendingEarlier int
	// created has the replies of Create by providerID, until each is compared with its NodeClaim.
	created map[string]*v1.NodeClaim
	// incomplete says what an adopted instance left its NodeClaim without.
	incomplete error
}

func startAudit(ctx context.Context, provider cloudprovider.CloudProvider) (*audit, error) {
	a := &audit{CloudProvider: provider, launched: map[string]*v1.NodeClaim{}, created: map[string]*v1.NodeClaim{}}
	if _, err := a.List(ctx); err != nil {
		return nil, fmt.Errorf("listing the instances from before the test: %w", err)
	}
	a.earlier, a.pendingEarlier = sets.KeySet(a.launched), a.pending
	clear(a.launched)
	return a, nil
}

func (a *audit) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	instance, err := a.CloudProvider.Create(ctx, claim)
	if err == nil && instance != nil {
		a.note(instance)
		a.created[instance.Status.ProviderID] = instance.DeepCopy()
	}
	return instance, err
}

// compareDetails checks that a newly launched NodeClaim has all that Create returned, even if that reply was lost.
func (a *audit) compareDetails(claim *v1.NodeClaim) {
	created := a.created[claim.Status.ProviderID]
	if created == nil || deadline.Condition(claim, v1.ConditionTypeLaunched).Status != metav1.ConditionTrue {
		return
	}
	delete(a.created, claim.Status.ProviderID)
	lacks := slices.Concat(
		missingKeys("label", created.Labels, claim.Labels),
		missingKeys("annotation", instance.WithoutBookkeeping(created.Annotations), claim.Annotations),
		missingKeys("capacity", created.Status.Capacity, claim.Status.Capacity),
		missingKeys("allocatable", created.Status.Allocatable, claim.Status.Allocatable),
	)
	if created.Status.ImageID != "" && claim.Status.ImageID == "" {
		lacks = append(lacks, "the imageID")
	}
	if len(lacks) > 0 {
		a.incomplete = fmt.Errorf("incomplete: the claim adopted its instance, and lacks what Create returned: %s. "+
			"Return these from List or Get too, or make Create idempotent and pass lifecycle.WithIdempotentCreate", strings.Join(lacks, ", "))
	}
}

func missingKeys[K ~string, V string | resource.Quantity](kind string, want, got map[K]V) []string {
	return lo.FilterMap(slices.Sorted(maps.Keys(want)), func(key K, _ int) (string, bool) { return kind + " " + string(key), !lo.HasKey(got, key) })
}

// List finds the instances of launches that failed or were pending.
func (a *audit) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	instances, err := a.CloudProvider.List(ctx)
	for _, instance := range instances {
		a.note(instance)
	}
	a.pending = lo.CountBy(instances, func(i *v1.NodeClaim) bool { return i.Status.ProviderID == "" })
	return instances, err
}

func (a *audit) note(instance *v1.NodeClaim) {
	if instance != nil && instance.Status.ProviderID != "" && !a.earlier.Has(instance.Status.ProviderID) {
		a.launched[instance.Status.ProviderID] = instance.DeepCopy()
	}
}

// finish reports duplicates and leaks, and terminates what is left. The instance
// of a claim that is not gone is no leak.
func (a *audit) finish(ctx context.Context, claim *v1.NodeClaim, gone bool) error {
	ctx = context.WithoutCancel(ctx)
	_, problems := a.List(ctx)
	problems = errors.Join(problems, a.incomplete)
	ids := slices.Sorted(maps.Keys(a.launched))
	if len(ids) > 1 {
		problems = errors.Join(problems, fmt.Errorf("duplicate: one claim got the instances %v. %s", ids, advice))
	}
	if a.pending > a.pendingEarlier {
		_ = a.Delete(ctx, claim.DeepCopy())
		problems = errors.Join(problems, errors.New("leak: an instance without a providerID is still listed. Delete must cancel a pending launch"))
	}
	for _, id := range ids {
		switch _, err := a.Get(ctx, id); {
		case cloudprovider.IsNodeClaimNotFoundError(err):
			continue
		case err != nil:
			problems = errors.Join(problems, fmt.Errorf("getting instance %s, which should give a NodeClaimNotFoundError: %w", id, err))
		case gone:
			problems = errors.Join(problems, fmt.Errorf("leak: instance %s is still there. %s", id, advice))
		}
		err := a.Delete(ctx, lifecycle.PopulateNodeClaimDetails(claim.DeepCopy(), a.launched[id]))
		if cloudprovider.IgnoreNodeClaimNotFoundError(err) != nil {
			problems = errors.Join(problems, fmt.Errorf("instance %s could not be terminated, and is left running: %w", id, err))
		}
	}
	return problems
}
