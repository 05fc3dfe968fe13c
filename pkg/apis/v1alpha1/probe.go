package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Probe is one check that the agent runs on a node. Set exactly one of unixSocket, tcp, http, grpc, file, pod,
// nodeCondition, csiDriver and allocatable.
//
// +kubebuilder:validation:XValidation:rule="[has(self.unixSocket), has(self.tcp), has(self.http), has(self.grpc), has(self.file), has(self.pod), has(self.nodeCondition), has(self.csiDriver), has(self.allocatable)].exists_one(set, set)",message="needs exactly one of unixSocket, tcp, http, grpc, file, pod, nodeCondition, csiDriver and allocatable"
type Probe struct {
	// UnixSocket passes if the socket accepts a connection.
	//
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self.path) <= 102",fieldPath=".path",message="may have at most 102 characters, or the agent could not connect to it"
	UnixSocket *PathProbe `json:"unixSocket,omitempty"`
	// TCP passes if the port accepts a connection.
	//
	// +optional
	TCP *LocalPort `json:"tcp,omitempty"`
	// HTTP passes if a GET request returns a 2xx status.
	//
	// +optional
	HTTP *HTTPProbe `json:"http,omitempty"`
	// GRPC passes if the standard gRPC health service returns SERVING.
	//
	// +optional
	GRPC *GRPCProbe `json:"grpc,omitempty"`
	// File passes if the path exists.
	//
	// +optional
	File *PathProbe `json:"file,omitempty"`
	// Pod passes if a matching pod on the node is Ready.
	//
	// +optional
	Pod *PodProbe `json:"pod,omitempty"`
	// NodeCondition passes if the Node has the given condition with the given status.
	//
	// +optional
	NodeCondition *NodeConditionProbe `json:"nodeCondition,omitempty"`
	// CSIDriver passes if the node's CSINode lists the driver.
	//
	// +optional
	CSIDriver *CSIDriverProbe `json:"csiDriver,omitempty"`
	// Allocatable passes if the Node has at least the given allocatable amount of a resource.
	//
	// +optional
	Allocatable *AllocatableProbe `json:"allocatable,omitempty"`

	// TimeoutSeconds is the timeout of one attempt, in seconds. Defaults to 1.
	//
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=60
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
	// SuccessThreshold is the number of consecutive successes, periodSeconds apart, that are needed to open the gate.
	// Defaults to 1.
	//
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	SuccessThreshold int32 `json:"successThreshold,omitempty"`
	// FailureThreshold is the number of consecutive failures, periodSeconds apart, that shut a Continuous gate.
	// Defaults to 3.
	//
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	FailureThreshold int32 `json:"failureThreshold,omitempty"`
}

// PathProbe refers to a file or socket in the host's file system.
type PathProbe struct {
	// Path is the absolute path on the host. Its directory must be mounted into the agent's pod.
	//
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/') && !self.matches('/[.][.](/|$)')",message="must be an absolute path, without .."
	Path string `json:"path"`
}

// LocalPort is a port on the node itself. A probe cannot connect to any other host.
type LocalPort struct {
	// Host is the address to connect to: 127.0.0.1, ::1, or NodeIP for the Node's InternalIP. Defaults to 127.0.0.1.
	//
	// +optional
	// +kubebuilder:default="127.0.0.1"
	// +kubebuilder:validation:Enum="127.0.0.1";"::1";NodeIP
	Host string `json:"host,omitempty"`
	// Port is the port number to connect to.
	//
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// HTTPProbe sends a GET request to a port on the node. It does not follow redirects or use a proxy.
type HTTPProbe struct {
	LocalPort `json:",inline"`
	// Path is the URL path to request, and may include a query. Defaults to "/".
	//
	// +optional
	// +kubebuilder:default="/"
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^/([^%#\\\\s]|%[0-9a-fA-F]{2})*$')",message="must be the path of a URL, such as /healthz"
	Path string `json:"path,omitempty"`
	// Scheme is HTTP or HTTPS. With HTTPS, the certificate is not verified, as in the kubelet's probes. Defaults to
	// HTTP.
	//
	// +optional
	// +kubebuilder:default=HTTP
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	Scheme corev1.URIScheme `json:"scheme,omitempty"`
}

// GRPCProbe calls grpc.health.v1.Health/Check on a port on the node, without TLS.
type GRPCProbe struct {
	LocalPort `json:",inline"`
	// Service is the name of the service to check. Leave it empty to check the server as a whole.
	//
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Service string `json:"service,omitempty"`
}

// PodProbe selects pods on the node.
type PodProbe struct {
	// Namespace is the namespace of the pods. It is required, so that another tenant's pod cannot open the gate.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Selector selects the pods by label. It must not be empty.
	//
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="may not be empty"
	Selector Selector `json:"selector"`
}

// NodeConditionProbe describes a condition that the Node must have.
type NodeConditionProbe struct {
	// Type is the type of the Node condition.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Type string `json:"type"`
	// Status is the status that the condition must have: "True" or "False". Defaults to "True".
	//
	// +optional
	// +kubebuilder:default="True"
	// +kubebuilder:validation:Enum="True";"False"
	Status corev1.ConditionStatus `json:"status,omitempty"`
}

// CSIDriverProbe describes a CSI driver that must be registered on the node.
type CSIDriverProbe struct {
	// Name is the name of the CSI driver, as it appears in the CSINode.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// RequireCount also waits until the CSINode reports the driver's volume limit, which the scheduler needs. Set it
	// to false for a driver that has no limit. Defaults to true.
	//
	// +optional
	// +kubebuilder:default=true
	RequireCount *bool `json:"requireCount,omitempty"`
}

// AllocatableProbe describes a resource that must be allocatable on the Node.
type AllocatableProbe struct {
	// Resource is the name of the resource, such as nvidia.com/gpu.
	//
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be a resource's name, such as nvidia.com/gpu"
	Resource string `json:"resource"`
	// Minimum is the smallest allocatable amount that passes. Defaults to 1.
	//
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	Minimum int64 `json:"minimum,omitempty"`
}
