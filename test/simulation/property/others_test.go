package property

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// interfere takes a step for someone other than the controller.
func (w *world) interfere(c *life) {
	switch draw(w.t, "who", []option[string]{
		{"kubelet", 10}, {"kubelet with the startup taint", 3}, {"kubelet without taints", 2}, {"daemon", 12}, {"node termination", 4},
		{"drift", 6}, {"hook", 3}, {"pending launches finish", 6}, {"user deletes", 4}, {"instance dies", 1},
		{"drain", 4}, {"a step changes its mood", 8},
	}...) {
	case "kubelet":
		w.join(c, v1.UnregisteredNoExecuteTaint)
	case "kubelet with the startup taint":
		w.join(c, v1.UnregisteredNoExecuteTaint, startupTaint)
	case "kubelet without taints":
		w.join(c)
	case "daemon":
		w.removeStartupTaint(c)
	case "node termination":
		w.terminateNode(c)
	case "drain":
		w.drainNode(c)
	case "a step changes its mood":
		w.drawMood(drawEvenly(w.t, "place", lo.Range(places)...))
	case "drift":
		w.markDrifted(c)
	case "hook":
		w.hookPending = !w.hookPending
	case "pending launches finish":
		w.cloud.Resolve()
	case "user deletes":
		w.deleteClaim(c)
	case "instance dies":
		w.killInstance(c)
	}
}

// join does not wait for the claim to know of its instance, and no machine does.
func (w *world) join(c *life, taints ...corev1.Taint) {
	instances := w.cloud.InstancesOf(c.created.UID)
	if c.joined || len(instances) == 0 || instances[0].Status.ProviderID == "" {
		return
	}
	node := testenv.Node(instances[0].Status.ProviderID, taints...)
	node.Name, c.joined = c.name(), true
	w.must(w.store.Create(w.ctx, node))
}

func (w *world) removeStartupTaint(c *life) {
	if node := w.nodeLog.now()[c.name()].DeepCopy(); hasStartupTaint(node) {
		taint.Remove(node, taint.Like(startupTaint))
		w.must(w.store.Update(w.ctx, node))
	}
}

func (w *world) drawMood(place int) {
	w.moods[place] = drawEvenly(w.t, "mood", passes, passes, passes, passes, vandalizes, waits, errs, panics)
}

func (w *world) drainNode(c *life) {
	node, claim := w.nodeLog.now()[c.name()], w.claimLog.now()[c.name()].DeepCopy()
	if node != nil && claim != nil && !node.DeletionTimestamp.IsZero() && w.conditions(claim).SetTrue(v1.ConditionTypeDrained) {
		w.conditions(claim).SetTrue(v1.ConditionTypeVolumesDetached)
		w.must(w.store.Status().Update(w.ctx, claim))
	}
}

func (w *world) terminateNode(c *life) {
	if node := w.nodeLog.now()[c.name()].DeepCopy(); node != nil && !node.DeletionTimestamp.IsZero() {
		node.Finalizers = nil
		w.must(w.store.Update(w.ctx, node))
	}
}

func (w *world) markDrifted(c *life) {
	if claim := w.claimLog.now()[c.name()].DeepCopy(); claim != nil {
		w.conditions(claim).SetTrue(v1.ConditionTypeDrifted)
		w.must(w.store.Status().Update(w.ctx, claim))
	}
}

func (w *world) deleteClaim(c *life) {
	if claim := w.claimLog.now()[c.name()].DeepCopy(); claim != nil && claim.DeletionTimestamp.IsZero() {
		c.doomed = true
		w.must(client.IgnoreNotFound(w.store.Delete(w.ctx, claim)))
	}
}

// killInstance ends only an instance that the claim records.
func (w *world) killInstance(c *life) {
	if claim := w.claimLog.now()[c.name()]; claim != nil && claim.Status.ProviderID != "" {
		c.doomed = true
		w.cloud.Kill(claim.Status.ProviderID)
	}
}

func hasStartupTaint(node *corev1.Node) bool {
	return node != nil && taint.Has(node, taint.Like(startupTaint))
}
