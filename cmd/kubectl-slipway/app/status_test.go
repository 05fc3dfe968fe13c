package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/app"
	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestStatus(t *testing.T) {
	first := newScene(t)
	first.created()
	for i := range 10 {
		s := newScene(t)
		s.claim = testenv.InPool(testenv.Claim(noSchedule(cilium)), first.pool)
		s.node = testenv.Node(fmt.Sprint("cloud://", i))
		if s.node.Name = fmt.Sprint("gpu-", i); i < 7 {
			s.node.Spec.Taints = s.claim.Spec.StartupTaints
		}
		s.node.Spec.Unschedulable = i == 9
		cluster.Create(t, s.claim, s.node)
		s.start = s.claim.CreationTimestamp.Time
		testenv.EditStatus(t, &cluster, s.claim, func(c *v1.NodeClaim) { c.Status.ProviderID = s.node.Spec.ProviderID })
		s.reach(v1.ConditionTypeLaunched, s.at(i+1))
		s.reach(v1.ConditionTypeRegistered, s.at(i+41))
		if i >= 7 {
			s.reach(v1.ConditionTypeInitialized, s.at(i+41+10*i))
		}
	}
	golden(t, first.viewer().transcript("status", "status --stuck-after=1h"))
}

func TestStatusWatchShowsEachChange(t *testing.T) {
	node := testenv.Node("", noSchedule(cilium))
	cluster.Create(t, node)
	ctx, interrupt := context.WithTimeout(t.Context(), testenv.Patience)
	defer interrupt()
	shown, out := io.Pipe()
	code, cache := make(chan int, 1), t.TempDir()
	go func() {
		defer out.Close()
		app := &app.App{Out: out, Err: out, Clock: clock.RealClock{}}
		code <- app.Run(ctx, []string{"status", "-w", "-o", "json", "--kubeconfig=" + cluster.Kubeconfig, "--cache-dir=" + cache})
	}()
	states := json.NewDecoder(shown)
	next := func() []explain.StageCount {
		var fleet explain.Fleet
		expect.NoError(t, states.Decode(&fleet))
		return fleet.Stages
	}
	expect.Equal(t, "at first", next(), []explain.StageCount{{Stage: explain.Unavailable, Nodes: 1}})
	testenv.Edit(t, &cluster, node, func(n *corev1.Node) { n.Spec.Taints = nil })
	expect.Equal(t, "then", next(), []explain.StageCount{{Stage: explain.Ready, Nodes: 1}})
	interrupt()
	expect.Equal(t, "exit code", <-code, 130)
}
