package nodestate

import "k8s.io/apimachinery/pkg/util/intstr"

// Limit returns how many of total nodes a number or a percentage allows. A percentage is rounded down, but one above zero
// always allows one node.
func Limit(limit intstr.IntOrString, total int) (int, error) {
	allowed, err := intstr.GetScaledValueFromIntOrPercent(&limit, total, false)
	if percent, _ := intstr.GetScaledValueFromIntOrPercent(&limit, 100, false); percent > 0 {
		allowed = max(allowed, 1)
	}
	return allowed, err
}

// StormLimit returns the most nodes, out of total, that may be deleted for one kind of failure at the same time: 20%, but
// at least two. If more have that failure, the fault is more likely in whatever reports it, and none is deleted.
func StormLimit(total int) int {
	allowed, _ := Limit(intstr.FromString("20%"), total)
	return max(allowed, 2)
}
