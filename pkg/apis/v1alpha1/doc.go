// Package v1alpha1 defines the kinds of the slipway.sh API group, and the name of every label, annotation, taint and
// condition reason that Slipway writes. It does not import Karpenter.
//
// +kubebuilder:object:generate=true
// +groupName=slipway.sh
package v1alpha1
