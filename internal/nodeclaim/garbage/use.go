package garbage

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodestate"
)

// useOf says why the instance may be in use, or returns "" if it is idle.
func useOf(ctx context.Context, reader client.Reader, providerID string) (string, error) {
	nodes, err := index.Nodes(ctx, reader, providerID)
	if err != nil {
		return "", fmt.Errorf("finding the node of instance %s: %w", providerID, err)
	}
	if len(nodes) == 0 {
		return useWithoutNode(ctx, reader)
	}
	for _, node := range nodes {
		switch {
		case nodestate.Held(node):
			return "node " + node.Name + " is under maintenance", nil
		case node.Annotations[v1.DoNotDisruptAnnotationKey] == "true":
			return "node " + node.Name + " has the annotation " + v1.DoNotDisruptAnnotationKey, nil
		}
		pods, err := index.Pods(ctx, reader, node.Name)
		if err != nil {
			return "", fmt.Errorf("listing the pods of node %s: %w", node.Name, err)
		}
		if pod, found := lo.Find(pods, nodestate.IsWorkload); found {
			return fmt.Sprintf("node %s runs pods such as %s/%s", node.Name, pod.Namespace, pod.Name), nil
		}
	}
	return "", nil
}

// useWithoutNode looks for a pod that may be running on an instance whose Node was deleted. The Node's name is no longer
// known, so that is any pod whose Node does not exist. Kubernetes deletes such pods after about a minute.
func useWithoutNode(ctx context.Context, reader client.Reader) (string, error) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&pods, &nodes} {
		if err := reader.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return "", fmt.Errorf("looking for pods whose node is gone: %w", err)
		}
	}
	exists := lo.SliceToMap(lo.ToSlicePtr(nodes.Items), func(n *corev1.Node) (string, bool) { return n.Name, true })
	pod, found := lo.Find(lo.ToSlicePtr(pods.Items), func(p *corev1.Pod) bool {
		return p.Spec.NodeName != "" && !exists[p.Spec.NodeName] && nodestate.IsWorkload(p)
	})
	if !found {
		return "", nil
	}
	return fmt.Sprintf("pod %s/%s may be running on it: the pod's node %s does not exist", pod.Namespace, pod.Name, pod.Spec.NodeName), nil
}
