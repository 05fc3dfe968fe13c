package testenv

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// FileIntegrity returns one that selects every node.
func FileIntegrity() *v1alpha1.FileIntegrity {
	return &v1alpha1.FileIntegrity{ObjectMeta: metav1.ObjectMeta{Name: Name("files")}}
}

// Record refers to a node's NodeIntegrity.
func Record(node string) *v1alpha1.NodeIntegrity {
	return &v1alpha1.NodeIntegrity{ObjectMeta: metav1.ObjectMeta{Name: node}}
}

// SetMachineConfig sets OpenShift's annotations from "CURRENT DESIRED STATE". A dash stands for one that is missing.
func SetMachineConfig(node *corev1.Node, values string) {
	for i, value := range strings.Fields(values) {
		key := "machineconfiguration.openshift.io/" + []string{"currentConfig", "desiredConfig", "state"}[i]
		if metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value); value == "-" {
			delete(node.Annotations, key)
		}
	}
}
