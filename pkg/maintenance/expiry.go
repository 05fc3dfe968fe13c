package maintenance

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// warnOfExpiry says on the request when Karpenter will delete the Node for its age. No annotation prevents that. A NodeClaim
// that cannot be read does not hold up the maintenance.
func (p *pass) warnOfExpiry(ctx context.Context) {
	owner, owned := nodestate.OwningClaim(p.node)
	status := p.request.Status
	if !owned || p.ExpiryWaits || !status.DrainStartTime.IsZero() || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionNodeExpires) != nil {
		return
	}
	claim := &unstructured.Unstructured{}
	claim.SetAPIVersion(owner.APIVersion)
	claim.SetKind(owner.Kind)
	if err := p.live().Get(ctx, client.ObjectKey{Name: owner.Name}, claim); err != nil {
		log.FromContext(ctx).Info("cannot tell when the node expires", "err", err.Error())
		return
	}
	expireAfter, _, _ := unstructured.NestedString(claim.Object, "spec", "expireAfter")
	// The value "Never" does not parse.
	if lifetime, err := time.ParseDuration(expireAfter); err == nil {
		message := fmt.Sprintf("nodeclaim %s expires at %s. Karpenter then terminates the machine, even during maintenance",
			owner.Name, claim.GetCreationTimestamp().Add(lifetime).UTC().Format(time.RFC3339))
		p.set(v1alpha1.ConditionNodeExpires, v1alpha1.ConditionNodeExpires, message)
		p.announce(corev1.EventTypeWarning, v1alpha1.ConditionNodeExpires, message)
	}
}
