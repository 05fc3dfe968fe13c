// Package lineup says which Nodes a NodeRollout has yet to take, in which order, and what each waits for. The controller and the
// plugin's dry run both go by it.
package lineup

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/maintenance/filereport"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/internal/nodestate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	// restAfterReboot keeps a file that comes back at each boot from rebooting a Node in a loop.
	restAfterReboot = time.Hour
	// maxNodeInName is how much of the Node's name goes into a request's.
	maxNodeInName = 100
)

// A Wait is why a Node cannot begin now. The zero Wait lets it begin.
type Wait struct {
	Reason, Message string
}

// An Entry is a Node that is due, or may be.
type Entry struct {
	Node *corev1.Node
	Wait
}

// A Lineup is a rollout, and what it needs to know of the cluster.
type Lineup struct {
	Rollout  *v1alpha1.NodeRollout
	Nodes    []*corev1.Node
	Policies []*policy.Policy
	// Busy maps a Node's name to a NodeMaintenance that keeps the rollout from taking it. See [Busy].
	Busy map[string]*v1alpha1.NodeMaintenance
	Now  time.Time
}

// Busy returns the requests that have a Node or wait for one, by that Node's name.
func Busy(requests []*v1alpha1.NodeMaintenance) map[string]*v1alpha1.NodeMaintenance {
	return lo.FilterSliceToMap(requests, func(r *v1alpha1.NodeMaintenance) (string, *v1alpha1.NodeMaintenance, bool) {
		return r.Spec.NodeName, r, progress.Holds(r) || !progress.IsOver(r) && !r.Spec.DryRun
	})
}

// Entries returns the oldest Nodes first. The control plane comes last, so that a bad update shows on a worker.
func (l Lineup) Entries() []Entry {
	entries := lo.FilterMap(l.Nodes, func(node *corev1.Node, _ int) (Entry, bool) { return l.Entry(node) })
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.Node.CreationTimestamp.Compare(b.Node.CreationTimestamp.Time), cmp.Compare(a.Node.Name, b.Node.Name))
	})
	controlPlane, workers := lo.FilterReject(entries, func(e Entry, _ int) bool { return nodestate.ControlPlane(e.Node) })
	return append(workers, controlPlane...)
}

// Entry returns false if the rollout has nothing to do on the Node.
func (l Lineup) Entry(node *corev1.Node) (_ Entry, due bool) {
	if !node.DeletionTimestamp.IsZero() || !kube.SelectorMatches(l.Rollout.Spec.NodeSelector, node.Labels) {
		return Entry{}, false
	}
	wait, due := l.trigger(node)
	if !due {
		return Entry{}, false
	}
	hold := policy.HoldOn(&v1alpha1.NodeMaintenance{ObjectMeta: metav1.ObjectMeta{UID: "new"}}, policy.On(node, l.Policies), l.Now)
	return Entry{node, cmp.Or(wait, l.busy(node), Wait{hold.Reason, hold.Message})}, true
}

// trigger applies spec.when. A rollout that has not been created yet takes every Node.
func (l Lineup) trigger(node *corev1.Node) (_ Wait, due bool) {
	when, created, done := l.Rollout.Spec.When, l.Rollout.CreationTimestamp, progress.LastDone(node, string(l.Rollout.UID))
	switch {
	case when == nil:
		return Wait{}, done.IsZero() && (created.IsZero() || !created.Before(&node.CreationTimestamp))
	case when.FileExists == "":
		return Wait{}, l.Now.Sub(lo.Latest(done, node.CreationTimestamp.Time)) >= when.OlderThan.Duration
	}
	switch report := filereport.Read(node, l.Rollout); {
	case report.Status == corev1.ConditionFalse:
		return Wait{}, false
	case report.Status != corev1.ConditionTrue:
		return Wait{v1alpha1.ReasonFileUnknown, cmp.Or(report.Message,
			"no agent has reported on "+when.FileExists+" in this boot; see that the node's agent runs, and the chart's reboot.fileDirectories")}, true
	case l.Now.Sub(done) < restAfterReboot:
		return Wait{v1alpha1.ReasonRecentlyDone, "the node has the file again so soon, and rests until " + done.Add(restAfterReboot).UTC().Format(time.RFC3339)}, true
	}
	return Wait{}, true
}

func (l Lineup) busy(node *corev1.Node) Wait {
	switch request := l.Busy[node.Name]; {
	case request != nil:
		return Wait{v1alpha1.ReasonNodeBusy, "the node has nodemaintenance " + request.Name}
	case nodestate.Leaving(node) || nodestate.Rebooting(node):
		return Wait{v1alpha1.ReasonNodeBusy, "an autoscaler is removing or rebooting the node"}
	case nodestate.Withdrawn(node):
		return Wait{v1alpha1.ReasonNodeBusy, "someone has cordoned the node, and may be working on it"}
	case nodestate.Unavailable(node):
		return Wait{v1alpha1.ReasonNodeBusy, "the node is not Ready, or one of its gates is shut"}
	}
	return Wait{}
}

// NewRequest returns the NodeMaintenance for a Node. Its name is the same each time, so that a Node cannot get two.
//
// It has no owner reference, because the garbage collector would end it in the middle of a reboot.
func NewRequest(rollout *v1alpha1.NodeRollout, node string) *v1alpha1.NodeMaintenance {
	spec, sum := rollout.Spec.DeepCopy(), sha256.Sum256([]byte(string(rollout.UID)+node))
	return &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprintf("%s-%s-%x", rollout.Name, strings.TrimRight(lo.Substring(node, 0, maxNodeInName), ".-"), sum[:3]),
			Labels: map[string]string{v1alpha1.RolloutLabel: rollout.Name, v1alpha1.RolloutUIDLabel: string(rollout.UID)},
		},
		Spec: v1alpha1.NodeMaintenanceSpec{
			NodeName: node, Reason: "noderollout " + rollout.Name, Action: spec.Action,
			Drain: spec.Drain, Reboot: spec.Reboot, Tasks: spec.Tasks, Deadline: spec.Deadline, UpdatesFiles: spec.UpdatesFiles,
		},
	}
}
