package maintenance_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/faultinject"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var errDead = errors.New("the process has ended")

// A doomed rig's first process ends at one of its writes, and another takes over.
type doomed struct {
	*rig
	// left is the number of writes before the fatal one, which the server gets if lands is set.
	left        int
	lands, dead bool
	// meanwhile happens between the two processes.
	meanwhile func()
}

func (d *doomed) write(do func() error) error {
	if d.left--; d.left >= 0 {
		return do()
	}
	if !d.dead && d.lands {
		_ = do()
	}
	d.dead = true
	return errDead
}

func (d *doomed) settle(done func() bool) {
	for passes := 0; !done(); passes++ {
		if _, err := d.try(d.request); d.dead && d.meanwhile != nil {
			d.meanwhile()
			d.meanwhile = nil
			d.restart(cluster.Client)
		} else if err != nil || passes == 5 {
			d.Fatalf("pass %d has not settled it: %v", passes, err)
		}
		d.endPods()
	}
}

func (d *doomed) gone() bool {
	return cluster.Gone(d.T, d.request) == nil
}

func (d *doomed) delete() {
	expect.NoError(d.T, client.IgnoreNotFound(cluster.Client.Delete(d.Context(), d.request)))
}

// reaches also holds once the request has been deleted.
func (d *doomed) reaches(reason string) func() bool {
	return func() bool {
		if d.gone() {
			return true
		}
		now := testenv.Current(d.T, &cluster, d.request)
		return testenv.Drained(now).Reason == reason && (now.Status.Phase != failed || len(now.Finalizers) == 0)
	}
}

func (d *doomed) succeed() {
	d.pod()
	if d.settle(d.reaches(drained)); !d.gone() && testenv.Current(d.T, &cluster, d.request).DeletionTimestamp.IsZero() {
		status := testenv.Current(d.T, &cluster, d.request).Status
		expect.Equal(d.T, "pods to evict, and progress", []int{status.EvictionPods, status.DrainProgress}, []int{1, 100})
		expect.Equal(d.T, "taints", len(d.now().Spec.Taints), 3)
		expect.Equal(d.T, "cordoned", d.now().Spec.Unschedulable, true)
		testenv.Current(d.T, &cluster, d.lease())
	}
	d.delete()
	d.settle(d.gone)
}

func (d *doomed) missDeadline() {
	cluster.Protect(d.T, d.pod(), 0)
	d.settle(d.reaches(blocked))
	d.clock.Step(time.Hour)
	d.settle(d.reaches(v1alpha1.ReasonDeadlineExceeded))
}

func TestARestartAtEveryWriteLeavesTheNodeAsItShouldBe(t *testing.T) {
	for _, tc := range []struct {
		name               string
		story              func(*doomed)
		cordoned, withdraw bool
	}{
		{name: "a whole maintenance", story: (*doomed).succeed},
		{name: "of a cordoned node", story: (*doomed).succeed, cordoned: true},
		{name: "one that is deleted meanwhile", story: (*doomed).succeed, withdraw: true},
		{name: "one that misses its deadline", story: (*doomed).missDeadline},
	} {
		at := 0
		for crashed := true; crashed; at++ {
			t.Run(fmt.Sprintf("%s, at write %d, which lands: %t", tc.name, at/2, at%2 == 1), func(t *testing.T) {
				d := &doomed{left: at / 2, lands: at%2 == 1, meanwhile: func() {}}
				d.rig = newRig(t, deadline(v1alpha1.DeadlineFail), func(n *corev1.Node, _ *v1alpha1.NodeMaintenanceSpec) {
					n.Spec.Unschedulable, n.Spec.Taints, n.Annotations = tc.cordoned, []corev1.Taint{foreignTaint}, map[string]string{karpenterOptOut: "false"}
				})
				if crashed = false; tc.withdraw {
					d.meanwhile = d.delete
				}
				d.restart(beforeEviction(faultinject.Interceptor(func(c faultinject.Call) error { return d.write(c.Do) }).Client(cluster.Client), d.write))
				tc.story(d)
				d.expectAsItWas()
				expect.NoError(t, cluster.Gone(t, d.lease()))
				crashed = d.dead
			})
		}
		if at < 20 {
			t.Errorf("%s had only %d places to stop at", tc.name, at)
		}
	}
}
