package blocker

import (
	"encoding/json"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// maxCustom keeps the annotation far below the API server's limit on the size of annotations.
const maxCustom = 32

// Custom is what an importer's step or check is waiting for. Only the importer's controller can run that code, so it
// stores the result in an annotation of the NodeClaim, for the kubectl plugin to read.
type Custom struct {
	// Step is the name of the step. It is empty for an initialization check.
	Step string `json:"step,omitempty"`
	// Holds is the type of the condition that is held back: Launched, Registered, Initialized, or InstanceTerminating for
	// a deletion step. It is empty if the step holds nothing back.
	Holds   string `json:"holds,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
	Owner   string `json:"owner,omitempty"`
	Advice  string `json:"advice,omitempty"`
}

// CustomOf returns the custom blockers that are stored on the NodeClaim. It ignores an annotation that cannot be parsed,
// which the next reconcile replaces.
func CustomOf(claim *v1.NodeClaim) []Custom {
	var stored []Custom
	if value := claim.Annotations[v1alpha1.WaitingForAnnotation]; value == "" || json.Unmarshal([]byte(value), &stored) != nil {
		return nil
	}
	return stored
}

// SetCustom replaces the NodeClaim's custom blockers, in memory.
func SetCustom(claim *v1.NodeClaim, blockers []Custom) {
	if len(blockers) == 0 {
		delete(claim.Annotations, v1alpha1.WaitingForAnnotation)
		return
	}
	value := lo.Must(json.Marshal(lo.Subset(blockers, 0, maxCustom)))
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.WaitingForAnnotation, string(value))
}

// ShowsStep reports whether the reason of the NodeClaim's condition came from a custom step that holds the condition back.
func ShowsStep(claim *v1.NodeClaim, condition status.Condition) bool {
	return slices.ContainsFunc(CustomOf(claim), func(b Custom) bool {
		return b.Step != "" && b.Holds == condition.Type && b.Reason == condition.Reason
	})
}

// DeletionStepsPending reports whether deletion steps must still pass before the NodeClaim's instance is terminated.
func DeletionStepsPending(claim *v1.NodeClaim) bool {
	return slices.ContainsFunc(claim.Status.Conditions, func(c status.Condition) bool {
		return c.Type == v1alpha1.ConditionDeletionSteps && c.Reason != v1alpha1.ReasonDeletionStepsPassed
	})
}
