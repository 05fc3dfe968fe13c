package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/event"
	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file terminates stray instances: those that were launched for a NodeClaim, and that no NodeClaim will record.

const (
	// SweepInterval is the longest time between two searches for a NodeClaim's stray instances.
	SweepInterval = 2 * time.Minute
	// strayWatchTime is how long the search continues after the NodeClaim is gone.
	strayWatchTime = 24 * time.Hour

	eventDuplicateInstance = "DuplicateInstance"
)

// MarkRepeated records on the NodeClaim, in memory, that it may have more than one instance.
func MarkRepeated(claim *v1.NodeClaim, now time.Time) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.LaunchRepeatedAnnotation, now.UTC().Format(time.RFC3339))
}

func isRepeated(claim *v1.NodeClaim) bool {
	return metav1.HasAnnotation(claim.ObjectMeta, v1alpha1.LaunchRepeatedAnnotation)
}

// mayHaveStrays reports whether a Create for a deleted NodeClaim has an outcome that nobody knows.
func (t *Tracker) mayHaveStrays(claim *v1.NodeClaim) bool {
	last := t.attempts.get(claim)
	return isRepeated(claim) || (claim.Status.ProviderID == "" && last.ProviderID == "" && !last.leftNothing() && MayHaveLaunched(claim))
}

// TerminateStrays terminates the listed instances of a deleted NodeClaim, besides the one that [Tracker.Terminate] has
// ended. It reports whether none is left. It calls List only if Create was repeated.
func (t *Tracker) TerminateStrays(ctx context.Context, claim *v1.NodeClaim) (gone bool, err error) {
	if !isRepeated(claim) {
		return true, nil
	}
	return t.terminateListed(ctx, claim, minListInterval, func(listing, *v1.NodeClaim) bool { return true })
}

// ClaimEnded is called when a NodeClaim's deletion has finished. If an instance could still appear in List,
// [Tracker.CleanUp] keeps looking for it, and ClaimEnded returns true.
func (t *Tracker) ClaimEnded(claim *v1.NodeClaim) (watched bool) {
	if !t.mayHaveStrays(claim) || t.LaunchesElsewhere {
		t.attempts.forget(claim)
		return false
	}
	now := t.clock.Now()
	t.attempts.put(Attempt{claim: claim.DeepCopy(), claimEnded: now, expires: now.Add(strayWatchTime), nameReused: t.attempts.get(claim).nameReused})
	return true
}

// CleanUp terminates the stray instances of all NodeClaims that have or had the name. current is the NodeClaim that has
// the name now, or nil. CleanUp returns when to call it again, or zero.
func (t *Tracker) CleanUp(ctx context.Context, name string, current *v1.NodeClaim) (retryAfter time.Duration, err error) {
	record := func(again time.Duration, failure error) {
		if again > 0 && (retryAfter == 0 || again < retryAfter) {
			retryAfter = again
		}
		err = errors.Join(err, failure)
	}
	t.attempts.prune(t.clock.Now())
	for _, attempt := range t.attempts.named(name) {
		exists := current != nil && current.UID == attempt.claim.UID
		if current != nil && !exists && !attempt.nameReused {
			// The caller's copy may be the older of the two NodeClaims.
			if cached := (&v1.NodeClaim{}); t.kube.Get(ctx, client.ObjectKey{Name: name}, cached) != nil || cached.UID != current.UID {
				record(PollInterval, nil)
				continue
			}
			attempt.nameReused = true
			t.attempts.put(attempt)
		}
		switch {
		case !attempt.claimEnded.IsZero():
			record(t.terminateLate(ctx, attempt))
		case !exists:
			record(t.terminateAbandoned(ctx, attempt))
		}
	}
	if current != nil && isRepeated(current) && current.Status.ProviderID != "" && current.DeletionTimestamp.IsZero() {
		record(t.terminateDuplicates(ctx, current))
	}
	return retryAfter, err
}

// terminateDuplicates ends every instance of a NodeClaim but the one that it records.
func (t *Tracker) terminateDuplicates(ctx context.Context, claim *v1.NodeClaim) (time.Duration, error) {
	repeatedAt, _ := time.Parse(time.RFC3339, claim.Annotations[v1alpha1.LaunchRepeatedAnnotation])
	interval := t.strayInterval(repeatedAt)
	_, err := t.terminateListed(ctx, claim, interval/2, func(listed listing, instance *v1.NodeClaim) bool {
		// Unless the same listing shows both, this may be the recorded instance with its providerID spelled differently.
		return instance.Status.ProviderID != claim.Status.ProviderID && listed.showsRunning(claim.Status.ProviderID)
	})
	return interval, err
}

// TerminateAllDuplicates is for second instances that no NodeClaim is marked for, such as those from a provider that repeats
// a launch by itself, or from the controller that ran before this one. Call it every [SweepInterval].
func (t *Tracker) TerminateAllDuplicates(ctx context.Context, isManaged func(*v1.NodeClaim) bool) error {
	listed, err := t.list.get(ctx, SweepInterval/2)
	if err != nil {
		return err
	}
	var claims v1.NodeClaimList
	if err := t.kube.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing nodeclaims: %w", err)
	}
	byProviderID := lo.KeyBy(lo.ToSlicePtr(claims.Items), func(c *v1.NodeClaim) string { return c.Status.ProviderID })
	delete(byProviderID, "")
	recorded, unrecorded := lo.FilterReject(listed.instances, func(i *v1.NodeClaim, _ int) bool { return lo.HasKey(byProviderID, i.Status.ProviderID) })
	for _, instance := range recorded {
		claim := byProviderID[instance.Status.ProviderID]
		if isManaged(claim) && claim.DeletionTimestamp.IsZero() && lo.SomeBy(unrecorded, func(other *v1.NodeClaim) bool { return t.Matches(claim, other) }) {
			_, failure := t.terminateDuplicates(ctx, claim.DeepCopy())
			err = errors.Join(err, failure)
		}
	}
	return err
}

// terminateLate ends the instances that appear in List after their NodeClaim is gone.
func (t *Tracker) terminateLate(ctx context.Context, attempt Attempt) (time.Duration, error) {
	interval := t.strayInterval(attempt.claimEnded)
	_, err := t.terminateListed(ctx, attempt.claim, interval/2, func(_ listing, instance *v1.NodeClaim) bool {
		return !attempt.nameReused || lo.Contains(claimUIDs(instance), attempt.claim.UID)
	})
	return interval, err
}

// terminateAbandoned ends what this process launched for a NodeClaim that no longer exists. That happens when someone
// removes the finalizer of a NodeClaim that is launching.
func (t *Tracker) terminateAbandoned(ctx context.Context, attempt Attempt) (time.Duration, error) {
	// A search by name would find the instance of the newer NodeClaim.
	if !attempt.nameReused || attempt.ProviderID != "" {
		progress, err := t.Terminate(ctx, attempt.claim)
		if progress.Accepted && !attempt.deleteAccepted {
			log.FromContext(ctx).Info("terminating the instance of a nodeclaim that vanished", "provider-id", progress.ProviderID)
		}
		if err != nil || progress.RetryAfter > 0 {
			return progress.RetryAfter, err
		}
	}
	return lo.Ternary(t.ClaimEnded(attempt.claim), PollInterval, 0), nil
}

// strayInterval grows with the time since the launch, because a listing is rarely late by much.
func (t *Tracker) strayInterval(since time.Time) time.Duration {
	return min(max(t.clock.Since(since)/4, PollInterval), SweepInterval)
}

// terminateListed deletes the NodeClaim's listed instances that isStray accepts, and reports whether none is left.
func (t *Tracker) terminateListed(ctx context.Context, claim *v1.NodeClaim, maxAge time.Duration, isStray func(listing, *v1.NodeClaim) bool) (bool, error) {
	listed, err := t.list.get(ctx, maxAge)
	if err != nil {
		return false, fmt.Errorf("looking for stray instances of nodeclaim %s: %w", claim.Name, err)
	}
	instances, err := t.instancesOf(ctx, claim, listed)
	allGone := err == nil
	for _, instance := range instances {
		id := instance.Status.ProviderID
		if id == "" || !isStray(listed, instance) {
			continue
		}
		if spared, failure := t.isSpared(ctx, claim, instance); spared || failure != nil {
			allGone, err = allGone && failure == nil, errors.Join(err, failure)
			continue
		}
		gone, failure := t.Delete(ctx, Populate(claim.DeepCopy(), instance))
		if !gone && failure == nil && instance.DeletionTimestamp.IsZero() {
			log.FromContext(ctx).Info("terminating a stray instance of the nodeclaim", "provider-id", id)
			t.recorder.Publish(event.Warning(claim, eventDuplicateInstance, fmt.Sprintf(
				"terminating instance %s, which was launched for this nodeclaim and is not the one that it records", id), id))
		}
		allGone, err = allGone && gone, errors.Join(err, failure)
	}
	return allGone, err
}

// isSpared reports whether a listed stray of the NodeClaim must not be deleted: because it may be needed, or because Get
// does not confirm what List says about it.
func (t *Tracker) isSpared(ctx context.Context, claim, instance *v1.NodeClaim) (bool, error) {
	if needed, err := t.mayBeNeeded(ctx, claim, instance); needed || err != nil {
		return needed, err
	}
	current, err := t.Get(ctx, instance.Status.ProviderID)
	return current == nil || (len(claimUIDs(current)) > 0 && !t.Matches(claim, current)), err
}

// mayBeNeeded reports whether an instance that looks like a stray of the NodeClaim may be something else: the instance of
// another NodeClaim that is still launching, or a node that an earlier NodeClaim of the same name has left in service.
func (t *Tracker) mayBeNeeded(ctx context.Context, claim, instance *v1.NodeClaim) (bool, error) {
	var claims v1.NodeClaimList
	nodes, err := index.Nodes(ctx, t.kube, instance.Status.ProviderID)
	if err = errors.Join(err, t.kube.List(ctx, &claims, client.UnsafeDisableDeepCopy)); err != nil {
		return false, fmt.Errorf("checking whether instance %s is in use: %w", instance.Status.ProviderID, err)
	}
	inService := lo.SomeBy(nodes, func(n *corev1.Node) bool { return metav1.HasLabel(n.ObjectMeta, v1.NodeRegisteredLabelKey) })
	return inService || lo.SomeBy(lo.ToSlicePtr(claims.Items), func(other *v1.NodeClaim) bool {
		return identify(other) != identify(claim) && other.Status.ProviderID == "" && t.Matches(other, instance)
	}), nil
}
