package v1alpha1

import (
	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterAPINodeClass describes the Machines that Cluster API can create for a NodePool. The Cluster and the templates
// that it refers to must be in the management cluster, in the namespace that the controller is configured with.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories={slipway,karpenter}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label value on nodes, so it may have at most 63 characters"
type ClusterAPINodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the Machines to create.
	Spec ClusterAPINodeClassSpec `json:"spec"`
	// Status says whether Machines of this class can be launched.
	//
	// +optional
	Status ClusterAPINodeClassStatus `json:"status,omitempty"`
}

// ClusterAPINodeClassSpec describes the Machines of a ClusterAPINodeClass.
type ClusterAPINodeClassSpec struct {
	// ClusterName is the name of the Cluster API Cluster object that represents the cluster which the nodes join.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ClusterName string `json:"clusterName"`

	// Version is the Kubernetes version of the kubelets, such as v1.36.1. Changing it marks the existing nodes of this
	// class as drifted.
	//
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?(0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){2}([-+][-0-9a-zA-Z_.+]+)?$')",message="must be a full version, such as v1.36.1"
	Version string `json:"version"`

	// BootstrapTemplate refers to the bootstrap template that is cloned for each Machine, such as a
	// KubeadmConfigTemplate. The template should make the kubelet register with the taint
	// karpenter.sh/unregistered:NoExecute.
	BootstrapTemplate TemplateReference `json:"bootstrapTemplate"`

	// InstanceTypes lists the machine sizes that Karpenter's scheduler can choose from.
	//
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	InstanceTypes []ClusterAPIInstanceType `json:"instanceTypes"`
}

// ClusterAPIInstanceType describes one machine size.
type ClusterAPIInstanceType struct {
	// Name is the name of the instance type. It becomes the value of the Node label node.kubernetes.io/instance-type.
	// If a cloud controller manager also sets that label, the two values must be the same.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// InfrastructureTemplate refers to the infrastructure template that is cloned for each Machine, such as a
	// VSphereMachineTemplate.
	InfrastructureTemplate TemplateReference `json:"infrastructureTemplate"`

	// Zones lists the Cluster's failure domains in which this instance type can run. The chosen zone becomes the value
	// of the Node label topology.kubernetes.io/zone. If the Cluster has no failure domains, set that label in labels
	// instead. Karpenter consolidates a Node without a zone label only when the Node is empty.
	//
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Zones []string `json:"zones,omitempty"`

	// Price is the cost of one machine per hour. The cheapest instance type that fits is launched. Defaults to 0.03
	// per CPU plus 0.004 per GiB of memory.
	//
	// +optional
	// +kubebuilder:validation:Minimum=0
	Price *float64 `json:"price,omitempty"`

	// Capacity lists the resources of one machine. It is merged with the infrastructure template's status.capacity,
	// and takes precedence over it. The result must include cpu and memory. The pods resource defaults to 110.
	//
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// Overhead is the part of the capacity that pods cannot use. The memory overhead defaults to 100Mi plus 7.5% of
	// the memory capacity.
	//
	// +optional
	Overhead corev1.ResourceList `json:"overhead,omitempty"`

	// Labels are added to the Nodes of this instance type. They can override three defaults. kubernetes.io/arch and
	// kubernetes.io/os default to the infrastructure template's status.nodeInfo, or else to amd64 and linux.
	// karpenter.sh/capacity-type defaults to on-demand.
	//
	// +optional
	// +kubebuilder:validation:MaxProperties=50
	Labels map[string]string `json:"labels,omitempty"`
}

// TemplateReference refers to a bootstrap or infrastructure template of a Cluster API provider.
type TemplateReference struct {
	// APIVersion is the API group and version of the template. Objects cloned from the template have the same.
	//
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[a-z][a-z0-9]*$')",message="must be a group and a version, such as bootstrap.cluster.x-k8s.io/v1beta2"
	APIVersion string `json:"apiVersion"`

	// Kind is the kind of the template. Objects cloned from the template have this kind without the suffix "Template".
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z][A-Za-z0-9]*Template$')",message="must be the kind of a template, such as KubeadmConfigTemplate"
	Kind string `json:"kind"`

	// Name is the name of the template.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// ClusterAPINodeClassStatus says whether Machines of the class can be launched.
type ClusterAPINodeClassStatus struct {
	// Conditions holds the Ready condition. When Ready is False, its message lists everything that is missing.
	//
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []status.Condition `json:"conditions,omitempty"`

	// InstanceTypes lists the instance types as Karpenter's scheduler sees them. It is set only while the class is
	// Ready.
	//
	// +optional
	// +listType=map
	// +listMapKey=name
	InstanceTypes []ClusterAPIInstanceTypeStatus `json:"instanceTypes,omitempty"`
}

// ClusterAPIInstanceTypeStatus describes an instance type after its templates and the defaults have been applied.
type ClusterAPIInstanceTypeStatus struct {
	// Name is the name of the instance type.
	Name string `json:"name"`
	// Allocatable lists the resources of one machine that pods can use.
	Allocatable corev1.ResourceList `json:"allocatable"`
	// TemplateHash is the value of the annotation slipway.sh/template-hash that a NodeClaim of this instance type gets
	// if it is launched now. A NodeClaim with a different value has drifted.
	TemplateHash string `json:"templateHash"`
}

// ClusterAPINodeClassList is a list of ClusterAPINodeClasses.
//
// +kubebuilder:object:root=true
type ClusterAPINodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items holds the ClusterAPINodeClasses.
	Items []ClusterAPINodeClass `json:"items"`
}

// StatusConditions implements status.Object, which Karpenter requires of a NodeClass.
func (c *ClusterAPINodeClass) StatusConditions(opts ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(c, opts...)
}

// GetConditions implements status.Object.
func (c *ClusterAPINodeClass) GetConditions() []status.Condition {
	return c.Status.Conditions
}

// SetConditions implements status.Object.
func (c *ClusterAPINodeClass) SetConditions(conditions []status.Condition) {
	c.Status.Conditions = conditions
}
