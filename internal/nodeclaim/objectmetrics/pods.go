package objectmetrics

import (
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podmetrics "sigs.k8s.io/karpenter/pkg/controllers/metrics/pod"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/metrics"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/nodestate"
)

// podMetrics serves karpenter_pods_state, and leaves the metrics of pods that are starting to Karpenter's controller.
type podMetrics struct {
	cluster *state.Cluster
}

func (m podMetrics) Register(ctx context.Context, mgr manager.Manager) error {
	pods, podsErr := storeOf(ctx, mgr, &corev1.Pod{})
	nodes, nodesErr := storeOf(ctx, mgr, &corev1.Node{})
	if err := errors.Join(podsErr, nodesErr); err != nil {
		return err
	}
	// Karpenter's controller still sets the gauge for the pods that are starting.
	crmetrics.Registry.Unregister(collectorOf(podmetrics.PodState))
	starting := &startingPods{Client: mgr.GetClient(), pods: pods, keys: sets.New[client.ObjectKey]()}
	starting.stock = podmetrics.NewController(starting, m.cluster)
	return errors.Join(
		builder.ControllerManagedBy(mgr).Named(starting.stock.Name()).For(&corev1.Pod{}).Complete(starting),
		serveOnLeader(mgr, func(s *scrape) { collectPods(s, pods, nodes) }),
	)
}

func collectPods(s *scrape, pods store[*corev1.Pod], nodes store[*corev1.Node]) {
	gauge, labelsByNode := describe(podmetrics.PodState), map[string]labelSet{}
	for _, pod := range pods.list() {
		nodeName := pod.Spec.NodeName
		if labelsByNode[nodeName] == nil {
			labelsByNode[nodeName] = s.labelSet(nil, placementLabels(nodeName, nodes)...)
		}
		ready, _ := kube.PodReady(pod)
		s.send(gauge, s.labelSet(labelsByNode[nodeName],
			label{"namespace", pod.Namespace}, label{"name", pod.Name}, label{"owner", ownerPath(pod)},
			label{"phase", string(pod.Status.Phase)}, label{"ready", strconv.FormatBool(ready)},
		), 1)
	}
}

// placementLabels describes where a pod runs. nodeName may be empty, or name a Node that is gone.
func placementLabels(nodeName string, nodes store[*corev1.Node]) []label {
	node, found := nodes.get(client.ObjectKey{Name: nodeName})
	if !found {
		node = &corev1.Node{}
	}
	return append(labelsFrom(node, map[string]string{
		metrics.NodePoolLabel: v1.NodePoolLabelKey, metrics.CapacityTypeLabel: v1.CapacityTypeLabelKey,
		"instance_type": corev1.LabelInstanceTypeStable, "zone": corev1.LabelTopologyZone, "arch": corev1.LabelArchStable,
	}), label{"node", nodeName}, label{"scheduled", strconv.FormatBool(nodeName != "")}, label{"managed", strconv.FormatBool(node.Labels[v1.NodePoolLabelKey] != "")})
}

// ownerPath names the pod's first owner in the form of an API path.
func ownerPath(pod *corev1.Pod) string {
	if len(pod.OwnerReferences) == 0 {
		return ""
	}
	owner := pod.OwnerReferences[0]
	return path.Join("/apis", owner.APIVersion, "namespaces", pod.Namespace, strings.ToLower(owner.Kind)+"s", owner.Name)
}

// startingPods shows a pod to Karpenter's controller from when it is Pending until it is Ready or has finished. It is that
// controller's client, and hides all other pods, so that the controller keeps nothing about them. It needs a single worker.
type startingPods struct {
	client.Client
	stock *podmetrics.Controller
	pods  store[*corev1.Pod]
	keys  sets.Set[client.ObjectKey]
}

func (s *startingPods) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod, exists := s.pods.get(req.NamespacedName)
	if exists && pod.Status.Phase == corev1.PodPending {
		s.keys.Insert(req.NamespacedName)
	}
	if !s.keys.Has(req.NamespacedName) {
		return reconcile.Result{}, nil
	}
	if result, err := s.stock.Reconcile(ctx, req); err != nil || exists && isStarting(pod) {
		return result, err
	}
	s.keys.Delete(req.NamespacedName)
	return s.stock.Reconcile(ctx, req)
}

func isStarting(pod *corev1.Pod) bool {
	ready, _ := kube.PodReady(pod)
	return pod.Status.Phase == corev1.PodPending || !ready && !nodestate.PodFinished(pod)
}

func (s *startingPods) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if _, isPod := object.(*corev1.Pod); isPod && !s.keys.Has(key) {
		return apierrors.NewNotFound(corev1.Resource("pods"), key.Name)
	}
	return s.Client.Get(ctx, key, object, options...)
}
