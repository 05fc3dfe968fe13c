package remote

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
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
	nodeClassKind = "RemoteNodeClass"

	// notReadyRecheck is how soon a class that is not Ready is tried again.
	notReadyRecheck = 5 * time.Second
	// classWorkers keeps one class's slow answer from delaying the others.
	classWorkers      = 100
	maxConditionBytes = 1000

	driftReason cloudprovider.DriftReason = "NodeClassDrifted"
)

// Register adds to the manager a controller that maintains the Ready condition of each RemoteNodeClass. Karpenter's
// scheduler ignores a NodePool whose class is not Ready.
func (p *Provider) Register(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("remotenodeclass.readiness").
		For(&v1alpha1.RemoteNodeClass{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: classWorkers}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), readiness{p}))
}

type readiness struct{ *Provider }

func (r readiness) Reconcile(ctx context.Context, class *v1alpha1.RemoteNodeClass) (reconcile.Result, error) {
	edited := class.DeepCopy()
	conditions := edited.StatusConditions()
	next := reconcile.Result{RequeueAfter: notReadyRecheck}
	switch listed, err := r.catalog.current(ctx, class.Name); {
	case err != nil:
		conditions.SetFalse(status.ConditionReady, v1alpha1.ReasonServiceUnavailable, text.Truncate(err.Error(), maxConditionBytes))
	case listed.empty:
		conditions.SetFalse(status.ConditionReady, v1alpha1.ReasonNoInstanceTypes, "the service lists no instance types for nodeClass="+class.Name)
	default:
		conditions.SetTrue(status.ConditionReady)
		next.RequeueAfter = catalogTTL
	}
	if equality.Semantic.DeepEqual(class.Status, edited.Status) {
		return next, nil
	}
	switch err := guarded.PatchStatus(ctx, r.kube, class, edited); {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case client.IgnoreNotFound(err) != nil:
		return reconcile.Result{}, fmt.Errorf("saving the status of remotenodeclass %s: %w", class.Name, err)
	}
	return next, nil
}

// IsDrifted returns NodeClassDrifted if the parameters of the NodeClaim's RemoteNodeClass have changed since the
// launch. It reports no drift if the NodeClaim has no parameters hash annotation, or if the class does not exist.
func (p *Provider) IsDrifted(ctx context.Context, claim *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	launchedWith, recorded := claim.Annotations[v1alpha1.ParametersHashAnnotation]
	if !recorded {
		return "", nil
	}
	class, err := p.nodeClass(ctx, claim)
	if err != nil || parametersHash(class) == launchedWith {
		return "", client.IgnoreNotFound(err)
	}
	return driftReason, nil
}

func (p *Provider) nodeClass(ctx context.Context, claim *v1.NodeClaim) (*v1alpha1.RemoteNodeClass, error) {
	class := &v1alpha1.RemoteNodeClass{}
	if err := p.kube.Get(ctx, client.ObjectKey{Name: claim.Spec.NodeClassRef.Name}, class); err != nil {
		return nil, fmt.Errorf("reading the remotenodeclass of nodeclaim %s: %w", claim.Name, err)
	}
	return class, nil
}

// parametersHash returns the hash that is stored on NodeClaims to detect drift. Its result for given parameters must
// never change, or an upgrade would replace every node.
func parametersHash(class *v1alpha1.RemoteNodeClass) string {
	var encoded []byte
	for _, key := range slices.Sorted(maps.Keys(class.Spec.Parameters)) {
		value := class.Spec.Parameters[key]
		encoded = fmt.Appendf(encoded, "%d:%s%d:%s", len(key), key, len(value), value)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
