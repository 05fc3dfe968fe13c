package main

import (
	"sync/atomic"

	"github.com/samber/lo"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/test/bench/shape"
)

// floorWriters is how many writes the floor has in flight.
const floorWriters = 32

// floor makes the seven writes that show every stage, with no controller: it reads
// nothing, guards nothing, and is told at once when the kubelet or the daemon has acted.
type floor struct {
	*world
	writer client.Client
	slots  chan struct{}
	writes atomic.Int32
}

func newFloor(w *world, qps float64) (*floor, error) {
	limited := rest.CopyConfig(w.Config)
	limited.QPS, limited.Burst = float32(qps), int(1.5*qps)
	writer, err := client.New(limited, client.Options{})
	return &floor{world: w, writer: writer, slots: make(chan struct{}, floorWriters)}, err
}

func (f *floor) bringUp(m *machine) {
	claim, instance := shape.Claim(m.name, f.pool, nil), shape.Instance(m.name)
	f.write(claim, false, func() { claim.Finalizers = []string{v1.TerminationFinalizer} })
	f.pause(f.createTime)
	go f.boot(m.name)
	f.write(claim, false, func() { claim.Labels = lo.Assign(claim.Labels, instance.Labels) })
	f.write(claim, true, func() {
		claim.Status = instance.Status
		claim.StatusConditions().SetTrue(v1.ConditionTypeLaunched)
	})

	f.await(&m.booted)
	node := shape.Node(m.name, append(f.startupTaints(), v1.UnregisteredNoExecuteTaint)...)
	f.write(node, false, func() {
		node.Finalizers, node.Labels = claim.Finalizers, lo.Assign(node.Labels, claim.Labels, map[string]string{v1.NodeRegisteredLabelKey: "true"})
		nodeclaimutils.UpdateNodeOwnerReferences(claim, node)
		taint.Remove(node, taint.Like(v1.UnregisteredNoExecuteTaint))
	})
	f.write(claim, true, func() {
		claim.Status.NodeName = node.Name
		claim.StatusConditions().SetTrue(v1.ConditionTypeRegistered)
	})

	if !f.clear {
		f.await(&m.cleared)
	}
	f.write(node, false, func() { node.Labels[v1.NodeInitializedLabelKey] = "true" })
	f.write(claim, true, func() { claim.StatusConditions().SetTrue(v1.ConditionTypeInitialized) })
}

func (f *floor) write(object client.Object, status bool, edit func()) {
	before, _ := object.DeepCopyObject().(client.Object)
	edit()
	f.writes.Add(1)
	f.slots <- struct{}{}
	defer func() { <-f.slots }()
	if status {
		f.check(f.writer.Status().Patch(f.ctx, object, client.MergeFrom(before)))
	} else {
		f.check(f.writer.Patch(f.ctx, object, client.MergeFrom(before)))
	}
}
