package readiness

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// restored maps the key of each taint that the guard added to a Node to its timeAdded. The agent removes a taint
// without updating this record, so timeAdded distinguishes the guard's taint from one that someone else added later.
type restored map[string]metav1.Time

// restoredOn reads the record from the Node's annotation. It treats an unreadable annotation as empty, so that no
// taint is removed based on it.
func restoredOn(node *corev1.Node) restored {
	var r restored
	if value := node.Annotations[v1alpha1.RestoredTaintsAnnotation]; value == "" || json.Unmarshal([]byte(value), &r) != nil {
		return nil
	}
	return r
}

func (r restored) saveTo(node *corev1.Node) {
	delete(node.Annotations, v1alpha1.RestoredTaintsAnnotation)
	if value, err := json.Marshal(r); err == nil && len(r) > 0 {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.RestoredTaintsAnnotation, string(value))
	}
}

func (r restored) owns(t corev1.Taint) bool {
	added, listed := r[t.Key]
	return listed && t.Effect == corev1.TaintEffectNoSchedule && added.Equal(t.TimeAdded)
}

// restore adds the taint to the Node and records it, in memory.
func restore(node *corev1.Node, t v1alpha1.GateTaint, now time.Time) {
	added, r := metav1.NewTime(now.Truncate(time.Second)), restoredOn(node)
	if r == nil {
		r = restored{}
	}
	r[t.Key] = added
	r.saveTo(node)
	restoredTaint := gate.RestoredTaint(t)
	restoredTaint.TimeAdded = &added
	taint.Add(node, restoredTaint)
}

// forget removes the key from the Node's record, in memory. It also removes the taint, if it is still the one that the
// guard added.
func forget(node *corev1.Node, key string) {
	r := restoredOn(node)
	taint.Remove(node, func(t corev1.Taint) bool { return t.Key == key && r.owns(t) })
	delete(r, key)
	r.saveTo(node)
}
