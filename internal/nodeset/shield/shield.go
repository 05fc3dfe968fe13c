// Package shield reads what a NodeSet has put on its pods, for those who evict pods or explain them.
package shield

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// BudgetName is that of the disruption budget with which a set shields its pods.
func BudgetName(set string) string {
	return set + "-shield"
}

// Set returns the name of the set that shields the pod, if one does.
func Set(pod *corev1.Pod) string {
	return pod.Labels[v1alpha1.ShieldLabel]
}

// Drain returns the pod's, which is empty if it has none.
func Drain(pod *corev1.Pod) (drain v1alpha1.SlurmDrain) {
	if json.Unmarshal([]byte(pod.Annotations[v1alpha1.SlurmDrainAnnotation]), &drain) != nil {
		return v1alpha1.SlurmDrain{}
	}
	return drain
}

// Describe says what a drain waits for.
func Describe(drain v1alpha1.SlurmDrain) string {
	node := "Slurm node " + drain.SlurmNode
	switch {
	case drain.WaitsFor == "":
		return node + " is drained"
	case drain.WaitsFor == v1alpha1.WaitsForRegistration:
		return node + " is not listed, and may be about to register"
	case drain.WaitsFor != v1alpha1.WaitsForJobs:
		return "Slurm has not confirmed that its node " + drain.SlurmNode + " is drained"
	case len(drain.Jobs) == 0:
		return node + " is busy with jobs that Slurm does not list"
	}
	return node + " runs " + strings.Join(Jobs(drain, func(end time.Time) string { return end.UTC().Format(time.RFC3339) }), ", ")
}

// Jobs describes each that the drain names, and counts the rest.
func Jobs(drain v1alpha1.SlurmDrain, format func(time.Time) string) (jobs []string) {
	for _, job := range drain.Jobs {
		end := "no end time"
		if !job.EndTime.IsZero() {
			end = "until " + format(job.EndTime.Time)
		}
		jobs = append(jobs, fmt.Sprintf("job %d (%q of %s, %s)", job.ID, job.Name, job.User, end))
	}
	if more := int(drain.JobCount) - len(jobs); more > 0 {
		jobs = append(jobs, fmt.Sprint(more, " more"))
	}
	return jobs
}
