package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// recheck is the requeue delay for a class. It causes no request to the management cluster until the catalog's
	// entry has expired.
	recheck = 2 * time.Second
	// classWorkers keeps one class's slow templates from delaying the others.
	classWorkers    = 100
	maxMessageBytes = 4000

	driftReason cloudprovider.DriftReason = "NodeClassDrifted"
)

// readiness maintains the status of each ClusterAPINodeClass. It polls instead of watching, because the kinds of the
// templates are not known in advance.
type readiness struct{ *Provider }

func (r readiness) register(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("clusterapinodeclass.readiness").
		For(&v1alpha1.ClusterAPINodeClass{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: classWorkers}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), r))
}

// Reconcile updates the class's Ready condition and instance types. The status includes the template hashes, so that a
// change to a template makes Karpenter check for drift immediately.
func (r readiness) Reconcile(ctx context.Context, class *v1alpha1.ClusterAPINodeClass) (reconcile.Result, error) {
	edited := class.DeepCopy()
	if current, err := r.catalog.resolve(ctx, class); err != nil {
		reason := v1alpha1.ReasonManagementClusterUnavailable
		if incomplete, ok := errors.AsType[*incompleteError](err); ok {
			reason = incomplete.reason
		}
		edited.StatusConditions().SetFalse(status.ConditionReady, reason, text.Truncate(err.Error(), maxMessageBytes))
		edited.Status.InstanceTypes = nil
	} else {
		edited.StatusConditions().SetTrue(status.ConditionReady)
		edited.Status.InstanceTypes = lo.Map(current.types, func(t instanceType, _ int) v1alpha1.ClusterAPIInstanceTypeStatus {
			return v1alpha1.ClusterAPIInstanceTypeStatus{Name: t.Name, Allocatable: t.allocatable(), TemplateHash: t.hash}
		})
	}
	if !equality.Semantic.DeepEqual(class.Status, edited.Status) {
		if err := guarded.PatchStatus(ctx, r.kube, class, edited); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return reconcile.Result{}, fmt.Errorf("saving the status of clusterapinodeclass %s: %w", class.Name, err)
		}
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

// IsDrifted returns NodeClassDrifted if the class no longer has the NodeClaim's instance type, or if the class's
// Cluster, Kubernetes version or the content of either template has changed since the launch. It reports no drift if
// the NodeClaim has no template hash annotation, or if the class is missing or incomplete.
func (p *Provider) IsDrifted(ctx context.Context, claim *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	launchedWith, recorded := claim.Annotations[v1alpha1.TemplateHashAnnotation]
	if !recorded || claim.Spec.NodeClassRef == nil {
		return "", nil
	}
	class, err := p.resolve(ctx, claim.Spec.NodeClassRef.Name)
	if err != nil {
		return "", lo.Ternary(unusable(err), nil, err)
	}
	if t, _ := class.instanceType(claim.Labels[corev1.LabelInstanceTypeStable]); t.hash != launchedWith {
		return driftReason, nil
	}
	return "", nil
}

func (p *Provider) nodeClass(ctx context.Context, name string) (*v1alpha1.ClusterAPINodeClass, error) {
	class := &v1alpha1.ClusterAPINodeClass{}
	if err := p.kube.Get(ctx, client.ObjectKey{Name: name}, class); err != nil {
		return nil, fmt.Errorf("reading clusterapinodeclass %s: %w", name, err)
	}
	return class, nil
}

func (p *Provider) resolve(ctx context.Context, name string) (*resolved, error) {
	return p.resolveWith(ctx, name, p.catalog.resolve)
}

func (p *Provider) resolveWith(ctx context.Context, name string, resolve func(context.Context, *v1alpha1.ClusterAPINodeClass) (*resolved, error)) (*resolved, error) {
	class, err := p.nodeClass(ctx, name)
	if err != nil {
		return nil, err
	}
	current, err := resolve(ctx, class)
	if err != nil {
		return nil, fmt.Errorf("clusterapinodeclass %s is not ready: %w", name, err)
	}
	return current, nil
}

// unusable reports whether an error from resolve means that the class is missing or incomplete, as opposed to a failed
// read.
func unusable(err error) bool {
	return errors.As(err, new(*incompleteError)) || apierrors.IsNotFound(err)
}
