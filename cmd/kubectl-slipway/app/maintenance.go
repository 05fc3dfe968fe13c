package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	pollInterval = 250 * time.Millisecond
	// answerTime is the longest that a running controller is expected to take to respond to a NodeMaintenance.
	answerTime = 10 * time.Second
)

func (a *App) maintenanceCommand() *cobra.Command {
	return group("maintenance", "Take a node out of service, or give it back", a.startCommand(), a.endCommand(), a.listCommand())
}

func nodeOf(args []string) (explain.Target, error) {
	target, err := targetOf(args)
	if target.Claim = false; err == nil && !target.Node {
		err = cli.Usagef("it takes the name of a node")
	}
	return target, err
}

// needsSlipway replaces the error for a missing NodeMaintenance CRD with advice. It returns other errors unchanged.
func needsSlipway(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("this cluster has no NodeMaintenances; install Slipway's chart. Only start --dry-run works without it")
	}
	return err
}

// poll calls done until it returns true or an error, or the timeout passes. A zero timeout means no limit. To retry a
// failed read, done returns false and no error. That matters because a drain may take down the API server's own node.
func poll(ctx context.Context, timeout time.Duration, done func(context.Context) (bool, error)) (timedOut bool, err error) {
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(timeout, 1<<62))
	defer cancel()
	err = wait.PollUntilContextCancel(bounded, pollInterval, true, done)
	return ctx.Err() == nil && bounded.Err() != nil && err != nil, err
}

func (a *App) tell(format string, args ...any) {
	p := a.newPage()
	p.say("", fmt.Sprintf(format, args...), plain)
	fmt.Fprint(lo.Ternary(a.output == "", a.Out, a.Err), p.String())
}

func (a *App) endCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "end NODE", Short: "Give a node back as it was", ValidArgsFunction: a.completeNames(false)}
	waits := cmd.Flags().Bool("wait", true, "Wait until the node has been given back.")
	timeout := cmd.Flags().Duration("timeout", time.Minute, "How long to wait. 0 is for ever.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := nodeOf(args)
		if err != nil || *timeout < 0 {
			return cmp.Or(err, cli.Usagef("--timeout may not be negative"))
		}
		cluster, err := a.connect()
		if err != nil {
			return err
		}
		ended, err := a.deleteRequests(cmd.Context(), cluster, target)
		if err != nil || !*waits || len(ended) == 0 {
			return err
		}
		return a.awaitEnd(cmd.Context(), cluster, ended, *timeout)
	}
	return cmd
}

func (a *App) deleteRequests(ctx context.Context, cluster client.Client, target explain.Target) ([]*v1alpha1.NodeMaintenance, error) {
	requests, err := explain.Requests(ctx, cluster, target.Name)
	if err != nil {
		return nil, needsSlipway(err)
	}
	if len(requests) == 0 {
		if named := (&v1alpha1.NodeMaintenance{}); cluster.Get(ctx, client.ObjectKey{Name: target.Name}, named) == nil {
			return nil, fmt.Errorf("%s is the name of a request; did you mean its node, %s?", named.Name, named.Spec.NodeName)
		}
		if _, err := a.reader(cluster).FindNode(ctx, target.Name); err != nil {
			return nil, err
		}
		a.tell("node/%s is not under maintenance", target.Name)
	}
	// Delete waiting NodeMaintenances, which have no finalizer, first. They could otherwise be admitted as soon as the
	// active NodeMaintenance is gone.
	slices.SortStableFunc(requests, func(a, b *v1alpha1.NodeMaintenance) int { return len(a.Finalizers) - len(b.Finalizers) })
	for _, request := range requests {
		if err := cluster.Delete(ctx, request, client.Preconditions{UID: &request.UID}); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		a.tell("nodemaintenance/%s deleted", request.Name)
	}
	return requests, nil
}

func (a *App) awaitEnd(ctx context.Context, cluster client.Client, ended []*v1alpha1.NodeMaintenance, timeout time.Duration) error {
	name := ended[0].Spec.NodeName
	timedOut, err := poll(ctx, timeout, func(ctx context.Context) (bool, error) {
		left, err := explain.Requests(ctx, cluster, name)
		return err == nil && !lo.SomeBy(left, func(l *v1alpha1.NodeMaintenance) bool { return l.DeletionTimestamp != nil }), nil
	})
	if timedOut {
		return fmt.Errorf("node %s was not given back in %s; see kubectl slipway explain %[1]s", name, timeout)
	}
	if node := (&corev1.Node{}); err == nil && cluster.Get(ctx, client.ObjectKey{Name: name}, node) == nil {
		a.tell("node/%s is given back%s", name, lo.Ternary(node.Spec.Unschedulable, ". It stays cordoned, since someone else did that", ""))
	}
	return err
}

func (a *App) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the requests, and what each waits for", Args: cobra.NoArgs}
	a.addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.connect()
		if err != nil {
			return err
		}
		list := v1alpha1.NodeMaintenanceList{Items: []v1alpha1.NodeMaintenance{}}
		if err := cluster.List(cmd.Context(), &list); err != nil && !explain.Absent(err) {
			return err
		}
		list.APIVersion, list.Kind = "v1", "List"
		for i := range list.Items {
			list.Items[i] = *forPrinting(&list.Items[i])
		}
		return show(a, list, (*page).requests)
	}
	return cmd
}

// forPrinting sets the apiVersion and kind and strips managedFields, so that the object prints as it does in kubectl.
func forPrinting(request *v1alpha1.NodeMaintenance) *v1alpha1.NodeMaintenance {
	request.APIVersion, request.Kind, request.ManagedFields = v1alpha1.Group+"/"+v1alpha1.Version, "NodeMaintenance", nil
	return request
}

func (p *page) requests(list v1alpha1.NodeMaintenanceList) {
	if len(list.Items) == 0 {
		p.say("", "No node is under maintenance.", plain)
		return
	}
	rows, waits := [][]string{{"NODE", "PHASE", "STATE", "PROGRESS", "AGE", "REASON"}}, []string{}
	for _, r := range list.Items {
		state := explain.State(&r)
		rows = append(rows, []string{
			r.Spec.NodeName, string(cmp.Or(r.Status.Phase, v1alpha1.MaintenancePending)), cmp.Or(state.Reason, "<none>"),
			fmt.Sprintf("%d%%", r.Status.DrainProgress), p.age(r.CreationTimestamp.Time), lo.Ellipsis(r.Spec.Reason, 24),
		})
		if state.Status == "False" {
			waits = append(waits, r.Spec.NodeName+": "+state.Message)
		}
	}
	p.table("", rows...)
	if len(waits) > 0 {
		p.gap()
	}
	for _, wait := range waits {
		p.say("- ", wait, plain)
	}
}
