package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// termination returns the blockers of a node that is being deleted, in the order in which Karpenter waits for them.
func (f *Facts) termination() []Blocker {
	var found []Blocker
	if f.Node != nil && slices.Contains(f.Node.Finalizers, v1.TerminationFinalizer) {
		found = until(f.graceDeadline(), slices.Concat(f.lastPods(), f.volumes()))
	}
	found = slices.Concat(found, f.instance(), f.finalizers())
	if len(found) == 0 {
		b := f.controllerBlocker("removed the finalizer "+v1.TerminationFinalizer, metav1.Time{})
		b.Action += " Removing the finalizer by hand can leave the instance running."
		found = append(found, b)
	}
	return since(metav1.NewTime(f.deleted()), found)
}

func (f *Facts) lastPods() []Blocker {
	if !f.sawPods && !f.is(v1.ConditionTypeDrained) {
		return []Blocker{{
			Kind: "Draining", Message: "it has not been drained", Owner: f.engine(),
			Action: "Someone who may list pods can see which stay:", Command: "kubectl slipway explain " + f.Node.Name,
		}}
	}
	waiting := lo.Filter(f.Pods, func(pod *corev1.Pod, _ int) bool { return podutils.IsWaitingEviction(pod, f.clock()) })
	optedOut := f.optedOut(waiting)
	return append(lo.Map(optedOut, f.optOut), f.draining(lo.Without(waiting, optedOut...), f.engine())...)
}

func (f *Facts) volumes() []Blocker {
	c := f.condition(v1.ConditionTypeVolumesDetached)
	switch {
	case c.IsTrue() || c.IsFalse():
		return nil
	case !f.sawAttachments && c.Type != "":
		return []Blocker{{
			Kind: "VolumeAttachment", Message: "volumes are still attached", Owner: "their CSI drivers", Since: c.LastTransitionTime,
			Action: "Someone who may list volumeattachments can see which:", Command: "kubectl slipway explain " + f.Node.Name,
		}}
	}
	return lo.Map(f.Attachments, func(a storagev1.VolumeAttachment, _ int) Blocker {
		b := Blocker{
			Kind: "VolumeAttachment", Subject: a.Spec.Attacher, Message: fmt.Sprintf("volume %s is still attached", *a.Spec.Source.PersistentVolumeName),
			Owner: "CSI driver " + a.Spec.Attacher, Since: lo.FromPtr(a.DeletionTimestamp),
			Action: "It is detached once its pod has gone. If not, read the log of the driver's controller.", Command: "kubectl describe volumeattachment " + a.Name,
		}
		if a.Status.DetachError != nil {
			b.Details = []string{a.Status.DetachError.Message}
		}
		return b
	})
}

func (f *Facts) instance() []Blocker {
	waiting, ending := f.condition(v1alpha1.ConditionDeletionWaiting), f.condition(v1.ConditionTypeInstanceTerminating)
	b := Blocker{Kind: waiting.Reason, Message: waiting.Message, Owner: f.provider(), Since: waiting.LastTransitionTime}
	steps := f.customBlockers(v1.ConditionTypeInstanceTerminating)
	switch {
	case f.Claim == nil || !slices.Contains(f.Claim.Finalizers, v1.TerminationFinalizer):
		return nil
	case len(steps) > 0:
		return steps
	case waiting.Reason == v1alpha1.ReasonProviderError:
		b.Action = "Mend the cause at the provider. The call is retried by itself."
	case waiting.Reason == v1alpha1.ReasonLaunchUnconfirmed:
		b.Action = "Wait. The claim goes once the provider has had time to show any instance."
	case ending.IsTrue():
		b.Kind, b.Since = v1alpha1.ReasonInstanceTerminating, ending.LastTransitionTime
		b.Message, b.Action = "instance "+cmp.Or(f.Claim.Status.ProviderID, f.Claim.Name)+" has not ended yet", "Wait. If this lasts, look the instance up at the provider."
	default:
		return nil
	}
	return []Blocker{b}
}

// finalizers returns a blocker for each finalizer on the Node and the NodeClaim. It skips Karpenter's termination
// finalizer, which the blockers for pods, volumes and the instance already explain.
func (f *Facts) finalizers() (found []Blocker) {
	list := func(kind string, object metav1.ObjectMeta) {
		for _, finalizer := range lo.Without(object.Finalizers, v1.TerminationFinalizer) {
			found = append(found, Blocker{
				Kind: "Finalizer", Subject: finalizer, Message: fmt.Sprintf("%s %s has the finalizer %s", kind, object.Name, finalizer),
				Owner: cmp.Or(managerOf(object, "f:metadata", "f:finalizers", `v:"`+finalizer+`"`), "the controller that added it"), Since: lo.FromPtr(object.DeletionTimestamp),
				Action: "Read that controller's log. Only if it is gone for good, take the finalizer out:", Command: fmt.Sprintf("kubectl edit %s %s", kind, object.Name),
			})
		}
	}
	if f.Node != nil {
		list("node", f.Node.ObjectMeta)
	}
	if f.Claim != nil {
		list("nodeclaim", f.Claim.ObjectMeta)
	}
	return found
}
