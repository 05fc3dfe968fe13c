package nodeset

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	"github.com/samber/lo/parallel"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// claimPoll is the requeue delay while an ordinal waits for its old PersistentVolumeClaim to be deleted.
const claimPoll = 2 * time.Second

// create creates the missing pods in batches that double in size. It stops after a batch in which every creation
// fails, so a template or quota that rejects all pods costs only one request. A failure on one Node or ordinal does
// not block the others.
func (p *pass) create(ctx context.Context) error {
	vacant, made := p.plan.vacant, 0
	for size := 1; len(vacant) > 0 && made < burst; size *= 2 {
		batch := lo.Slice(vacant, 0, min(size, burst-made))
		vacant = vacant[len(batch):]
		refused := 0
		for _, outcome := range parallel.Map(batch, func(at place, _ int) creation { return p.fill(ctx, at) }) {
			p.recordErr(outcome.err)
			switch {
			case outcome.pod != nil:
				made++
				p.members = append(p.members, &member{pod: outcome.pod})
			case outcome.doomedClaim != "":
				p.plan.doomedClaim = outcome.doomedClaim
				p.after(claimPoll)
			case !outcome.nameTaken:
				refused++
			}
		}
		if refused == len(batch) {
			return nil
		}
	}
	if len(vacant) > 0 {
		p.after(retrySoon)
	}
	return nil
}

type creation struct {
	pod         *corev1.Pod
	doomedClaim string
	nameTaken   bool
	err         error
}

func (p *pass) fill(ctx context.Context, at place) creation {
	if doomed, err := p.provideClaims(ctx, at); doomed != "" || err != nil {
		return creation{doomedClaim: doomed, err: err}
	}
	pod := newPod(p.set, p.revision, at)
	err := p.Create(ctx, pod)
	if apierrors.IsAlreadyExists(err) {
		// The existing pod may be from an earlier Create whose response was lost.
		key := client.ObjectKeyFromObject(pod)
		pod = &corev1.Pod{}
		if err = notFoundAsConflict(p.live().Get(ctx, key, pod)); err == nil && !metav1.IsControlledBy(pod, p.set) {
			return creation{nameTaken: true, err: fmt.Errorf("pod %s exists and is not this set's; delete it, or give it the set's labels", pod.Name)}
		}
	}
	if err != nil {
		return creation{err: fmt.Errorf("creating pod %s: %w", podName(p.set, at), err)}
	}
	p.expected.expect(keyOf(p.set).NamespacedName, pod, false)
	return creation{pod: pod}
}
