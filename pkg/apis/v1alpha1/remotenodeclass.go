package v1alpha1

import (
	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RemoteNodeClass describes a kind of machine that the remote provider's
// service can start. NodePools refer to it by name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories={slipway,karpenter}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label value on nodes, so it may have at most 63 characters"
type RemoteNodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the parameters that are sent to the remote service.
	//
	// +optional
	Spec RemoteNodeClassSpec `json:"spec,omitempty"`
	// Status says whether machines of this class can be launched.
	//
	// +optional
	Status RemoteNodeClassStatus `json:"status,omitempty"`
}

// RemoteNodeClassSpec holds the parameters that are sent to the remote service.
type RemoteNodeClassSpec struct {
	// Parameters are sent to the service with every launch. The service defines their meaning, such as an image, a
	// network or a boot profile. Changing them marks the existing nodes of this class as drifted. Anyone who can read
	// this object can read them, so do not put secrets here.
	//
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Parameters map[string]string `json:"parameters,omitempty"`
}

// RemoteNodeClassStatus says whether machines of the class can be launched.
type RemoteNodeClassStatus struct {
	// Conditions holds Ready, which is True while the service lists instance
	// types for the class.
	//
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []status.Condition `json:"conditions,omitempty"`
}

// RemoteNodeClassList is a list of RemoteNodeClasses.
//
// +kubebuilder:object:root=true
type RemoteNodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items holds the RemoteNodeClasses.
	Items []RemoteNodeClass `json:"items"`
}

// StatusConditions implements status.Object, which Karpenter requires of a NodeClass.
func (c *RemoteNodeClass) StatusConditions(opts ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(c, opts...)
}

// GetConditions implements status.Object.
func (c *RemoteNodeClass) GetConditions() []status.Condition {
	return c.Status.Conditions
}

// SetConditions implements status.Object.
func (c *RemoteNodeClass) SetConditions(conditions []status.Condition) {
	c.Status.Conditions = conditions
}
