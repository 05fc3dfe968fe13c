package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-sh/slipway/internal/kube"
	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/internal/readiness/probe"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// rewordInterval rate-limits writes that change only the message of a gate's condition.
const rewordInterval = 30 * time.Second

// keeper is the running state of a Gatekeeper. Its reconciles run one at a time, and never probe. Runners probe in the
// background, and trigger a reconcile when their result changes.
type keeper struct {
	Gatekeeper
	client client.Client
	live   client.Reader
	ledger guarded.Ledger
	view   *view
	// podHolds is nil without a PodHold.
	podHolds *podHoldState

	// lifetime is the controller's context, and wake enqueues a reconcile. Both are passed to the runners.
	lifetime context.Context
	wake     func()
	runners  map[types.UID]*runner
}

func (k *keeper) reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	node, err := k.view.Node()
	if apierrors.IsNotFound(err) {
		k.syncRunners(nil, nil)
		return reconcile.Result{}, nil
	}
	// No requeue is needed for a stale cache: the watch triggers a reconcile when it catches up.
	if err != nil || !k.view.gates.HasSynced() || k.ledger.Stale(node) {
		return reconcile.Result{}, err
	}
	gates := gate.On(node, k.view.Gates())
	k.syncRunners(node, gates)

	node, again, err := k.publish(ctx, node, gates)
	if err == nil {
		err = k.lift(ctx, node)
	}
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	case err != nil:
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if k.podHolds != nil {
		again = min(cmp.Or(again, podHoldInterval), podHoldInterval)
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// syncRunners starts and stops runners, so that each gate that needs probing has one. A new boot ID gets a new runner, so
// that probe results from before a reboot do not count after it.
func (k *keeper) syncRunners(node *corev1.Node, gates []*v1alpha1.ReadinessGate) {
	wanted := map[types.UID]*runner{}
	for _, g := range gates {
		was, boot := gate.Read(node, g), node.Status.NodeInfo.BootID
		if settled(g, was) {
			continue
		}
		if r := k.runners[g.UID]; r != nil && r.generation == g.Generation && r.boot == boot {
			wanted[g.UID] = r
			continue
		}
		target := &probe.Target{Objects: k.view, Root: probe.HostRoot(k.HostRoot)}
		if was.Rebooted() {
			target.Rebooted = probe.BootTime(time.Now())
		}
		wanted[g.UID] = startRunner(k.lifetime, target, g, boot, was.Open(), k.wake)
	}
	for uid, r := range k.runners {
		if wanted[uid] != r {
			r.stop()
		}
	}
	k.runners = wanted
}

func (k *keeper) verdict(g *v1alpha1.ReadinessGate) *probe.Verdict {
	if r := k.runners[g.UID]; r != nil {
		return r.verdict.Load()
	}
	return nil
}

// publish writes the conditions of all gates in one patch. It returns the updated Node, and the delay after which to
// requeue, or zero.
func (k *keeper) publish(ctx context.Context, node *corev1.Node, gates []*v1alpha1.ReadinessGate) (_ *corev1.Node, again time.Duration, err error) {
	edited := node.DeepCopy()
	gate.Prune(edited, gates)
	k.syncPodHolds(edited, gates)
	for _, g := range gates {
		was := gate.Read(node, g)
		next, known := nextReport(g, was, k.verdict(g))
		if hold := gate.ReadPodHold(edited, g); hold.ReleasedEarly() {
			next.Message += "; " + hold.Message
		}
		reworded := was.ThisBoot && next.Status == corev1.ConditionFalse && next.Reason == was.Reason && next.Message != was.Message
		switch {
		case !known:
		case was.Expired() && !k.podReady():
			again = pollInterval
		case reworded && !k.runners[g.UID].rewording.Allow():
			again = cmp.Or(again, rewordInterval)
		default:
			gate.Write(edited, g, next, time.Now())
		}
	}
	if equality.Semantic.DeepEqual(node.Status.Conditions, edited.Status.Conditions) {
		return node, again, nil
	}
	if err := guarded.PatchStatus(ctx, k.client, node, edited); err != nil {
		return nil, 0, fmt.Errorf("reporting the gates of node %s: %w", node.Name, err)
	}
	k.ledger.Wrote(edited)
	for _, g := range gates {
		if was, now := gate.Read(node, g), gate.Read(edited, g); was != now {
			k.Log.InfoContext(ctx, "reported a gate", "gate", g.Name, "open", now.Open(), "reason", now.Reason, "detail", now.Message)
		}
	}
	return edited, again, nil
}

// podReady reports whether the agent's own pod is Ready, which is what the readiness guard checks. If the agent
// renewed an expired condition before that, the guard would expire it again.
func (k *keeper) podReady() bool {
	if k.Pod.Name == "" {
		return true
	}
	pods, err := k.view.podsIn(k.Pod.Namespace)
	return err == nil && slices.ContainsFunc(all[*corev1.Pod](pods), func(pod *corev1.Pod) bool {
		ready, _ := kube.PodReady(pod)
		return ready && pod.Name == k.Pod.Name
	})
}

// lift removes the taints whose gates are all open. Like the guard, it decides from the conditions on the same version
// of the Node that it patches.
func (k *keeper) lift(ctx context.Context, node *corev1.Node) error {
	editor := taint.Editor{Writer: k.client, Reader: k.live, Ledger: &k.ledger}
	var lifted []string
	_, wrote, err := editor.Edit(ctx, node, func(n *corev1.Node) {
		lifted = nil
		gates := gate.On(n, k.view.Gates())
		shut := slices.DeleteFunc(slices.Clone(gates), func(g *v1alpha1.ReadinessGate) bool { return k.allowsRemoval(n, g) })
		taint.Remove(n, func(t corev1.Taint) bool {
			goes := gate.HasKey(gates, t.Key) && !gate.HasKey(shut, t.Key)
			if goes {
				lifted = append(lifted, t.ToString())
			}
			return goes
		})
	})
	if wrote {
		k.Log.InfoContext(ctx, "lifted taints whose gates are open", "taints", lifted)
	}
	return err
}

// allowsRemoval reports whether the gate allows its taint to be removed. The gate's condition must be True, and for a
// Continuous gate the latest probes must also have passed.
func (k *keeper) allowsRemoval(node *corev1.Node, g *v1alpha1.ReadinessGate) bool {
	verdict := k.verdict(g)
	return gate.Read(node, g).Open() && (g.Spec.Mode != v1alpha1.GateContinuous || verdict != nil && verdict.Problems == "")
}
