package explain

import (
	"testing"

	"github.com/awslabs/operatorpkg/status"
	storagev1 "k8s.io/api/storage/v1"
)

func TestWhatHoldsADeletedNode(t *testing.T) {
	leaving := combine(inService, claimDeleted, nodeDeleted)
	attached := func(f *Facts) {
		f.Attachments = []storagev1.VolumeAttachment{{
			Spec:   storagev1.VolumeAttachmentSpec{Attacher: "ebs.csi.aws.com", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("pv-1")}},
			Status: storagev1.VolumeAttachmentStatus{DetachError: &storagev1.VolumeError{Message: "the volume is busy"}},
		}}
	}
	backup := func(f *Facts) { f.Node.Finalizers = append(f.Node.Finalizers, "example.com/backup") }
	waitsFor := func(reason string) edit {
		return claimCondition(status.Condition{Type: "slipway.sh/DeletionWaiting", Status: "True", Reason: reason, Message: "the cloud says 500", LastTransitionTime: minute(54)})
	}
	expectBlockers(t, []blockerCase{
		{name: "with nothing left, it waits for the controller", facts: given(leaving), kinds: "AwaitingController", since: 50},
		{name: "what kept work off it no longer matters", facts: given(leaving, kubeletSilent, startupTaint(cilium)), kinds: "AwaitingController"},
		{name: "a held pod counts from the deletion", facts: given(leaving, heldPod), kinds: "DisruptionBudget", since: 50},
		{name: "a pod that opts out is listed once", facts: given(leaving, runs("web-1", doNotDisrupt("true"))), kinds: "DoNotDisrupt"},
		{name: "without the pods, it is only said to be draining", facts: given(leaving, podsUnread), kinds: "Draining"},
		{name: "unless the claim says that it is drained", facts: given(leaving, podsUnread, passed("Drained", 52)), kinds: "AwaitingController"},
		{name: "an attached volume is its driver's", facts: given(leaving, attached), kinds: "VolumeAttachment", owner: "ebs.csi.aws.com", says: "the volume is busy"},
		{name: "a volume that Karpenter gave up on is not listed", kinds: "AwaitingController",
			facts: given(leaving, attached, claimCondition(status.Condition{Type: "VolumesDetached", Status: "False"}))},
		{name: "without the attachments, the claim's condition stands in", kinds: "VolumeAttachment",
			facts: given(leaving, claimSays("VolumesDetached", "AwaitingVolumeDetachment", ""), func(f *Facts) { f.sawAttachments = false })},
		{name: "an instance that is ending is the provider's", facts: given(leaving, nodeGone, passed("InstanceTerminating", 53)),
			kinds: "InstanceTerminating", owner: "the provider", says: "metal://7", since: 53},
		{name: "a provider's error comes before that", facts: given(leaving, nodeGone, passed("InstanceTerminating", 53), waitsFor("ProviderError")),
			kinds: "ProviderError", says: "the cloud says 500", since: 54},
		{name: "a claim may wait for an unconfirmed launch", facts: given(launching, claimDeleted, waitsFor("LaunchUnconfirmed")), kinds: "LaunchUnconfirmed"},
		{name: "another controller's finalizer is named", facts: given(leaving, backup), kinds: "Finalizer", subject: "example.com/backup", since: 51},
		{name: "pods come before volumes, and finalizers last", facts: given(leaving, backup, attached, runs("web-1")), kinds: "PodsToEvict VolumeAttachment Finalizer"},
		{name: "pods do not hold a Node that Karpenter does not drain", facts: given(plainNode, nodeDeleted, backup, heldPod), kinds: "Finalizer"},
	})
}
