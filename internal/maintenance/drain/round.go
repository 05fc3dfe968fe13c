package drain

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// inFlight bounds a round's evictions at a time.
const inFlight = 8

// A Round asks each pod to leave, once.
type Round struct {
	Client client.Client
	// Reader supplies disruption budgets.
	Reader client.Reader
	Now    time.Time
	// DryRun has the server judge each eviction, and carry out none.
	DryRun bool
	// Force deletes a pod whose eviction is refused. It still gets its grace period.
	Force bool
}

// Outcome is what a round did, in the order of its pods.
type Outcome struct {
	Evicted, Forced []*corev1.Pod
	Blockers        []v1alpha1.BlockingPod
}

type fate struct {
	evicted, forced bool
	blocker         *v1alpha1.BlockingPod
}

// Run lets no pod's failure keep another from leaving.
func (r Round) Run(ctx context.Context, pods []*corev1.Pod) (out Outcome) {
	var running errgroup.Group
	running.SetLimit(inFlight)
	fates, budgetsOf := make([]fate, len(pods)), map[string]func() (budgets, error){}
	for i, pod := range pods {
		if !pod.DeletionTimestamp.IsZero() {
			fates[i].blocker = stuck(pod, r.Now)
			continue
		}
		if budgetsOf[pod.Namespace] == nil {
			budgetsOf[pod.Namespace] = sync.OnceValues(func() (budgets, error) {
				var list policyv1.PodDisruptionBudgetList
				err := r.Reader.List(ctx, &list, client.InNamespace(pod.Namespace))
				return list.Items, err
			})
		}
		read := budgetsOf[pod.Namespace]
		running.Go(func() error {
			// Budgets only name the cause. The server enforces them whether or not they can be read.
			all, _ := read()
			fates[i] = r.remove(ctx, pod, all.covering(pod))
			return nil
		})
	}
	_ = running.Wait()
	out.Evicted = lo.Filter(pods, func(_ *corev1.Pod, i int) bool { return fates[i].evicted })
	out.Forced = lo.Filter(pods, func(_ *corev1.Pod, i int) bool { return fates[i].forced })
	out.Blockers = lo.FilterMap(fates, func(f fate, _ int) (v1alpha1.BlockingPod, bool) { return lo.FromPtr(f.blocker), f.blocker != nil })
	return out
}

func (r Round) remove(ctx context.Context, pod *corev1.Pod, covering budgets) fate {
	// With the UID, a pod that has taken its name on another node is safe.
	only := metav1.NewUIDPreconditions(string(pod.UID))
	refusal := covering.foresee(pod)
	if refusal == nil {
		eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: only}}
		if r.DryRun {
			eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
		}
		err := r.Client.SubResource("eviction").Create(ctx, pod.DeepCopy(), eviction, &client.SubResourceCreateOptions{
			CreateOptions: client.CreateOptions{DryRun: eviction.DeleteOptions.DryRun},
		})
		if err == nil || moot(err) {
			return fate{evicted: err == nil && !r.DryRun}
		}
		refusal = covering.explain(pod, err)
	}
	if !r.Force || r.DryRun {
		return fate{blocker: refusal}
	}
	err := r.Client.Delete(ctx, pod.DeepCopy(), client.Preconditions(*only))
	if err == nil || moot(err) {
		return fate{forced: err == nil}
	}
	return fate{blocker: covering.explain(pod, fmt.Errorf("it cannot be deleted either: %w", err))}
}

// moot holds when the pod is gone or has changed, which the next round will see.
func moot(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err)
}
