package property

import (
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// The checks read the objects themselves, and do not ask internal/nodestate, which is under test.

func isHeld(node *corev1.Node) bool {
	return node != nil && metav1.HasAnnotation(node.ObjectMeta, v1alpha1.MaintenanceAnnotation)
}

func (f *fleet) checkLeads(r *replica, c faultinject.Call) {
	if r != f.leader {
		f.t.Fatalf("broken: only the leader acts: a deposed leader made the call %q", c.Name)
	}
}

// observe takes in the latest write, and checks it if a controller made it.
func (f *fleet) observe(ours bool) {
	f.claimLog.record(func(was, is *v1.NodeClaim) {
		deleted := was != nil && was.DeletionTimestamp.IsZero() && (is == nil || !is.DeletionTimestamp.IsZero())
		if deleted && isHeld(f.nodeLog.now()[was.Name]) {
			f.t.Fatalf("broken: no held node is deleted: nodeclaim %s", was.Name)
		}
	})
	f.nodeLog.record(func(was, is *corev1.Node) {
		if was != nil {
			f.checkNode(was, is, ours)
		}
	})
	f.requestLog.record(func(_, _ *v1alpha1.NodeMaintenance) {
		admitted := lo.Filter(lo.Values(f.requestLog.now()), func(r *v1alpha1.NodeMaintenance, _ int) bool {
			node := f.nodeLog.now()[r.Spec.NodeName]
			return len(r.Finalizers) > 0 && meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionAdmitted) && node != nil
		})
		if len(admitted) > maintenanceLimit {
			f.t.Fatalf("broken: no limit is exceeded: %d requests are admitted", len(admitted))
		}
	})
	for name, m := range f.machines {
		if ours && m.leased && lo.FromPtr(f.lease(name).Spec.HolderIdentity) != otherHolder {
			f.t.Fatalf("broken: what is someone else's stays: the lease of %s", name)
		}
	}
}

func (f *fleet) checkNode(was, is *corev1.Node, ours bool) {
	m, gated := f.machines[was.Name], taint.WithKey(f.gate.Spec.Taint.Key)
	if is == nil || !is.DeletionTimestamp.IsZero() {
		if claim := f.claimLog.now()[was.Name]; claim != nil && claim.DeletionTimestamp.IsZero() {
			f.t.Fatalf("broken: no held node is deleted: node %s went before its nodeclaim", was.Name)
		}
		m.takenByGuard = false
		return
	}
	m.takenByGuard = taint.Has(is, gated) && !is.Spec.Unschedulable && !isHeld(is) && (m.takenByGuard || !taint.Has(was, gated))
	if taken := lo.CountBy(lo.Values(f.machines), func(m *machine) bool { return m.takenByGuard }); taken > guardLimit {
		f.t.Fatalf("broken: no limit is exceeded: the guard has taken %d nodes out of service", taken)
	}
	lostStartupTaint := taint.Has(was, taint.Like(startupTaint)) && !taint.Has(is, taint.Like(startupTaint))
	if ours && (m.cordoned && !is.Spec.Unschedulable || m.tainted && !taint.Has(is, taint.Like(othersTaint)) || lostStartupTaint) {
		f.t.Fatalf("broken: what is someone else's stays: the cordon or a taint of %s", is.Name)
	}
}

func (f *fleet) checkAsItWas() {
	if left := lo.Keys(f.requestLog.now()); len(left) > 0 {
		f.t.Fatalf("broken: every node is given back: the requests %v are left", left)
	}
	for name, node := range f.nodeLog.now() {
		original := f.machines[name].original
		if diff := cmp.Diff(original.Spec, node.Spec, cmpopts.EquateEmpty()) + cmp.Diff(original.Labels, node.Labels, cmpopts.EquateEmpty()) +
			cmp.Diff(original.Annotations, node.Annotations, cmpopts.EquateEmpty()); diff != "" && node.DeletionTimestamp.IsZero() {
			f.t.Fatalf("broken: every node is given back: %s differs (-before +after):\n%s", name, diff)
		}
	}
}

// checkExpired runs once the clock of the leader, however slow, is past the NodeClaim's lifetime.
func (f *fleet) checkExpired() {
	if claim := f.claimLog.now()[expiringNode]; claim != nil && claim.DeletionTimestamp.IsZero() {
		f.t.Fatalf("broken: work that waited is taken up again: nodeclaim %s has not expired", claim.Name)
	}
}
