package nodeset

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/nodeset/slurm"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// A member is one of a set's pods, with what is known of it.
type member struct {
	// pod may be shared with the cache, and must not be changed.
	pod *corev1.Pod
	// node and worker are its Node and its Slurm node. Either may be nil.
	node   *corev1.Node
	worker *slurm.Node

	// cause is why it is to leave, if it is.
	cause string
	// drain is how far that has come, in a set with Slurm.
	drain v1alpha1.SlurmDrain
}

func (m *member) terminating() bool {
	return !m.pod.DeletionTimestamp.IsZero()
}

func (m *member) finished() bool {
	return m.pod.Status.Phase == corev1.PodFailed || m.pod.Status.Phase == corev1.PodSucceeded
}

// jobless holds where no slurmd can be running, so that there is nothing to ask Slurm.
func (m *member) jobless() bool {
	return m.pod.Spec.NodeName == "" || m.finished()
}

func (m *member) ready() bool {
	return !m.terminating() && !m.finished() && slices.ContainsFunc(m.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// availableAt is for a pod that is ready.
func (m *member) availableAt(set *v1alpha1.NodeSet) time.Time {
	_, since := kube.PodReady(m.pod)
	return since.Add(time.Duration(set.Spec.MinReadySeconds) * time.Second)
}

func (m *member) available(set *v1alpha1.NodeSet, now time.Time) bool {
	return m.ready() && (set.Spec.MinReadySeconds == 0 || !m.availableAt(set).After(now))
}

// registered tells this pod's slurmd from that of the pod before it, whose record Slurm keeps. One machine's clock gives both times.
func (m *member) registered() bool {
	if m.worker == nil {
		return false
	}
	started := m.worker.Started.Time()
	return started.IsZero() || !started.Before(lo.FromPtr(m.pod.Status.StartTime).Time)
}

func (m *member) busy() bool {
	return m.worker != nil && m.worker.Busy()
}

// removed tells a pod that the set deletes from one that it only clears for someone else's eviction.
func (m *member) removed() bool {
	return slices.Contains([]string{v1alpha1.CauseScaleIn, v1alpha1.CauseRollout, v1alpha1.CauseReplacement, v1alpha1.CauseDeletion}, m.cause)
}

func (m *member) skipsDrain(set *v1alpha1.NodeSet) bool {
	return asks(m.pod, v1alpha1.SkipDrainAnnotation) || asks(set, v1alpha1.SkipDrainAnnotation)
}

func asks(object metav1.Object, annotation string) bool {
	return object.GetAnnotations()[annotation] == "true"
}

// worth ranks what would be lost with a pod. A place without one is nil.
func worth(m *member) int {
	switch {
	case m == nil || m.terminating():
		return 0
	case m.jobless():
		return 1
	case m.busy() && (m.cause != "" || m.worker.Draining()):
		return 5
	case m.busy():
		return 6
	case !m.ready():
		return 2
	case m.cause != "" || m.worker != nil && (m.worker.Draining() || m.worker.Down()):
		return 3
	}
	return 4
}

// cheaper puts first the pod that is better lost, and among equals the higher ordinal.
func cheaper(a, b *member) int {
	return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(len(b.pod.Name), len(a.pod.Name)), cmp.Compare(b.pod.Name, a.pod.Name))
}
