package v1alpha1

// Labels and annotations that the Cluster API provider writes.
const (
	// ClusterAPINodeClassLabel is the label that holds the name of the ClusterAPINodeClass, on a Machine, a NodeClaim
	// and a Node.
	ClusterAPINodeClassLabel = Group + "/clusterapinodeclass"
	// LaunchAnnotation is the annotation on a Machine that records the NodeClaim and the instance type that the
	// Machine was created for.
	LaunchAnnotation = Group + "/launch"
	// TemplateHashAnnotation is the annotation on a NodeClaim that holds a hash of the Cluster name, Kubernetes
	// version and templates that its Machine was created from. It is used to detect drift.
	TemplateHashAnnotation = Group + "/template-hash"
	// ClusterAPIClusterAnnotation is the annotation on a NodeClaim that names the Cluster in which its Machine was last seen,
	// as NAME/UID. A Machine that cannot be found counts as gone only while that Cluster is there.
	ClusterAPIClusterAnnotation = Group + "/clusterapi-cluster"
)

// Reasons of a ClusterAPINodeClass's Ready condition when it is False.
const (
	// ReasonManagementClusterUnavailable means that the Cluster or a template could not be read from the management
	// cluster.
	ReasonManagementClusterUnavailable = "ManagementClusterUnavailable"
	// ReasonClusterNotFound means that the Cluster does not exist.
	ReasonClusterNotFound = "ClusterNotFound"
	// ReasonClusterInactive means that the Cluster is paused or being deleted.
	ReasonClusterInactive = "ClusterInactive"
	// ReasonTemplateNotFound means that a template, or its kind, does not exist.
	ReasonTemplateNotFound = "TemplateNotFound"
	// ReasonInvalidInstanceType means that an instance type lacks capacity, or has an invalid zone or label.
	ReasonInvalidInstanceType = "InvalidInstanceType"
	// ReasonVersionSkew means that Kubernetes does not support kubelets of the class's version with this control plane.
	ReasonVersionSkew = "VersionSkew"
)
