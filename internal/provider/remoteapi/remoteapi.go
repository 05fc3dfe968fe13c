// Package remoteapi holds the messages of the remote provider's protocol.
// pkg/provider/remote/openapi.yaml is the contract, and explains each field.
package remoteapi

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The client's limits on one request, unless the user sets others.
const (
	DefaultTimeout       = 30 * time.Second
	DefaultMaxReplyBytes = 8 << 20
)

// Paths, query parameters and headers.
const (
	PathInstanceTypes = "/v1/instance-types"
	PathInstances     = "/v1/instances"
	PathInstance      = "/v1/instance"

	ParamNodeClass  = "nodeClass"
	ParamPageToken  = "pageToken"
	ParamProviderID = "providerID"
	ParamClaimUID   = "claimUID"

	HeaderIdempotencyKey = "Idempotency-Key"
)

// Item is what a list can hold.
type Item interface{ InstanceType | Instance }

// Page is part of a list.
type Page[T Item] struct {
	Items         []T    `json:"items"`
	NextPageToken string `json:"nextPageToken,omitempty"`
}

// InstanceType is a shape of machine.
type InstanceType struct {
	Name         string              `json:"name"`
	Architecture string              `json:"architecture,omitempty"`
	OS           string              `json:"os,omitempty"`
	Labels       map[string]string   `json:"labels,omitempty"`
	Capacity     corev1.ResourceList `json:"capacity"`
	Overhead     corev1.ResourceList `json:"overhead,omitempty"`
	Offerings    []Offering          `json:"offerings"`
}

// Offering is one way to get an instance type.
type Offering struct {
	Zone         string   `json:"zone"`
	CapacityType string   `json:"capacityType"`
	Price        *float64 `json:"price"`
	Unavailable  bool     `json:"unavailable,omitempty"`
}

// Placement names one offering of one instance type.
type Placement struct {
	InstanceType string `json:"instanceType"`
	Zone         string `json:"zone"`
	CapacityType string `json:"capacityType"`
}

// CreateRequest asks for one machine.
type CreateRequest struct {
	ClaimUID       types.UID         `json:"claimUID"`
	ClaimName      string            `json:"claimName"`
	NodeClass      string            `json:"nodeClass"`
	Parameters     map[string]string `json:"parameters,omitempty"`
	ParametersHash string            `json:"parametersHash"`
	Candidates     []Placement       `json:"candidates"`
	Labels         map[string]string `json:"labels,omitempty"`
	Taints         []corev1.Taint    `json:"taints"`
}

// State is where an instance is in its life.
type State string

// The states of an instance. One that is gone has none: it is not found.
const (
	StatePending     State = "pending"
	StateRunning     State = "running"
	StateTerminating State = "terminating"
)

// Instance is a machine, or an accepted request for one.
type Instance struct {
	ClaimUID       types.UID `json:"claimUID"`
	ClaimName      string    `json:"claimName"`
	ParametersHash string    `json:"parametersHash,omitempty"`
	State          State     `json:"state"`
	ProviderID     string    `json:"providerID,omitempty"`
	ImageID        string    `json:"imageID,omitempty"`
	Placement      Placement `json:"placement,omitzero"`
}

// Code is the machine-readable part of a Problem.
type Code string

// The codes that have a meaning. Any other is an error to retry.
const (
	CodeNoCapacity Code = "NoCapacity"
	CodeNotFound   Code = "NotFound"
	CodePending    Code = "Pending"
)

// Problem is the body of a reply that carries no result.
type Problem struct {
	Code    Code   `json:"code"`
	Message string `json:"message,omitempty"`
}
