package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// admit admits the request once the budget has room for its Node. The cache is enough to decide that a request must
// wait. Admitting or failing a request needs a list from the API server, because the cache may lack the latest
// admission.
func (p *pass) admit(ctx context.Context) (bool, error) {
	if holds(p.request) {
		return true, nil
	}
	// Reset the status, to drop any results of a dry run.
	was := p.request.Status
	p.request.Status = v1alpha1.NodeMaintenanceStatus{
		Phase: was.Phase, Conditions: was.Conditions, LastUpdate: was.LastUpdate, Arrival: cmp.Or(was.Arrival, p.request.ResourceVersion),
	}
	v, err := p.checkAdmission(ctx, p.Client)
	if err == nil && (v.reason == "" || v.final) {
		p.admitting.Lock()
		defer p.admitting.Unlock()
		v, err = p.checkAdmission(ctx, p.live())
	}
	if err != nil {
		return false, err
	}
	if v.reason != "" {
		if p.set(v1alpha1.ConditionAdmitted, v.reason, v.message); v.final {
			p.fail(v.reason, v.message)
		} else {
			p.wait(v.reason, v.message)
			p.requeue = steadyInterval
		}
		return false, nil
	}
	if err := p.editFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return false, err
	}
	p.request.Status.NodeUID = string(v.node.UID)
	p.set(v1alpha1.ConditionAdmitted, v1alpha1.ConditionAdmitted, "the budget has room for the node")
	p.wait(v1alpha1.ConditionAdmitted, "the node's lease is next")
	if err := p.save(ctx); err != nil {
		// Discard the admission, so that it cannot be saved after the lock is released.
		p.request = p.saved.DeepCopy()
		return false, err
	}
	return true, nil
}

// checkAdmission decides whether the request can be admitted. It reads the requests and this request's Node from reader, and
// the other Nodes from the cache.
func (p *pass) checkAdmission(ctx context.Context, reader client.Reader) (admission, error) {
	var requests v1alpha1.NodeMaintenanceList
	var fleet corev1.NodeList
	var own corev1.Node
	if err := errors.Join(
		reader.List(ctx, &requests, client.UnsafeDisableDeepCopy), p.List(ctx, &fleet, client.UnsafeDisableDeepCopy),
		client.IgnoreNotFound(reader.Get(ctx, client.ObjectKey{Name: nodeName(p.request)}, &own)),
	); err != nil {
		return admission{}, fmt.Errorf("counting unavailable nodes: %w", err)
	}
	nodes := slices.DeleteFunc(lo.ToSlicePtr(fleet.Items), func(n *corev1.Node) bool { return n.Name == nodeName(p.request) })
	if own.Name != "" {
		nodes = append(nodes, &own)
	}
	return judge(p.request, lo.ToSlicePtr(requests.Items), nodes, p.Budget), nil
}
