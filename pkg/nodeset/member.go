package nodeset

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/nodeset/workers"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A member is one pod of a NodeSet, with the state that this reconcile has gathered about it.
type member struct {
	// pod may be shared with the cache, and must not be changed.
	pod *corev1.Pod
	// node is the pod's Kubernetes Node. It may be nil.
	node   *corev1.Node
	worker workers.Worker

	// readySince is by this process's clock, not the kubelet's.
	readySince time.Time

	// cause says why the pod is going to be removed. It is empty if the pod stays.
	cause string
	// drain is the progress of the pod's drain, if the NodeSet has spec.slurm.
	drain v1alpha1.SlurmDrain
}

func (m *member) terminating() bool {
	return !m.pod.DeletionTimestamp.IsZero()
}

func (m *member) finished() bool {
	return nodestate.PodFinished(m.pod)
}

// jobless reports whether the pod is unscheduled or finished. It then runs no slurmd, so Slurm need not be asked.
func (m *member) jobless() bool {
	return m.pod.Spec.NodeName == "" || m.finished()
}

// machineGone reports whether the pod's Node is deleted or declared to be off. No kubelet then updates the pod's status.
func (m *member) machineGone() bool {
	return m.node == nil || slices.ContainsFunc(m.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

func (m *member) ready() bool {
	return !m.terminating() && !m.finished() && slices.ContainsFunc(m.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// availableAt returns when a Ready pod has been Ready for minReadySeconds.
func (m *member) availableAt(set *v1alpha1.NodeSet) time.Time {
	return m.readySince.Add(time.Duration(set.Spec.MinReadySeconds) * time.Second)
}

func (m *member) available(set *v1alpha1.NodeSet, now time.Time) bool {
	return m.ready() && (set.Spec.MinReadySeconds == 0 || !m.availableAt(set).After(now))
}

func (m *member) lastStart() time.Time {
	last := cmp.Or(m.pod.Status.StartTime, &m.pod.CreationTimestamp).Time
	for _, c := range m.pod.Status.ContainerStatuses {
		last = lo.Latest(last, lo.FromPtr(c.State.Running).StartedAt.Time)
	}
	return last
}

// removed reports whether the NodeSet deletes the pod itself. For the other causes, it only drains the pod so that
// someone else can evict it.
func (m *member) removed() bool {
	return slices.Contains([]string{
		v1alpha1.CauseScaleIn, v1alpha1.CauseRollout, v1alpha1.CauseReplacement, v1alpha1.CauseDeletion, v1alpha1.CausePreemption, v1alpha1.CauseTaint,
	}, m.cause)
}

func (m *member) skipsDrain(set *v1alpha1.NodeSet) bool {
	return asks(m.pod, v1alpha1.SkipDrainAnnotation) || asks(set, v1alpha1.SkipDrainAnnotation)
}

func asks(object metav1.Object, annotation string) bool {
	return object.GetAnnotations()[annotation] == "true"
}

// keepPriority ranks a pod by how much is lost if it is removed. Lower ranks are removed first. m is nil for an ordinal with
// no pod.
func keepPriority(m *member) int {
	switch {
	case m == nil || m.terminating():
		return 0
	case m.jobless():
		return 1
	case m.worker.Busy && (m.cause != "" || m.worker.Draining):
		return 5
	case m.worker.Busy:
		return 6
	case !m.ready():
		return 2
	case m.cause != "" || m.worker.Draining || m.worker.Down:
		return 3
	}
	return 4
}

// cheaper sorts pods in the order in which to remove them: lowest keepPriority first, then highest ordinal.
func cheaper(a, b *member) int {
	return cmp.Or(cmp.Compare(keepPriority(a), keepPriority(b)), cmp.Compare(len(b.pod.Name), len(a.pod.Name)), cmp.Compare(b.pod.Name, a.pod.Name))
}
