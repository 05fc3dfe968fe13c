package clusterapi

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// machine returns the Machine with the name, or nil if it is not in this management cluster.
func (m *management) machine(ctx context.Context, name string) (*machine, error) {
	object, err := m.get(ctx, coreKind(machineKind), name)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	found, err := toMachine(object)
	if err != nil || found.isMovedAway() {
		return nil, err
	}
	return found, nil
}

// machines lists the Machines that were created for NodeClaims.
func (m *management) machines(ctx context.Context) ([]*machine, error) {
	return m.listMachines(ctx, client.HasLabels{v1alpha1.ClusterAPINodeClassLabel})
}

// machinesPerPage limits how many Machines are in memory whole.
const machinesPerPage = 500

func (m *management) listMachines(ctx context.Context, which ...client.ListOption) (all []*machine, _ error) {
	for next, more := "", true; more; more = next != "" {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(coreKind(machineKind + "List"))
		if err := m.do(ctx, func(ctx context.Context, c client.Client) error {
			return c.List(ctx, page, append(which, client.InNamespace(m.namespace), client.Limit(machinesPerPage), client.Continue(next))...)
		}); err != nil {
			return nil, fmt.Errorf("listing the Machines of namespace %s: %w", m.namespace, err)
		}
		for i := range page.Items {
			found, err := toMachine(&page.Items[i])
			if err != nil {
				return nil, err
			}
			all = append(all, found)
		}
		next = page.GetContinue()
	}
	return slices.DeleteFunc(all, (*machine).isMovedAway), nil
}

// annotate sets the annotations on the Machine. It skips the write if they are all set already.
func (m *management) annotate(ctx context.Context, target *machine, annotations map[string]string) error {
	if lo.EveryBy(lo.Entries(annotations), func(e lo.Entry[string, string]) bool { return target.Annotations[e.Key] == e.Value }) {
		return nil
	}
	read := target.object()
	// Include the UID in the patch, so that it fails on a newer Machine with the same name.
	read.SetUID("")
	target.Annotations = lo.Assign(target.Annotations, annotations)
	if err := m.do(ctx, func(ctx context.Context, c client.Client) error {
		return c.Patch(ctx, target.object(), client.MergeFrom(read))
	}); err != nil {
		return fmt.Errorf("annotating %s: %w", target, err)
	}
	return nil
}

// withdrawRemediation removes the request to replace a Machine, as its owner would. Otherwise the request would count again
// at the next failed check, even if the health check's own limit forbids a replacement then.
func (m *management) withdrawRemediation(ctx context.Context, target *machine) error {
	edited := *target
	edited.Status.Conditions = lo.Reject(target.Status.Conditions, func(c metav1.Condition, _ int) bool { return c.Type == "OwnerRemediated" })
	err := m.do(ctx, func(ctx context.Context, c client.Client) error {
		return guarded.PatchStatus(ctx, c, target.object(), edited.object())
	})
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("removing the condition OwnerRemediated from %s, which has recovered: %w", target, err)
	}
	return nil
}

// remove deletes a Machine, and tells Cluster API to skip its own drain. Karpenter has already drained the Node, or
// never allowed pods on it. Cluster API's drain would wait for the pods that Karpenter leaves behind, and for their
// volumes, while Karpenter waits for the Machine to be deleted.
func (m *management) remove(ctx context.Context, target *machine) error {
	if err := m.annotate(ctx, target, map[string]string{
		"machine.cluster.x-k8s.io/exclude-node-draining":               "true",
		"machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach": "true",
	}); err != nil || target.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	if err := m.do(ctx, func(ctx context.Context, c client.Client) error {
		return c.Delete(ctx, target.object(), client.Preconditions{UID: &target.UID})
	}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", target, err)
	}
	return nil
}
