package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file speaks medik8s' contract with remediators: a remediation of kind X is made from a template of kind XTemplate.

const (
	nodeNameAnnotation         = "remediation.medik8s.io/node-name"
	templateNameAnnotation     = "remediation.medik8s.io/template-name"
	severalTemplatesAnnotation = "remediation.medik8s.io/multiple-templates-support"
	timedOutAnnotation         = "remediation.medik8s.io/nhc-timed-out"
	// unreachableAnnotation has the time of the Ready condition of a Node that was unreachable when its remediation was made.
	unreachableAnnotation = v1alpha1.Group + "/unreachable-since"
	// selfRemediationGroup is that of a remediator which reports success when a time has passed, whatever the machine has done.
	selfRemediationGroup = "self-node-remediation.medik8s.io"
	// releaseTimeout is how long a remediator may take to let a deleted remediation go.
	releaseTimeout = 5 * time.Minute
)

func (r *repair) template() *v1alpha1.RemediationTemplateReference {
	return lo.FromPtr(r.request.Spec.Repair).Template
}

func (r *repair) remediationKind() string {
	return strings.TrimSuffix(r.template().Kind, "Template")
}

func (r *repair) object(kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(r.template().APIVersion)
	object.SetKind(kind)
	object.SetNamespace(r.template().Namespace)
	return object
}

// findRemediation returns the one that this request owns, or nil. What any other says counts for nothing.
func (r *repair) findRemediation(ctx context.Context) (*unstructured.Unstructured, error) {
	if r.template() == nil {
		return nil, nil
	}
	for _, name := range []string{r.request.Spec.NodeName, r.request.Name} {
		found := r.object(r.remediationKind())
		switch err := r.live().Get(ctx, client.ObjectKey{Namespace: found.GetNamespace(), Name: name}, found); {
		case isUnusable(err):
		case err != nil:
			return nil, fmt.Errorf("reading %s %s: %w", r.remediationKind(), name, err)
		case lo.SomeBy(found.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == r.request.UID }):
			return found, nil
		}
	}
	return nil, nil
}

// isUnusable reports whether the error is an answer that trying again will not change.
func isUnusable(err error) bool {
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err)
}

// remediate also returns who has proved that the machine has been off, if anyone has.
func (r *repair) remediate(ctx context.Context) (_ stepResult, fencedBy string, _ error) {
	remediation, err := r.findRemediation(ctx)
	if remediation == nil {
		if err != nil {
			return stepResult{}, "", err
		}
		v, err := r.createRemediation(ctx)
		return v, "", err
	}
	name := strings.ToLower(r.remediationKind()) + " " + remediation.GetNamespace() + "/" + remediation.GetName()
	succeeded := successOf(remediation)
	timeout := r.policy.step(r.attempt.Step).Timeout.Duration
	switch period := r.unhealthyPeriod(); {
	case nodestate.Ready(r.node) && (period == nil && len(r.request.Spec.Repair.While) > 0 || !lo.FromPtr(period).present && succeeded.Status == metav1.ConditionTrue):
		return ending(progress.Done, "the node is well after "+name), "", nil
	case succeeded.Status == metav1.ConditionFalse:
		return ending(progress.Failed, name+" has failed: "+cmp.Or(succeeded.Message, succeeded.Reason)), "", nil
	case r.waitedFor(remediation.GetUID(), "remediation") >= timeout:
		edited := remediation.DeepCopy()
		edited.SetAnnotations(lo.Assign(edited.GetAnnotations(), map[string]string{timedOutAnnotation: r.now.UTC().Format(time.RFC3339)}))
		return ending(progress.Failed, fmt.Sprintf("%s has not made the node well in %s", name, timeout)), "", guarded.Patch(ctx, r.Client, remediation, edited)
	case succeeded.Status != metav1.ConditionTrue:
		return stepResult{message: name + " is at work"}, "", nil
	}
	if remediation.GroupVersionKind().Group != selfRemediationGroup && remediation.GetAnnotations()[unreachableAnnotation] == r.unreachableSince() {
		fencedBy = name + " has succeeded"
	}
	return stepResult{message: name + " has succeeded, and the node is not well yet"}, fencedBy, nil
}

// successOf returns the remediation's condition Succeeded. A status that cannot be read says nothing, and the step times out.
func successOf(remediation *unstructured.Unstructured) metav1.Condition {
	var stored struct {
		Status struct{ Conditions []metav1.Condition }
	}
	_ = json.Unmarshal(lo.Must(remediation.MarshalJSON()), &stored)
	return lo.FromPtr(meta.FindStatusCondition(stored.Status.Conditions, "Succeeded"))
}

func (r *repair) unreachableSince() string {
	return nodestate.ReadyChanged(r.node).UTC().Format(time.RFC3339)
}

// createRemediation waits for the drain of a Node that answers. It reads the Node and the request again, just before it acts.
func (r *repair) createRemediation(ctx context.Context) (stepResult, error) {
	ready := func() bool {
		_, present := faultOf(r.policy.RepairPolicy, r.node)
		return (present || len(r.request.Spec.Repair.While) == 0) && nodestate.Held(r.node) && !progress.IsOver(r.request) && (progress.IsDrained(r.request) || nodestate.Unreachable(r.node))
	}
	if !ready() {
		return stepResult{}, nil
	}
	node, request := &corev1.Node{}, &v1alpha1.NodeMaintenance{}
	if err := cmp.Or(r.live().Get(ctx, client.ObjectKeyFromObject(r.node), node), r.live().Get(ctx, client.ObjectKeyFromObject(r.request), request)); err != nil {
		return stepResult{}, err
	}
	if r.node = node; request.ResourceVersion != r.request.ResourceVersion || node.UID != r.attempt.NodeUID || !ready() {
		return stepResult{}, nil
	}
	template := r.object(r.template().Kind)
	err := r.live().Get(ctx, client.ObjectKey{Namespace: template.GetNamespace(), Name: string(r.template().Name)}, template)
	if err == nil {
		err = r.Create(ctx, r.newRemediation(template))
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return ending(progress.Failed, "another "+r.remediationKind()+" is for the node already"), nil
	case isUnusable(err):
		return ending(progress.Failed, fmt.Sprintf("no %s can be made from template %s/%s: %v", r.remediationKind(), r.template().Namespace, r.template().Name, err)), nil
	}
	return stepResult{message: "its " + r.remediationKind() + " has just been created"}, err
}

func (r *repair) newRemediation(template *unstructured.Unstructured) *unstructured.Unstructured {
	remediation := r.object(r.remediationKind())
	spec, _, _ := unstructured.NestedMap(template.Object, "spec", "template", "spec")
	remediation.Object["spec"] = lo.Assign(spec)
	remediation.SetName(lo.Ternary(template.GetAnnotations()[severalTemplatesAnnotation] == "true", r.request.Name, r.node.Name))
	annotations := map[string]string{nodeNameAnnotation: r.node.Name, templateNameAnnotation: template.GetName()}
	if nodestate.Unreachable(r.node) {
		annotations[unreachableAnnotation] = r.unreachableSince()
	}
	remediation.SetAnnotations(annotations)
	remediation.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: v1alpha1.Group + "/" + v1alpha1.Version, Kind: "NodeMaintenance", Name: r.request.Name, UID: r.request.UID}})
	return remediation
}

// deleteRemediation reports whether there is none any more, or it is no use waiting for that.
func (r *repair) deleteRemediation(ctx context.Context) (gone bool, _ error) {
	remediation, err := r.findRemediation(ctx)
	switch {
	case remediation == nil:
		return err == nil, err
	case remediation.GetDeletionTimestamp() != nil:
		return r.waitedFor(remediation.GetUID(), "deletion") >= releaseTimeout, nil
	}
	return false, client.IgnoreNotFound(r.Delete(ctx, remediation, client.Preconditions{UID: new(remediation.GetUID())}))
}
