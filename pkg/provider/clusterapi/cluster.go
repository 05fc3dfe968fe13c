package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// This file decides whether a Machine that cannot be found is gone. "clusterctl move" pauses the Cluster, deletes its
// Machines while they keep running, and then deletes the Cluster.

const (
	clusterKind      = "Cluster"
	pausedAnnotation = "cluster.x-k8s.io/paused"
)

// cluster has those fields of a Cluster that the provider uses.
type cluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Paused bool `json:"paused"`
	} `json:"spec"`
	Status struct {
		FailureDomains []failureDomain `json:"failureDomains"`
	} `json:"status"`
}

type failureDomain struct {
	Name string `json:"name"`
}

func (c *cluster) isPaused() bool {
	return c.Spec.Paused || metav1.HasAnnotation(c.ObjectMeta, pausedAnnotation)
}

// identity is the value of the annotation by which a NodeClaim remembers the Cluster.
func (c *cluster) identity() string {
	return c.Name + "/" + string(c.UID)
}

func (m *management) cluster(ctx context.Context, name string) (*cluster, error) {
	object, err := m.get(ctx, coreKind(clusterKind), name)
	if err != nil {
		return nil, err
	}
	c := &cluster{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, c); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", m.title(clusterKind, name), err)
	}
	return c, nil
}

// rememberCluster records on a stored NodeClaim the Cluster in which its Machine has just been seen. A Cluster that has
// been moved has a new UID.
func (p *Provider) rememberCluster(ctx context.Context, claim *v1.NodeClaim, seenIn *cluster) error {
	if claim.ResourceVersion == "" || claim.Annotations[v1alpha1.ClusterAPIClusterAnnotation] == seenIn.identity() {
		return nil
	}
	edited := claim.DeepCopy()
	metav1.SetMetaDataAnnotation(&edited.ObjectMeta, v1alpha1.ClusterAPIClusterAnnotation, seenIn.identity())
	if err := p.kube.Patch(ctx, edited, client.MergeFrom(claim)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("recording the Cluster on nodeclaim %s: %w", claim.Name, err)
	}
	return nil
}

// machineNotFound returns the error for a NodeClaim whose Machine has just not been found. That is a NodeClaimNotFoundError
// only if the Cluster in which the Machine was last seen is still there, and is not paused.
func (p *Provider) machineNotFound(ctx context.Context, claim *v1.NodeClaim) error {
	absence := fmt.Sprintf("nodeclaim %s has no Machine in namespace %s", claim.Name, p.management.namespace)
	name, uid, _ := strings.Cut(claim.Annotations[v1alpha1.ClusterAPIClusterAnnotation], "/")
	if name == "" && claim.Spec.NodeClassRef != nil {
		class, err := p.nodeClass(ctx, claim.Spec.NodeClassRef.Name)
		switch {
		case err == nil:
			name = class.Spec.ClusterName
		case !apierrors.IsNotFound(err) || claim.Status.ProviderID != "":
			return fmt.Errorf("%s, and only its class can tell whether its Cluster has been moved: %s", absence, err.Error())
		}
	}
	if name == "" {
		return cloudprovider.NewNodeClaimNotFoundError(errors.New(absence))
	}

	doubt := func(cause string) error {
		return fmt.Errorf("%s, but %s %s, so the Machine may have been moved. Give Slipway the kubeconfig of the management cluster that has it",
			absence, p.management.title(clusterKind, name), cause)
	}
	switch current, err := p.management.cluster(ctx, name); {
	case apierrors.IsNotFound(err):
		return doubt("does not exist")
	case err != nil:
		return err
	case current.isPaused():
		return doubt("is paused")
	case uid != "" && string(current.UID) != uid:
		return fmt.Errorf("%w. If the Machine is gone, remove the nodeclaim's annotation %s",
			doubt("is not the one in which the Machine was last seen"), v1alpha1.ClusterAPIClusterAnnotation)
	}
	return cloudprovider.NewNodeClaimNotFoundError(errors.New(absence))
}
