package property

import (
	"fmt"
	"time"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/maintenance"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const otherHolder = "remediation"

var othersTaint = corev1.Taint{Key: "example.com/theirs", Effect: corev1.TaintEffectNoSchedule}

// interfere has a person, a node or another controller do one thing.
func (f *fleet) interfere(name string) {
	m, node := f.machines[name], f.nodeLog.now()[name]
	if node == nil || !node.DeletionTimestamp.IsZero() {
		f.terminateNode(name)
		return
	}
	switch draw(f.t, "what others do", []option[string]{
		{"request maintenance", 7}, {"end it", 3}, {"remove it by force", 1}, {"damage its record", 3}, {"cordon or uncordon", 3},
		{"taint or untaint", 1}, {"take or release the lease", 1}, {"reboot", 3}, {"open the gate", 2}, {"schedule pods", 1},
	}...) {
	case "request maintenance":
		request := testenv.Maintenance(name)
		f.requests++
		request.Name, request.Spec.UpdatesFiles = fmt.Sprint("request-", f.requests), drawEvenly(f.t, "it updates files", false, false, true)
		if len(f.requestsFor(name)) < 2 {
			f.must(f.store.Create(f.ctx, request))
		}
	case "end it":
		f.endMaintenance(name)
	case "remove it by force":
		// With the record damaged too, nothing could know what to undo.
		if request := f.requestWithCopyOfRecord(node); request != nil {
			request.Finalizers = nil
			f.must(f.store.Update(f.ctx, request))
			f.must(client.IgnoreNotFound(f.store.Delete(f.ctx, request)))
		}
	case "damage its record":
		if f.requestWithCopyOfRecord(node) != nil {
			f.editNode(name, func(n *corev1.Node) {
				if n.Annotations[v1alpha1.MaintenanceAnnotation] = "{"; drawEvenly(f.t, "it is removed", true, false) {
					delete(n.Annotations, v1alpha1.MaintenanceAnnotation)
				}
			})
		}
	case "cordon or uncordon":
		// To cordon a Node that is cordoned already leaves no trace.
		if m.cordoned || !node.Spec.Unschedulable {
			f.setCordon(name, !m.cordoned)
		}
	case "taint or untaint":
		f.setTaint(name, !m.tainted)
	case "take or release the lease":
		f.setLease(name, !m.leased)
	case "reboot":
		rebooted := node.DeepCopy()
		rebooted.Status.NodeInfo.BootID += "+"
		f.must(f.store.Status().Update(f.ctx, rebooted))
	case "open the gate":
		f.openGate(name)
	case "schedule pods":
		f.schedulePods(node)
	}
}

func (f *fleet) requestWithCopyOfRecord(node *corev1.Node) *v1alpha1.NodeMaintenance {
	request, _ := lo.Find(f.requestsFor(node.Name), func(r *v1alpha1.NodeMaintenance) bool {
		return len(r.Finalizers) > 0 && r.Status.NodeChanges != "" && r.Status.NodeChanges == node.Annotations[v1alpha1.MaintenanceAnnotation]
	})
	return request.DeepCopy()
}

func (f *fleet) editNode(name string, change func(*corev1.Node)) {
	if node := f.nodeLog.now()[name].DeepCopy(); node != nil {
		change(node)
		f.must(f.store.Update(f.ctx, node))
	}
}

func (f *fleet) setCordon(name string, cordoned bool) {
	f.machines[name].cordoned = cordoned
	f.editNode(name, func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
}

func (f *fleet) setTaint(name string, tainted bool) {
	f.machines[name].tainted = tainted
	f.editNode(name, func(n *corev1.Node) {
		if taint.Remove(n, taint.Like(othersTaint)); tainted {
			taint.Add(n, othersTaint)
		}
	})
}

// lease returns the node's Lease, which has no resourceVersion if it does not exist.
func (f *fleet) lease(name string) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: maintenance.LeaseNamespaceDefault, Name: name}}
	lo.Must0(client.IgnoreNotFound(f.store.Get(f.ctx, client.ObjectKeyFromObject(lease), lease)))
	return lease
}

func (f *fleet) setLease(name string, leased bool) {
	switch m, lease := f.machines[name], f.lease(name); {
	case m.leased && !leased:
		m.leased = false
		f.must(f.store.Delete(f.ctx, lease))
	case leased && lease.ResourceVersion == "":
		m.leased, lease.Spec = true, coordinationv1.LeaseSpec{HolderIdentity: new(otherHolder), LeaseDurationSeconds: new(int32(time.Minute / time.Second))}
		f.must(f.store.Create(f.ctx, lease))
		f.renewForeignLease(name)
	}
}

func (f *fleet) renewForeignLease(name string) {
	lease := f.lease(name)
	lease.Spec.RenewTime = new(metav1.NewMicroTime(f.clock.Now().Add(f.machines[name].skew)))
	f.must(f.store.Update(f.ctx, lease))
}

// openGate plays the agent, whose probes pass.
func (f *fleet) openGate(name string) {
	node := f.nodeLog.now()[name].DeepCopy()
	if node == nil || gate.Read(node, f.gate).Open() && !taint.Has(node, taint.WithKey(f.gate.Spec.Taint.Key)) {
		return
	}
	gate.Write(node, f.gate, gate.Report{Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonProbesPassed}, f.clock.Now().Add(f.machines[name].skew))
	f.must(f.store.Status().Update(f.ctx, node))
	f.editNode(name, func(n *corev1.Node) { taint.Remove(n, taint.WithKey(f.gate.Spec.Taint.Key)) })
}

// schedulePods binds the NodeSet's pending pods to the node, if it takes pods.
func (f *fleet) schedulePods(node *corev1.Node) {
	var pending corev1.PodList
	lo.Must0(f.store.List(f.ctx, &pending, client.MatchingFields{"spec.nodeName": ""}))
	for _, pod := range lo.ToSlicePtr(pending.Items) {
		if !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 {
			pod.Spec.NodeName = node.Name
			f.must(f.store.Update(f.ctx, pod))
		}
	}
}

// terminateNode plays Karpenter's node termination.
func (f *fleet) terminateNode(name string) {
	if node := f.nodeLog.now()[name]; node != nil && !node.DeletionTimestamp.IsZero() {
		f.editNode(name, func(n *corev1.Node) { n.Finalizers = nil })
	}
}

func (f *fleet) endMaintenance(name string) {
	for _, request := range f.requestsFor(name) {
		f.must(f.store.Delete(f.ctx, request.DeepCopy()))
	}
}

// endAllWork has everyone else undo what they have done.
func (f *fleet) endAllWork() {
	for _, name := range f.names() {
		f.endMaintenance(name)
		f.setLease(name, false)
		f.setTaint(name, false)
		if f.machines[name].cordoned {
			f.setCordon(name, false)
		}
	}
}
