//go:build bench

package memory

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var digest = "sha256:" + strings.Repeat("3f9a", 16)

// inService gives a Node the status of one that has run for a while, with the 50 images that a kubelet lists at most.
func inService(node *corev1.Node) {
	now := metav1.Now()
	node.Status.Conditions = nil
	for _, name := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: name, Status: lo.Ternary(name == corev1.NodeReady, corev1.ConditionTrue, corev1.ConditionFalse),
			Reason: "Kubelet" + string(name), Message: "the kubelet has checked " + string(name), LastHeartbeatTime: now, LastTransitionTime: now,
		})
	}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.10"}, {Type: corev1.NodeHostName, Address: node.Name}}
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		MachineID: digest[7:39], SystemUUID: string(node.UID), BootID: string(node.UID), KernelVersion: "6.12.0", OSImage: "Linux",
		ContainerRuntimeVersion: "containerd://2.1.0", KubeletVersion: "v1.34.3", OperatingSystem: "linux", Architecture: "amd64",
	}
	node.Status.Images = lo.Times(50, func(i int) corev1.ContainerImage {
		name := fmt.Sprint("registry.example.com/team/service-", i)
		return corev1.ContainerImage{Names: []string{name + "@" + digest, name + ":v1.2.3"}, SizeBytes: 1 << 27}
	})
}

func runningPod(t *testing.T, cluster *testenv.Env, node string) *corev1.Pod {
	pod, now := &corev1.Pod{}, metav1.Now()
	expect.NoError(t, yaml.Unmarshal(lo.Must(os.ReadFile("testdata/pod.yaml")), pod))
	pod.Spec.NodeName = node
	expect.NoError(t, cluster.Client.Create(t.Context(), pod))
	testenv.EditStatus(t, cluster, pod, func(p *corev1.Pod) {
		p.Status.Phase, p.Status.StartTime, p.Status.HostIP, p.Status.PodIP = corev1.PodRunning, &now, "192.0.2.10", "198.51.100.10"
		for _, name := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
			p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: name, Status: corev1.ConditionTrue, LastTransitionTime: now})
		}
		for _, c := range p.Spec.Containers {
			p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, corev1.ContainerStatus{
				Name: c.Name, Image: c.Image, ImageID: c.Image + "@" + digest, ContainerID: "containerd://" + digest[7:], Ready: true, Started: new(true),
				State:              corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
				AllocatedResources: c.Resources.Requests, Resources: &c.Resources,
				VolumeMounts: lo.Map(c.VolumeMounts, func(m corev1.VolumeMount, _ int) corev1.VolumeMountStatus {
					return corev1.VolumeMountStatus{Name: m.Name, MountPath: m.MountPath}
				}),
			})
		}
	})
	return testenv.Current(t, cluster, pod)
}
