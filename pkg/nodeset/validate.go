package nodeset

import (
	"fmt"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// specError is an error in a spec that the CRD's validation cannot detect.
type specError struct {
	reason, message string
}

func invalid(message string) *specError {
	return &specError{v1alpha1.ReasonInvalidSpec, message}
}

// validate returns the NodeSet's selector, and the first error in its spec, if any. The selector is nil if it is
// invalid or empty, in which case the NodeSet can have no pods.
func validate(set *v1alpha1.NodeSet) (labels.Selector, *specError) {
	selector, err := metav1.LabelSelectorAsSelector(new(lo.FromPtr(set.Spec.Selector)))
	switch {
	case err != nil:
		return nil, invalid(fmt.Sprintf("spec.selector: %v; delete the set and make it again", err))
	case selector.Empty():
		return nil, &specError{v1alpha1.ReasonSelectingAll, "spec.selector is empty and would select every pod; give it labels of the template"}
	case !selector.Matches(labels.Set(set.Spec.Template.Labels)):
		return selector, invalid(fmt.Sprintf("spec.selector (%s) does not match spec.template.metadata.labels", selector))
	}
	// An affinity that does not parse matches no Node, which would remove every pod in DaemonSet mode.
	if required := lo.FromPtr(lo.FromPtr(set.Spec.Template.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		if _, err := nodeaffinity.NewNodeSelector(required, field.WithPath(field.NewPath("spec", "template", "spec", "affinity", "nodeAffinity"))); err != nil {
			return selector, invalid(err.Error())
		}
	}
	for i, claim := range set.Spec.VolumeClaimTemplates {
		if problems := validation.IsDNS1123Label(claim.Name); len(problems) > 0 {
			return selector, invalid(fmt.Sprintf("spec.volumeClaimTemplates[%d].metadata.name: %s", i, problems[0]))
		}
	}
	return selector, nil
}
