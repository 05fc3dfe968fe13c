package placeholder

import (
	"maps"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// taintKey is the key of a placeholder's taint, whose value is the NodePool's name. No stored object has it.
const taintKey = v1alpha1.Group + "/placeholder"

// A Reservation says which NodePool a tainted placeholder is of, and when its NodeClaim was created.
type Reservation struct {
	pool    string
	created time.Time
}

// Reserve taints a placeholder, so that only the pods that an [Admission] lets in can count on it.
func Reserve(claim *v1.NodeClaim) Reservation {
	pool := claim.Labels[v1.NodePoolLabelKey]
	claim.Spec.Taints = append(claim.Spec.Taints, corev1.Taint{Key: taintKey, Value: pool, Effect: corev1.TaintEffectNoSchedule})
	return Reservation{pool, claim.CreationTimestamp.Time}
}

// Admission decides which pods may count on the placeholders of which NodePools.
type Admission struct {
	byClaim map[string]Reservation
	// newest has the creation time of each NodePool's newest placeholder.
	newest map[string]time.Time
	// pools are those that the scheduler uses, in the order in which it tries them.
	pools []poolTemplate
}

type poolTemplate struct {
	name         string
	taints       scheduling.Taints
	requirements scheduling.Requirements
}

// NewAdmission takes the reservations by the name of their NodeClaim, and all NodePools.
func NewAdmission(byClaim map[string]Reservation, pools []*v1.NodePool) Admission {
	a := Admission{byClaim: byClaim, newest: map[string]time.Time{}}
	for _, r := range byClaim {
		a.newest[r.pool] = lo.Latest(a.newest[r.pool], r.created)
	}
	pools = lo.Filter(pools, func(p *v1.NodePool, _ int) bool {
		return !nodepoolutils.IsStatic(p) && p.DeletionTimestamp.IsZero() && p.StatusConditions().IsTrue(status.ConditionReady)
	})
	nodepoolutils.OrderByWeight(pools)
	for _, pool := range pools {
		template := pool.Spec.Template
		requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(template.Spec.Requirements...)
		requirements.Add(scheduling.NewLabelRequirements(lo.Assign(template.Labels, map[string]string{v1.NodePoolLabelKey: pool.Name})).Values()...)
		a.pools = append(a.pools, poolTemplate{pool.Name, template.Spec.Taints, requirements})
	}
	return a
}

// Tolerate lets the pod, in memory, count on the placeholders of a NodePool if one of them may have been made for the pod,
// or if a new NodeClaim for the pod would be in that NodePool anyway. plannedFor is the NodeClaim on which the scheduler
// last put the pod, if that is known.
//
// Only the first condition must never be wrongly false, because the pod would get one NodeClaim after another.
func (a Admission) Tolerate(pod *corev1.Pod, plannedFor string) {
	needs := scheduling.NewStrictPodRequirements(pod)
	firstChoice, _ := lo.Find(a.pools, func(p poolTemplate) bool {
		return p.taints.ToleratesPod(pod) == nil && p.requirements.IsCompatible(needs, scheduling.AllowUndefinedWellKnownLabels)
	})
	// The slice may be shared with a cache.
	pod.Spec.Tolerations = slices.Clip(pod.Spec.Tolerations)
	for _, pool := range slices.Sorted(maps.Keys(a.newest)) {
		if pod.CreationTimestamp.Time.Before(a.newest[pool]) || a.byClaim[plannedFor].pool == pool || firstChoice.name == pool {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: taintKey, Operator: corev1.TolerationOpEqual, Value: pool})
		}
	}
}
