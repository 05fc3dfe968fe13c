package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"time"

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
}

func registerMonitor(p *Provider, mgr manager.Manager) error {
	m := monitor{p, events.NewRecorder(mgr.GetEventRecorderFor("slipway"))}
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

func (m monitor) sweep(ctx context.Context) error {
	machines, failures := m.management.machines(ctx)
	for _, each := range machines {
		claim := &v1.NodeClaim{}
		err := m.kube.Get(ctx, client.ObjectKey{Name: each.Name}, claim)
		if err == nil && each.belongsTo(claim) {
			err = m.judge(ctx, claim, each)
		}
		failures = errors.Join(failures, client.IgnoreNotFound(err))
	}
	return failures
}

func (m monitor) judge(ctx context.Context, claim *v1.NodeClaim, its *machine) error {
	failure, conditions := its.failure(), claim.StatusConditions()
	switch {
	case its.DeletionTimestamp != nil:
		if deleting := meta.FindStatusCondition(its.Status.Conditions, "Deleting"); deleting != nil {
			m.recordOnClaim(claim, its, "MachineDeleting", text.OneLine(deleting.Message))
		}
		return nil
	case failure == "" && its.Spec.ProviderID == "":
		m.recordOnClaim(claim, its, "MachinePending", its.firstProblem("BootstrapConfigReady", "InfrastructureReady"))
		return nil
	case failure == "":
		return m.checkLabels(ctx, claim)
	}
	m.publish(claim, corev1.EventTypeWarning, "MachineFailed", failure)
	// Create handles a failure before the launch has finished. An initialized NodeClaim is deleted only if a
	// MachineHealthCheck asks for it, because that limits how many Machines are replaced at once.
	inService := conditions.IsTrue(v1.ConditionTypeInitialized)
	if claim.DeletionTimestamp != nil || !conditions.IsTrue(v1.ConditionTypeLaunched) || (inService && !its.needsRemediation()) {
		return nil
	}
	if !inService {
		m.launchFailures.hide(its)
	}
	if err := m.kube.Delete(ctx, claim, client.Preconditions{UID: &claim.UID}); err != nil {
		return fmt.Errorf("deleting nodeclaim %s, because %s: %w", claim.Name, failure, err)
	}
	log.FromContext(ctx).Info("deleting nodeclaim", "NodeClaim", claim.Name, "cause", failure)
	metrics.Disrupted(claim, "machine_failed")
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
