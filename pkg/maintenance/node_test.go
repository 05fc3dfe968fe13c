package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/maintenance"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const karpenterOptOut, autoscalerOptOut = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled"

var foreignTaint = corev1.Taint{Key: "example.com/theirs", Effect: corev1.TaintEffectNoSchedule}

// beforeEviction returns a client that calls do before each.
func beforeEviction(kube client.WithWatch, do func(evict func() error) error) client.WithWatch {
	return interceptor.NewClient(kube, interceptor.Funcs{
		SubResourceCreate: func(ctx context.Context, c client.Client, sub string, pod, body client.Object, opts ...client.SubResourceCreateOption) error {
			return do(func() error { return c.SubResource(sub).Create(ctx, pod, body, opts...) })
		},
	})
}

func TestWhatAnAdministratorHadDoneIsThereAfterwards(t *testing.T) {
	r := newRig(t, func(n *corev1.Node, _ *v1alpha1.NodeMaintenanceSpec) {
		n.Spec.Unschedulable, n.Spec.Taints = true, []corev1.Taint{foreignTaint, *maintenance.NodeUnschedulableTaint}
		n.Annotations = map[string]string{karpenterOptOut: "true", autoscalerOptOut: "false"}
	})
	r.expect(succeeded, drained)
	expect.Equal(t, "the opt-out", r.now().Annotations[autoscalerOptOut], "true")
	r.end()
	r.expectAsItWas()
}

func TestTheAutoscalersAreToldBeforeAnyPodLeaves(t *testing.T) {
	r := newRig(t)
	r.pod()
	var seen corev1.Node
	r.restart(beforeEviction(cluster.Client, func(evict func() error) error {
		return errors.Join(cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(r.node), &seen), evict())
	}))
	r.expect(running, draining)
	expect.Equal(t, "opt-outs", []string{seen.Annotations[karpenterOptOut], seen.Annotations[autoscalerOptOut]}, []string{"true", "true"})
	expect.Equal(t, "cordoned", seen.Spec.Unschedulable, true)
}

func TestAPodThatTakesTheNameOfOneThatLeftIsSafe(t *testing.T) {
	r := newRig(t)
	old, successor := r.pod(), testenv.Pod("another")
	successor.Name = old.Name
	r.restart(beforeEviction(cluster.Client, func(evict func() error) error {
		return errors.Join(cluster.Client.Delete(t.Context(), old, client.GracePeriodSeconds(0)), cluster.Client.Create(t.Context(), successor), evict())
	}))
	r.expect(running, draining)
	expect.Equal(t, "evicted", r.evicted(successor), []bool{false})
}

func TestAManualUncordonIsNoticedAndUndone(t *testing.T) {
	r := newRig(t)
	run(t, &maintenance.NodeMaintenanceReconciler{Recorder: r.events})
	cluster.AwaitMaintenance(t, r.request, drained, "")
	testenv.Edit(t, &cluster, r.node, func(n *corev1.Node) { n.Spec.Unschedulable, n.Spec.Taints = false, []corev1.Taint{foreignTaint} })
	testenv.Await(t, "an event says so", true, func() bool { return slices.Contains(r.reasons(), "CordonRestored") })
	expect.Equal(t, "cordoned", r.now().Spec.Unschedulable, true)
	expect.Equal(t, "its metric", testenv.Metric(t, "slipway_maintenance_requests", r.request.Name, "Succeeded"), 1)

	expect.NoError(t, cluster.Client.Delete(t.Context(), r.request))
	testenv.Eventually(t, func() error { return cluster.Gone(t, r.request) })
	r.node.Spec.Taints = []corev1.Taint{foreignTaint}
	r.expectAsItWas()
	testenv.Await(t, "its metric", 0, func() float64 { return testenv.Metric(t, "slipway_maintenance_requests", r.request.Name) })
}

func TestANewRequestUndoesOneThatWasRemovedByForce(t *testing.T) {
	r := newRig(t)
	r.expect(succeeded, drained)
	cluster.ForceDelete(t, r.request)
	r.request = testenv.Maintenance(r.node.Name)
	cluster.Create(t, r.request)
	r.expect(succeeded, drained)
	r.end()
	r.expectAsItWas()
}

func TestARecordThatWasLeftBehindLiftsNoLaterCordon(t *testing.T) {
	r := newRig(t, func(n *corev1.Node, _ *v1alpha1.NodeMaintenanceSpec) {
		n.Spec.Unschedulable, n.Annotations = true, map[string]string{v1alpha1.MaintenanceAnnotation: `{"request": "old", "uid": "1", "cordon": true}`}
	})
	r.expect(succeeded, drained)
	r.end()
	expect.Equal(t, "the node", stateOf(r.now()), state{Spec: r.node.Spec})
}

func TestTheStoredRecordOfChangesIsRead(t *testing.T) {
	r := newRig(t, func(n *corev1.Node, _ *v1alpha1.NodeMaintenanceSpec) {
		n.Spec.Unschedulable, n.Spec.Taints, n.Labels = true, maintenance.MaintenanceTaints, map[string]string{"a": "true"}
		n.Annotations = map[string]string{karpenterOptOut: "true", v1alpha1.MaintenanceAnnotation: `{"request": "old", "uid": "1", "cordon": true,
			"taints": ["node.kubernetes.io/unschedulable", "kubevirt.io/drain"], "annotations": {"karpenter.sh/do-not-disrupt": null}, "labels": {"a": "b"}}`}
	})
	r.expect(succeeded, drained)
	r.end()
	expect.Equal(t, "the node", stateOf(r.now()), state{Labels: map[string]string{"a": "b"}})
}

func TestARequestThatCannotRunSaysWhyAndChangesNothing(t *testing.T) {
	r := newRig(t)
	r.expect(succeeded, drained)
	first, before := r.request, r.now()

	r.request = testenv.Maintenance("misspelt")
	cluster.Create(t, r.request)
	r.expect(failed, v1alpha1.ReasonNodeNotFound, "there is no node misspelt")
	r.end()

	r.request = testenv.Maintenance(r.node.Name)
	cluster.Create(t, r.request)
	expect.Contains(t, r.expect(failed, v1alpha1.ReasonDuplicateRequest).LastError, first.Name)
	r.end()
	expect.Equal(t, "the node", r.now(), before)
	testenv.Current(t, &cluster, r.lease())
}

func TestANodeThatGoesMidwayLeavesNoRequestStuck(t *testing.T) {
	for name, leave := range map[string]func(*rig){
		"it is deleted": func(r *rig) { cluster.ForceDelete(r.T, r.node) },
		"it is being terminated": func(r *rig) {
			testenv.Edit(r.T, &cluster, r.node, func(n *corev1.Node) { n.Finalizers = []string{"karpenter.sh/termination"} })
			expect.NoError(r.T, cluster.Client.Delete(r.Context(), r.node))
		},
		"another takes its name": func(r *rig) {
			cluster.ForceDelete(r.T, r.node)
			r.node.ResourceVersion = ""
			cluster.Create(r.T, r.node)
		},
	} {
		for _, deleted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", and the request too: ", deleted), func(t *testing.T) {
				r := newRig(t)
				cluster.Protect(t, r.pod(), 0)
				r.expect(running, blocked)
				leave(r)
				nodes := func() (list corev1.NodeList) {
					expect.NoError(t, cluster.Client.List(t.Context(), &list))
					return list
				}
				before := nodes().Items
				if deleted {
					r.end()
				} else {
					r.expect(failed, v1alpha1.ReasonNodeGone, r.node.Name)
					expect.Equal(t, "finalizers", testenv.Current(t, &cluster, r.request).Finalizers, nil)
				}
				expect.Equal(t, "nodes", nodes().Items, before)
				expect.NoError(t, cluster.Gone(t, r.lease()))
			})
		}
	}
}

func TestAddOrRemoveTaintGoesByTheNodeAsItIsNow(t *testing.T) {
	clientset, stale := kubernetes.NewForConfigOrDie(cluster.Config), testenv.Node("")
	cluster.Create(t, stale)
	testenv.Edit(t, &cluster, stale, func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{foreignTaint} })
	for range 2 {
		expect.NoError(t, maintenance.AddOrRemoveTaint(clientset, stale, true))
	}
	cluster.AwaitTaints(t, stale.Name, foreignTaint.Key, corev1.TaintNodeUnschedulable, maintenance.KubevirtDrainTaint.Key)
	expect.NoError(t, maintenance.AddOrRemoveTaint(clientset, stale, false))
	cluster.AwaitTaints(t, stale.Name, foreignTaint.Key)
	stale.UID = "earlier"
	expect.ErrorHas(t, maintenance.AddOrRemoveTaint(clientset, stale, true), "another Node has taken its name")
}
