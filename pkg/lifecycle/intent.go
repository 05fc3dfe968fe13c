package lifecycle

import (
	"encoding/json"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// intent is the stored word that Create is about to be called. designs/launch-protocol.md
// has the protocol that it is part of.
type intent struct {
	// UID identifies the instance at a provider that echoes annotations.
	UID types.UID `json:"uid"`
	// Attempt makes each intent a change, so that writing it conflicts on a stale claim.
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at"`
}

// intentOf returns the zero intent if there is none, or if it cannot be read.
func intentOf(object *v1.NodeClaim) intent {
	var recorded intent
	if json.Unmarshal([]byte(object.Annotations[v1alpha1.LaunchIntentAnnotation]), &recorded) != nil {
		return intent{}
	}
	return recorded
}

func declareIntent(claim *v1.NodeClaim, now time.Time) {
	next := intent{UID: claim.UID, Attempt: intentOf(claim).Attempt + 1, At: now.UTC().Truncate(time.Second)}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.LaunchIntentAnnotation, string(lo.Must(json.Marshal(next))))
}

// mayHaveLaunched reports whether anyone may have called Create for a claim that
// records no instance. The finalizer alone proves nothing, since others set it too.
func mayHaveLaunched(claim *v1.NodeClaim) bool {
	if metav1.HasAnnotation(claim.ObjectMeta, v1alpha1.LaunchIntentAnnotation) {
		return true
	}
	// Without an intent, these two also show an attempt by Karpenter's own controller.
	launched := observed(claim, v1.ConditionTypeLaunched)
	return (launched != nil && launched.Reason != blocker.AwaitingReconciliation) ||
		(hasFinalizer(claim) && labelledByProvider(claim))
}

// labelledByProvider reports whether the claim shows that Create has answered.
// The label can then take over from the intent, in the write that stores it.
func labelledByProvider(claim *v1.NodeClaim) bool {
	return metav1.HasLabel(claim.ObjectMeta, corev1.LabelInstanceTypeStable)
}

// launchPending reports whether the provider has accepted the launch, by the claim's own record.
func launchPending(claim *v1.NodeClaim) bool {
	launched := observed(claim, v1.ConditionTypeLaunched)
	return launched != nil && launched.Reason == v1alpha1.ReasonLaunchPending
}

// launchedFor is the built-in way to tell a claim's instance in the provider's List.
// A UID, wherever it is found, overrules the name, which a later claim can reuse.
func launchedFor(claim, instance *v1.NodeClaim) bool {
	owners := lo.Compact([]types.UID{intentOf(instance).UID, instance.UID})
	if len(owners) > 0 {
		return lo.Contains(owners, claim.UID)
	}
	return instance.Name == claim.Name
}

// observed leaves the claim untouched, so it is safe on the cache's own copy.
// Plain StatusConditions would add the conditions that are missing.
func observed(claim *v1.NodeClaim, conditionType string) *status.Condition {
	return claim.StatusConditions(status.WithObservedOnly()).Get(conditionType)
}

func isTrue(claim *v1.NodeClaim, conditionType string) bool {
	return observed(claim, conditionType).IsTrue()
}

func hasFinalizer(claim *v1.NodeClaim) bool {
	return lo.Contains(claim.Finalizers, v1.TerminationFinalizer)
}
