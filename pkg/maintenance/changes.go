package maintenance

import (
	"encoding/json"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Each of these is set to "true", so that nothing else removes or repairs a node that is empty or off on purpose.
const (
	karpenterOptOut   = "karpenter.sh/do-not-disrupt"
	autoscalerOptOut  = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	remediationOptOut = "remediation.medik8s.io/exclude-from-remediation"
)

// changes is what maintenance did to a Node. It is stored on that Node in the same write,
// so neither can be there without the other. Later versions must read this form.
type changes struct {
	Request string    `json:"request"`
	UID     types.UID `json:"uid"`
	Cordon  bool      `json:"cordon,omitempty"`
	// Taints has the keys of NoSchedule taints.
	Taints      []string `json:"taints,omitempty"`
	Annotations replaced `json:"annotations,omitempty"`
	Labels      replaced `json:"labels,omitempty"`
	// UpdatesFiles is read by package update.
	UpdatesFiles bool `json:"updatesFiles,omitempty"`
}

// replaced has what each key's value was before it became "true", or nil for none.
type replaced map[string]*string

func (r replaced) set(values map[string]string, keys ...string) (replaced, map[string]string) {
	r, values = lo.Assign(r), lo.Assign(values)
	for _, key := range keys {
		if was, had := values[key]; was != "true" {
			r[key], values[key] = lo.Ternary(had, &was, nil), "true"
		}
	}
	return r, values
}

func (r replaced) undo(values map[string]string) {
	for key, was := range r {
		switch {
		case values[key] != "true":
		case was == nil:
			delete(values, key)
		default:
			values[key] = *was
		}
	}
}

// changesOn takes a record that it cannot read for none, so that nothing is undone on its word.
func changesOn(node *corev1.Node) (c changes) {
	if json.Unmarshal([]byte(node.Annotations[v1alpha1.MaintenanceAnnotation]), &c) != nil {
		return changes{}
	}
	return c
}

// takeOut makes, in memory, those changes that the Node lacks. It adds them to any that are
// on record, also from a request that was removed by force, so that this one undoes them all.
func takeOut(node *corev1.Node, request *v1alpha1.NodeMaintenance) {
	c := changesOn(node)
	if c.UID != request.UID && !taint.Has(node, taint.WithKey(v1alpha1.DrainTaintKey)) {
		// Someone has ended that one by hand, so any cordon is theirs.
		c.Cordon, c.Taints = false, nil
	}
	c.Request, c.UID, c.UpdatesFiles = request.Name, request.UID, c.UpdatesFiles && c.UID == request.UID && request.Spec.UpdatesFiles
	c.Annotations, node.Annotations = c.Annotations.set(node.Annotations, karpenterOptOut, autoscalerOptOut)
	c.Labels, node.Labels = c.Labels.set(node.Labels, remediationOptOut)
	for _, t := range taints() {
		if !taint.Has(node, taint.Like(t)) {
			c.Taints = lo.Uniq(append(c.Taints, t.Key))
			taint.Add(node, t)
		}
	}
	c.Cordon, node.Spec.Unschedulable = c.Cordon || !node.Spec.Unschedulable, true
	c.store(node)
}

func (c changes) store(node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.MaintenanceAnnotation, string(lo.Must(json.Marshal(c))))
}

// giveBack undoes, in memory, the changes that are on record for the request.
func giveBack(node *corev1.Node, request *v1alpha1.NodeMaintenance) {
	c := changesOn(node)
	if c.Request != request.Name || c.UID != request.UID {
		return
	}
	c.Annotations.undo(node.Annotations)
	c.Labels.undo(node.Labels)
	taint.Remove(node, func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoSchedule && slices.Contains(c.Taints, t.Key)
	})
	node.Spec.Unschedulable = node.Spec.Unschedulable && !c.Cordon
	delete(node.Annotations, v1alpha1.MaintenanceAnnotation)
}
