package main

import (
	"errors"
	"sync/atomic"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/test/bench/shape"
)

// faults are what a subject must never cause.
type faults struct {
	putBack, reverted, duplicates atomic.Int32
}

// observe follows every version of every claim and Node.
func (w *world) observe() error {
	watches, err := cache.New(w.Config, cache.Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(onUpdate(w, watches, &v1.NodeClaim{}, w.seeClaim), onUpdate(w, watches, &corev1.Node{}, w.seeNode)); err != nil {
		return err
	}
	go func() { w.check(watches.Start(w.ctx)) }()
	watches.WaitForCacheSync(w.ctx)
	return w.ctx.Err()
}

// onUpdate takes a new object for an update of the empty one.
func onUpdate[T client.Object](w *world, watches cache.Cache, empty T, see func(was, now T)) error {
	informer, err := watches.GetInformer(w.ctx, empty)
	if err != nil {
		return err
	}
	update := func(was, now any) {
		before, _ := was.(T)
		after, _ := now.(T)
		see(before, after)
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(now any) { update(empty, now) }, UpdateFunc: update})
	return err
}

func (w *world) seeClaim(was, now *v1.NodeClaim) {
	m := w.machine(now.Name)
	for stage, reached := range map[string]*moment{
		v1.ConditionTypeLaunched: &m.launched, v1.ConditionTypeRegistered: &m.registered, v1.ConditionTypeInitialized: &m.initialized,
	} {
		if now.StatusConditions(status.WithObservedOnly()).IsTrue(stage) {
			reached.mark()
		} else if was.StatusConditions(status.WithObservedOnly()).IsTrue(stage) {
			w.faults.reverted.Add(1)
		}
	}
}

func (w *world) seeNode(was, now *corev1.Node) {
	startup := taint.Like(shape.StartupTaint())
	if !taint.Has(now, startup) {
		return
	}
	if was.Name != "" && !taint.Has(was, startup) {
		w.faults.putBack.Add(1)
	}
	if now.Labels[v1.NodeRegisteredLabelKey] == "true" {
		go w.runDaemon(w.machine(now.Name), now)
	}
}
