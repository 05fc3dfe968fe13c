package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/internal/text"
)

const (
	monitorInterval = 10 * time.Second
	maxEventBytes   = 1000
)

// A monitor polls the Machines, reports their state as events on their NodeClaims, and deletes NodeClaims whose
// Machine has failed.
type monitor struct {
	*Provider
	recorder events.Recorder
	metrics  *metrics.Metrics
}

func registerMonitor(p *Provider, mgr manager.Manager) error {
	recorded, err := metrics.New()
	if err != nil {
		return err
	}
	m := monitor{p, events.NewRecorder(mgr.GetEventRecorderFor("slipway")), recorded}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		ctx = log.IntoContext(ctx, mgr.GetLogger().WithValues("controller", "clusterapi.machines"))
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := m.sweep(ctx); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "checking the Machines")
			}
		}, monitorInterval)
		return nil
	}))
}

// A claimedMachine is a Machine together with its NodeClaim and its Cluster.
type claimedMachine struct {
	machine *machine
	claim   *v1.NodeClaim
	cluster *cluster
}

func (c claimedMachine) is(conditionType string) bool {
	return c.claim.StatusConditions(status.WithObservedOnly()).IsTrue(conditionType)
}

func (m monitor) sweep(ctx context.Context) error {
	all, failures := m.claimedMachines(ctx)
	// The limit on replacements needs the whole fleet.
	if failures != nil {
		return failures
	}
	for _, c := range all {
		if c.machine.hasRecovered() && !c.cluster.isPaused() {
			failures = errors.Join(failures, m.management.withdrawRemediation(ctx, c.machine))
		}
		failures = errors.Join(failures, m.recordIdentities(ctx, c), m.exemptIfHeld(ctx, c), client.IgnoreNotFound(m.report(ctx, c.claim, c.machine)))
	}
	return errors.Join(failures, m.deleteFailed(ctx, all))
}

// claimedMachines leaves out the Machines whose NodeClaim or Cluster does not exist.
func (m monitor) claimedMachines(ctx context.Context) (all []claimedMachine, failures error) {
	machines, failures := m.management.machines(ctx)
	clusters := map[string]*cluster{}
	for _, each := range machines {
		claim, name := &v1.NodeClaim{}, each.Spec.ClusterName
		err := m.kube.Get(ctx, client.ObjectKey{Name: each.Name}, claim)
		if err == nil && each.belongsTo(claim) {
			if !lo.HasKey(clusters, name) {
				clusters[name], err = m.management.cluster(ctx, name)
			}
			if clusters[name] != nil {
				all = append(all, claimedMachine{each, claim, clusters[name]})
			}
		}
		failures = errors.Join(failures, client.IgnoreNotFound(err))
	}
	return all, failures
}

// recordIdentities keeps up to date which Cluster the NodeClaim's Machine is in, and which cluster the Machine is for. A
// Machine lacks the second if an earlier release launched it.
func (m monitor) recordIdentities(ctx context.Context, c claimedMachine) error {
	mark, err := m.clusterMark(ctx)
	if err == nil && !c.cluster.isPaused() {
		err = client.IgnoreNotFound(m.management.annotate(ctx, c.machine, mark))
	}
	return errors.Join(err, m.rememberCluster(ctx, c.claim, c.cluster))
}

// report records the state of the Machine as an event on its NodeClaim.
func (m monitor) report(ctx context.Context, claim *v1.NodeClaim, its *machine) error {
	switch failure := its.failure(); {
	case its.DeletionTimestamp != nil:
		if deleting := meta.FindStatusCondition(its.Status.Conditions, "Deleting"); deleting != nil {
			m.recordOnClaim(claim, its, "MachineDeleting", text.OneLine(deleting.Message))
		}
	case failure != "":
		m.publish(claim, corev1.EventTypeWarning, "MachineFailed", failure)
	case its.Spec.ProviderID == "":
		m.recordOnClaim(claim, its, "MachinePending", its.firstProblem("BootstrapConfigReady", "InfrastructureReady"))
	default:
		return m.checkLabels(ctx, claim)
	}
	return nil
}

// checkLabels warns if a cloud controller manager has labelled the Node with a different instance type or zone than
// the NodeClaim. Karpenter then cannot price the Node, and a pod that selects the NodeClaim's value does not fit it.
func (m monitor) checkLabels(ctx context.Context, claim *v1.NodeClaim) error {
	if claim.Status.NodeName == "" {
		return nil
	}
	node := &corev1.Node{}
	if err := m.kube.Get(ctx, client.ObjectKey{Name: claim.Status.NodeName}, node); err != nil {
		return err
	}
	for _, key := range []string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone} {
		if theirs := node.Labels[key]; theirs != "" && theirs != claim.Labels[key] {
			m.publish(claim, corev1.EventTypeWarning, "NodeLabelMismatch", fmt.Sprintf(
				"node %s has %s=%s, and was launched with %q; give clusterapinodeclass %s the name that the node has",
				node.Name, key, theirs, claim.Labels[key], claim.Spec.NodeClassRef.Name))
		}
	}
	return nil
}

// recordOnClaim records a Machine's message as an event on its NodeClaim, for users with no access to the management cluster.
func (m monitor) recordOnClaim(claim *v1.NodeClaim, its *machine, reason, message string) {
	if message != "" {
		m.publish(claim, corev1.EventTypeNormal, reason, its.String()+": "+message)
	}
}

func (m monitor) publish(claim *v1.NodeClaim, eventType, reason, message string) {
	m.recorder.Publish(events.Event{
		InvolvedObject: claim, Type: eventType, Reason: reason, Message: text.Truncate(message, maxEventBytes),
		DedupeValues: []string{string(claim.UID), message},
	})
}
