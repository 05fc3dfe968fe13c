package instance

import (
	"encoding/json"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/blocker"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// intent is the record, in an annotation of the NodeClaim, that Create is about to be called.
type intent struct {
	// UID identifies the instance at a provider that copies annotations to it.
	UID types.UID `json:"uid"`
	// Attempt makes each intent a change, so that writing it to a stale NodeClaim conflicts.
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at,omitzero"`

	// NotCalled says that Create has not been called. A custom step that runs before the launch can leave the finalizer,
	// or its reason on the Launched condition, and either could otherwise be taken as evidence of a launch.
	NotCalled bool `json:"notCalled,omitempty"`

	// The other fields are set only by a Launch that shares no memory with Finalization. RunsUntil is when Create will
	// be cancelled. Result replaces it once Create has returned.
	RunsUntil time.Time `json:"runsUntil,omitzero"`
	Result    Result    `json:"result,omitzero"`
}

// intentOf returns the zero intent if the object has none, or if it cannot be parsed.
func intentOf(object *v1.NodeClaim) intent {
	var stored intent
	if value := object.Annotations[v1alpha1.LaunchIntentAnnotation]; value == "" || json.Unmarshal([]byte(value), &stored) != nil {
		return intent{}
	}
	return stored
}

func (i intent) String() string {
	return string(lo.Must(json.Marshal(i)))
}

// DeclareIntent sets a new intent on the NodeClaim, in memory. runsUntil may be zero.
func DeclareIntent(claim *v1.NodeClaim, now, runsUntil time.Time) {
	next := intent{UID: claim.UID, Attempt: intentOf(claim).Attempt + 1, At: now.UTC().Truncate(time.Second), RunsUntil: runsUntil.UTC()}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.LaunchIntentAnnotation, next.String())
}

// DeclareNotCalled records on the NodeClaim, in memory, that Create has not been called for it.
func DeclareNotCalled(claim *v1.NodeClaim) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.LaunchIntentAnnotation, intent{UID: claim.UID, NotCalled: true}.String())
}

// ClearNotCalled undoes DeclareNotCalled.
func ClearNotCalled(claim *v1.NodeClaim) {
	if isNotCalled(claim) {
		delete(claim.Annotations, v1alpha1.LaunchIntentAnnotation)
	}
}

func isNotCalled(claim *v1.NodeClaim) bool {
	return intentOf(claim).NotCalled
}

// IsUntouched reports whether the NodeClaim cannot have an instance.
func IsUntouched(claim *v1.NodeClaim) bool {
	return claim.Status.ProviderID == "" && !MayHaveLaunched(claim)
}

// IntentWithResult returns the NodeClaim's intent with the result of its Create added, or "" if the intent needs no
// result. No Create may be running for the NodeClaim.
func (t *Tracker) IntentWithResult(claim *v1.NodeClaim) string {
	stored := intentOf(claim)
	if stored.RunsUntil.IsZero() {
		return ""
	}
	last := t.attempts.get(claim)
	stored.RunsUntil, stored.Result = time.Time{}, last.Result
	stored.Result.Ended = lo.Latest(last.Ended, t.leadingSince()).UTC()
	if !last.ownerChecked {
		stored.Result.ProviderID = ""
	}
	return stored.String()
}

// HasIntent reports whether the NodeClaim has an intent, even one that cannot be parsed.
func HasIntent(claim *v1.NodeClaim) bool {
	return metav1.HasAnnotation(claim.ObjectMeta, v1alpha1.LaunchIntentAnnotation)
}

// MayHaveLaunched reports whether anyone may have called Create for a NodeClaim that is not Launched. The finalizer
// alone proves nothing, because other programs set it too.
func MayHaveLaunched(claim *v1.NodeClaim) bool {
	if isNotCalled(claim) {
		return false
	}
	return HasIntent(claim) || reasonShowsAttempt(claim) ||
		(controllerutil.ContainsFinalizer(claim, v1.TerminationFinalizer) && HasProviderLabels(claim))
}

// reasonShowsAttempt also recognizes an attempt by Karpenter's own controller, which writes no intent.
func reasonShowsAttempt(claim *v1.NodeClaim) bool {
	launched := deadline.Condition(claim, v1.ConditionTypeLaunched)
	return launched.Type != "" && launched.Reason != blocker.AwaitingReconciliation
}

// ReasonIsEvidence reports whether the reason of the Launched condition says something about the launch that nothing else
// records. Such a reason must not be replaced.
func ReasonIsEvidence(claim *v1.NodeClaim) bool {
	return IsPending(claim) || (reasonShowsAttempt(claim) && !HasIntent(claim))
}

// HasProviderLabels reports whether the NodeClaim's labels show that Create has answered. The labels can then replace
// the intent as evidence of the launch, in the same write that stores them.
func HasProviderLabels(claim *v1.NodeClaim) bool {
	return metav1.HasLabel(claim.ObjectMeta, corev1.LabelInstanceTypeStable)
}

// IsPending reports whether the NodeClaim's status says that the provider has accepted the launch.
func IsPending(claim *v1.NodeClaim) bool {
	return deadline.Condition(claim, v1.ConditionTypeLaunched).Reason == v1alpha1.ReasonLaunchPending
}

// WithoutBookkeeping returns annotations without those in which the lifecycle keeps its own state. They belong on the
// NodeClaim only: not on its Node, and not in what a provider echoes back.
func WithoutBookkeeping(annotations map[string]string) map[string]string {
	return lo.OmitByKeys(annotations, BookkeepingAnnotations())
}

// BookkeepingAnnotations returns the keys of the annotations in which the lifecycle keeps its own state.
func BookkeepingAnnotations() []string {
	return []string{v1alpha1.LaunchIntentAnnotation, v1alpha1.LaunchRepeatedAnnotation, v1alpha1.WaitingForAnnotation}
}

func isTrue(claim *v1.NodeClaim, conditionType string) bool {
	return deadline.Condition(claim, conditionType).Status == metav1.ConditionTrue
}
