// Package knowntaint knows whose the common taints are.
package knowntaint

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Known is what there is to say of a taint's key.
type Known struct {
	// Owner removes it, and Advice says what to do when it does not.
	Owner, Advice string
	// Daemon is part of the name of the DaemonSet that it waits for, if there is one.
	Daemon string
	// Startup means that nodes register with it. Deliberate means that it is meant to stay.
	Startup, Deliberate bool
	// Passing means that Kubernetes or an autoscaler adds it when it sees fit, so that no pool declares it.
	Passing bool
}

func daemon(owner, name, sign string) Known {
	return Known{Owner: owner, Daemon: name, Startup: true, Advice: "Check the " + name + " pod on the node: " + sign + "."}
}

// Lookup reports false for a key that it knows nothing of.
func Lookup(key string) (known Known, _ bool) {
	switch key {
	case "node.cilium.io/agent-not-ready":
		known = daemon("cilium-operator", "cilium", "it must be Ready, and cilium-operator running")
	case "ebs.csi.aws.com/agent-not-ready":
		known = daemon("the EBS CSI node plugin", "ebs-csi", "it must register, and get a volume count into the CSINode")
	case "efs.csi.aws.com/agent-not-ready":
		known = daemon("the EFS CSI node plugin", "efs-csi", "it must be serving its socket")
	case "cni.istio.io/not-ready":
		known = daemon("Istio's untaint controller", "istio-cni", "it must be Ready, and istiod's untaint controller on")
	case "aether.io/agent-not-ready":
		known = daemon("the aether agent", "aether", "it must be serving /run/aether/cni.sock")
	case v1alpha1.AgentNotReadyTaintKey:
		known = daemon("slipway-agent", "slipway", "its log names the socket that does not answer")
	case "node.cluster.x-k8s.io/uninitialized":
		known = Known{Owner: "Cluster API", Startup: true, Advice: "See the node's Machine. The taint goes once its labels are synced."}
	case "node.cloudprovider.kubernetes.io/uninitialized":
		known = Known{Owner: "the cloud controller manager", Startup: true, Advice: "Check that it is running, and read its log."}
	case v1.UnregisteredTaintKey:
		known = Known{Owner: "Karpenter's registration", Startup: true, Advice: "It goes once a NodeClaim with the node's providerID has registered it."}
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
		known = Known{Owner: "kube-controller-manager", Passing: true, Advice: "It goes seconds after the node is Ready. If not, read that controller's log."}
	case corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure:
		known = Known{Owner: "the kubelet", Passing: true, Advice: "Free that resource on the machine."}
	case corev1.TaintNodeNetworkUnavailable:
		known = Known{Owner: "the CNI plugin, or the cloud's route controller", Passing: true, Advice: "See the node's NetworkUnavailable condition."}
	case corev1.TaintNodeOutOfService, "node.cloudprovider.kubernetes.io/shutdown":
		known = Known{Owner: "whoever found the machine off", Passing: true, Advice: "Bring the machine back, or delete the node."}
	case "ToBeDeletedByClusterAutoscaler":
		known = Known{Owner: "Cluster Autoscaler", Passing: true, Advice: "It is removing the node. Its log says what that waits for."}
	case v1alpha1.DrainTaintKey, "medik8s.io/drain":
		known = Known{Owner: "a NodeMaintenance", Passing: true, Advice: "End that maintenance when the work is done."}
	case corev1.TaintNodeUnschedulable, v1.DisruptedTaintKey:
		known = Known{Passing: true, Deliberate: true}
	default:
		if strings.HasPrefix(key, "readiness.k8s.io/") {
			known = Known{Owner: "node-readiness-controller", Startup: true, Advice: "See the NodeReadinessRule with this taint, and the node's conditions that it names."}
		}
	}
	return known, known != Known{}
}

// SpareNodes is the cost of a taint that [Undeclared] finds.
const SpareNodes = "Karpenter does not expect it, and launches spare nodes for the pods that it holds back"

// Undeclared reports whether a taint of the Node is one that its pool should declare, and does
// not. It also returns any declared taint that differs from it only in its effect.
func Undeclared(node *corev1.Node, t corev1.Taint, declared []corev1.Taint) (bool, *corev1.Taint) {
	known, _ := Lookup(t.Key)
	restored := t.Effect == corev1.TaintEffectNoSchedule && strings.Contains(node.Annotations[v1alpha1.RestoredTaintsAnnotation], `"`+t.Key+`"`)
	if known.Passing || restored || t.Effect == corev1.TaintEffectPreferNoSchedule || scheduling.IsKnownEphemeralTaint(&t) || slices.ContainsFunc(declared, taint.Like(t)) {
		return false, nil
	}
	if at := slices.IndexFunc(declared, taint.WithKey(t.Key)); at >= 0 {
		return true, &declared[at]
	}
	return true, nil
}
