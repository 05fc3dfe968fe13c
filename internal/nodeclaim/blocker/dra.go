package blocker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Drivers returns a blocker for each DRA driver that the scheduler counted on for the NodeClaim, and that has not yet
// published a complete pool of ResourceSlices for the Node.
func Drivers(node *corev1.Node, claim *v1.NodeClaim, all []resourcev1.ResourceSlice) (blockers []Blocker) {
	for _, driver := range RequestedDrivers(claim) {
		published := lo.Filter(all, func(s resourcev1.ResourceSlice, _ int) bool {
			return s.Spec.Driver == driver && localTo(&s, node.Name)
		})
		if !anyPoolComplete(published) {
			blockers = append(blockers, Blocker{Reason: DRANotPublished, Name: driver, Message: fmt.Sprintf("DRA driver %s has published no complete pool", driver)})
		}
	}
	return blockers
}

// RequestedDrivers returns the DRA drivers that the NodeClaim waits for, as listed in its annotation.
func RequestedDrivers(claim *v1.NodeClaim) []string {
	return lo.Uniq(strings.Fields(strings.ReplaceAll(claim.Annotations[v1.DRADriversAnnotationKey], ",", " ")))
}

// localTo reports whether the ResourceSlice belongs to the Node, by spec.nodeName or by an owner reference.
func localTo(slice *resourcev1.ResourceSlice, nodeName string) bool {
	return lo.FromPtr(slice.Spec.NodeName) == nodeName ||
		slices.ContainsFunc(slice.OwnerReferences, func(o metav1.OwnerReference) bool {
			return o.Kind == "Node" && o.Name == nodeName
		})
}

// anyPoolComplete reports whether, for at least one resource pool, all ResourceSlices of its newest
// generation have been published.
func anyPoolComplete(published []resourcev1.ResourceSlice) bool {
	pools := lo.Map(published, func(s resourcev1.ResourceSlice, _ int) resourcev1.ResourcePool { return s.Spec.Pool })
	for _, parts := range lo.GroupBy(pools, func(p resourcev1.ResourcePool) string { return p.Name }) {
		newest := lo.MaxBy(parts, func(a, b resourcev1.ResourcePool) bool { return a.Generation > b.Generation })
		present := lo.CountBy(parts, func(p resourcev1.ResourcePool) bool { return p.Generation == newest.Generation })
		if int64(present) == newest.ResourceSliceCount {
			return true
		}
	}
	return false
}
