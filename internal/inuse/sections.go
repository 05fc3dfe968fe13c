package inuse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/kube/watches"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// shownNames is how many objects a description names. An admission policy's message may have only 5 KiB.
const shownNames = 5

// A Section is the part of the ConfigMap that lists the objects of one kind.
type Section struct {
	pace     watches.Pace
	resource string
	object   client.Object
	list     client.ObjectList
	// keysOf returns the ConfigMap's keys under which the object is listed.
	keysOf func(client.Object) []string
	// label is the name by which the object is listed. If it is nil, that is the object's own.
	label func(client.Object) string
	// consequence and release complete the description: what would become of the objects, and how to end their dependence.
	consequence string
	release     func(client.Object) string
	// unlessGated empties the section while a ReadinessGate has this taint key.
	unlessGated string
}

func keyIf(listed bool, key string) []string {
	return lo.Ternary(listed, []string{key}, nil)
}

func always(command string) func(client.Object) string {
	return func(client.Object) string { return command }
}

// NodeClaims lists the NodeClaims of a kind of NodeClass.
func NodeClaims(class schema.GroupKind) *Section {
	return &Section{
		resource: "nodeclaims", object: &v1.NodeClaim{}, list: &v1.NodeClaimList{},
		keysOf: func(o client.Object) []string {
			ref := o.(*v1.NodeClaim).Spec.NodeClassRef
			return keyIf(ref != nil && ref.GroupKind() == class, "nodeclaims")
		},
		consequence: "their machines would keep running",
		release:     always("kubectl delete nodepool NAME, then kubectl delete nodeclaims --selector=" + v1.NodeClassLabelKey(class)),
	}
}

// NodeMaintenances lists the requests that have a node to give back.
func NodeMaintenances() *Section {
	return &Section{
		resource: "nodemaintenances", object: &v1alpha1.NodeMaintenance{}, list: &v1alpha1.NodeMaintenanceList{},
		keysOf: func(o client.Object) []string {
			return keyIf(controllerutil.ContainsFinalizer(o, v1alpha1.MaintenanceFinalizer), "nodemaintenances")
		},
		label: func(o client.Object) string {
			return fmt.Sprintf("%s (node %s)", o.GetName(), o.(*v1alpha1.NodeMaintenance).Spec.NodeName)
		},
		consequence: "their nodes would stay cordoned", release: always("kubectl delete nodemaintenance NAME"),
	}
}

// NodeRollouts lists the rollouts that have not completed.
func NodeRollouts() *Section {
	return &Section{
		resource: "noderollouts", object: &v1alpha1.NodeRollout{}, list: &v1alpha1.NodeRolloutList{},
		keysOf: func(o client.Object) []string {
			return keyIf(controllerutil.ContainsFinalizer(o, v1alpha1.RolloutFinalizer), "noderollouts")
		},
		consequence: "nothing would take their next nodes, or remove their finalizers", release: always("kubectl delete noderollout NAME"),
	}
}

// NodeSets lists the NodeSets of each namespace. It reads them as unstructured objects, as their reconciler does.
func NodeSets() *Section {
	set, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	set.SetGroupVersionKind(schema.GroupVersionKind{Group: v1alpha1.Group, Version: v1alpha1.Version, Kind: "NodeSet"})
	list.SetGroupVersionKind(set.GroupVersionKind().GroupVersion().WithKind("NodeSetList"))
	return &Section{
		resource: "nodesets", object: set, list: list,
		keysOf:      func(o client.Object) []string { return []string{"nodesets." + o.GetNamespace()} },
		label:       func(o client.Object) string { return client.ObjectKeyFromObject(o).String() },
		consequence: "nothing would drain or replace their pods",
		release:     func(o client.Object) string { return "kubectl delete nodesets --all --namespace=" + o.GetNamespace() },
	}
}

// FileIntegrities lists all FileIntegrities.
func FileIntegrities() *Section {
	return &Section{
		resource: "fileintegrities", object: &v1alpha1.FileIntegrity{}, list: &v1alpha1.FileIntegrityList{},
		keysOf:      func(client.Object) []string { return []string{"fileintegrities"} },
		consequence: "their nodes would keep their last result for ever", release: always("kubectl delete fileintegrity NAME"),
	}
}

// ReadinessGates lists all ReadinessGates, and again those that probe a pod under the pod's namespace.
func ReadinessGates() *Section {
	return &Section{
		resource: "readinessgates", object: &v1alpha1.ReadinessGate{}, list: &v1alpha1.ReadinessGateList{},
		keysOf: func(o client.Object) []string {
			keys := []string{"readinessgates"}
			for _, probe := range o.(*v1alpha1.ReadinessGate).Spec.Probes {
				if probe.Pod != nil {
					keys = append(keys, "readinessgates."+probe.Pod.Namespace)
				}
			}
			return lo.Uniq(keys)
		},
		label: func(o client.Object) string {
			return fmt.Sprintf("%s (taint %s)", o.GetName(), o.(*v1alpha1.ReadinessGate).Spec.Taint.Key)
		},
		consequence: "nothing would remove their taints", release: always("kubectl delete readinessgate NAME, then kubectl taint nodes --all TAINT-"),
	}
}

// TaintedNodes lists the Nodes that have the agent's own taint. With gates, a ReadinessGate may take that taint over.
func TaintedNodes(key string, gates bool) *Section {
	return &Section{
		resource: "nodes", object: &corev1.Node{}, list: &corev1.NodeList{}, unlessGated: lo.Ternary(gates, key, ""),
		keysOf:      func(o client.Object) []string { return keyIf(taint.Has(o.(*corev1.Node), taint.WithKey(key)), "nodes") },
		consequence: "nothing would remove their taint, for which the agent needs agent.socketPath", release: always("kubectl taint node NAME " + key + "-"),
	}
}

// TaintingNodePools is like TaintedNodes, for the NodePools that give new Nodes the taint.
func TaintingNodePools(key string, gates bool) *Section {
	return &Section{
		resource: "nodepools", object: &v1.NodePool{}, list: &v1.NodePoolList{}, unlessGated: lo.Ternary(gates, key, ""),
		keysOf: func(o client.Object) []string {
			return keyIf(slices.ContainsFunc(o.(*v1.NodePool).Spec.Template.Spec.StartupTaints, taint.WithKey(key)), "nodepools")
		},
		consequence: "their new nodes would keep a taint, for which the agent needs agent.socketPath", release: always("kubectl edit nodepool NAME, and take " + key + " out of its startupTaints"),
	}
}

// survey returns the section's keys, each with a description of its objects on one line.
func (s *Section) survey(ctx context.Context, cache client.Reader) (map[string]string, error) {
	if gated, err := s.isGated(ctx, cache); gated || err != nil {
		return nil, err
	}
	list := s.list.DeepCopyObject().(client.ObjectList)
	if err := cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	s.pace.Observe(meta.LenList(list))
	byKey := map[string][]client.Object{}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		for _, key := range s.keysOf(object) {
			byKey[key] = append(byKey[key], object)
		}
		return nil
	})
	return lo.MapValues(byKey, func(objects []client.Object, _ string) string { return s.describe(objects) }), err
}

func (s *Section) isGated(ctx context.Context, cache client.Reader) (bool, error) {
	if s.unlessGated == "" {
		return false, nil
	}
	var gates v1alpha1.ReadinessGateList
	err := cache.List(ctx, &gates, client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(gates.Items, func(g v1alpha1.ReadinessGate) bool { return g.Spec.Taint.Key == s.unlessGated }), err
}

func (s *Section) describe(objects []client.Object) string {
	label := lo.Ternary(s.label == nil, client.Object.GetName, s.label)
	names := lo.Map(objects, func(o client.Object, _ int) string { return label(o) })
	slices.Sort(names)
	return fmt.Sprintf("%s %s: %s. To release them: %s.", s.resource, Some(names), s.consequence, s.release(objects[0]))
}

// Some joins the first names, and counts the others.
func Some(names []string) string {
	if len(names) <= shownNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shownNames], ", "), len(names)-shownNames)
}
