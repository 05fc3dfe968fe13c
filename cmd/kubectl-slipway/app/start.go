package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

type starter struct {
	*App
	cluster           client.Client
	reason, dryRun    string
	deadline, timeout time.Duration
	wait, force       bool
	updatesFiles      bool
}

func (a *App) startCommand() *cobra.Command {
	s := &starter{App: a}
	cmd := &cobra.Command{
		Use:               "start NODE",
		Short:             "Cordon and drain a node, within the fleet's budget",
		Example:           "  kubectl slipway maintenance start gpu-7 --dry-run\n  kubectl slipway maintenance start gpu-7 --reason 'New fans' --wait",
		ValidArgsFunction: a.completeNames(false),
		RunE:              func(cmd *cobra.Command, args []string) error { return s.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.reason, "reason", "", "For whoever finds the node cordoned.")
	flags.DurationVar(&s.deadline, "deadline", 0, "Give the node back if it is not drained this long after the cordon.")
	flags.BoolVar(&s.force, "force", false, "At the deadline, delete the pods that stay, whatever their budgets, and keep the node.")
	flags.BoolVar(&s.updatesFiles, "updates-files", false, "Hold the node's file scans off, and give it a new baseline at the end.")
	flags.BoolVar(&s.wait, "wait", false, "Show progress until the node is drained.")
	flags.DurationVar(&s.timeout, "timeout", 0, "Stop waiting after this long. The maintenance goes on.")
	flags.StringVar(&s.dryRun, "dry-run", "none", "Only say whether the drain can finish. With client it only reads. With server it asks the controller, through a request that it then deletes.")
	flags.Lookup("dry-run").NoOptDefVal = "client"
	a.addOutputFlag(cmd)
	return cmd
}

func (s *starter) checkFlags() error {
	switch {
	case !slices.Contains([]string{"none", "client", "server"}, s.dryRun):
		return cli.Usagef("--dry-run is %q; it must be client, server or none", s.dryRun)
	case s.timeout < 0 || s.deadline < 0 || s.deadline > 0 && s.deadline < time.Millisecond:
		return cli.Usagef("--timeout and --deadline must be above zero")
	case s.force && s.deadline == 0:
		return cli.Usagef("--force needs a --deadline")
	case s.timeout > 0 && !s.wait:
		return cli.Usagef("--timeout has no effect without --wait; --deadline limits the drain")
	}
	return nil
}

func (s *starter) run(ctx context.Context, args []string) error {
	target, err := nodeOf(args)
	if err = cmp.Or(err, s.checkFlags()); err != nil {
		return err
	}
	if s.cluster, err = s.connect(); err != nil {
		return err
	}
	reader := s.reader(s.cluster)
	facts, err := reader.FindNode(ctx, target.Name)
	if err != nil {
		return err
	}
	if s.dryRun != "none" {
		return s.printForecast(ctx, reader, facts)
	}
	request, err := s.start(ctx, target.Name)
	if err == nil && s.wait {
		err = s.follow(ctx, request)
	}
	if request == nil || s.output == "" {
		return err
	}
	return cmp.Or(show(s.App, forPrinting(request), nil), err)
}

func (s *starter) request(node string) *v1alpha1.NodeMaintenance {
	request := &v1alpha1.NodeMaintenance{ObjectMeta: metav1.ObjectMeta{GenerateName: node + "-"}, Spec: v1alpha1.NodeMaintenanceSpec{NodeName: node, Reason: s.reason, UpdatesFiles: s.updatesFiles}}
	if s.deadline > 0 {
		request.Spec.Deadline = &v1alpha1.DrainDeadline{After: metav1.Duration{Duration: s.deadline}, Then: lo.Ternary(s.force, v1alpha1.DeadlineForce, v1alpha1.DeadlineFail)}
	}
	return request
}

// start creates a NodeMaintenance for the node. If the node already has an active NodeMaintenance, start returns that
// instead, so that a script can be run again.
func (s *starter) start(ctx context.Context, node string) (*v1alpha1.NodeMaintenance, error) {
	request := s.request(node)
	// First use the node's name, so that the API server rejects the second of two concurrent creates. Then fall back to
	// a generated name, because a failed or terminating NodeMaintenance may still have the node's name.
	for _, request.Name = range []string{node, ""} {
		requests, err := explain.Requests(ctx, s.cluster, node)
		if err != nil {
			return nil, needsSlipway(err)
		}
		if active := explain.Active(lo.Filter(requests, func(r *v1alpha1.NodeMaintenance, _ int) bool { return r.DeletionTimestamp == nil })); active != nil {
			if wanted := request.Spec.Deadline; wanted != nil && *wanted != lo.FromPtr(active.Spec.Deadline) {
				return nil, fmt.Errorf("nodemaintenance %s is for node %s already, with another deadline; change that with kubectl edit", active.Name, node)
			}
			if s.updatesFiles && !active.Spec.UpdatesFiles {
				return nil, fmt.Errorf("nodemaintenance %s is for node %s already, without updatesFiles; change that with kubectl edit", active.Name, node)
			}
			s.tell("nodemaintenance/%s is for this node already", active.Name)
			return active, nil
		}
		if err = s.cluster.Create(ctx, request); err == nil {
			break
		} else if !apierrors.IsAlreadyExists(err) || request.Name == "" {
			return nil, err
		}
	}
	s.tell("nodemaintenance/%s created", request.Name)
	return request, nil
}

// follow polls the NodeMaintenance and prints each change, until the node is drained or the wait fails. It stores the
// latest version in request.
func (s *starter) follow(ctx context.Context, request *v1alpha1.NodeMaintenance) error {
	began, last, node := time.Now(), "", request.Spec.NodeName
	timedOut, err := poll(ctx, s.timeout, func(ctx context.Context) (bool, error) {
		now := &v1alpha1.NodeMaintenance{}
		err := s.cluster.Get(ctx, client.ObjectKeyFromObject(request), now)
		state := explain.State(now)
		news := fmt.Sprintf("%3d%% %s: %s", now.Status.DrainProgress, state.Reason, state.Message)
		switch {
		case apierrors.IsNotFound(err) || err == nil && (now.UID != request.UID || now.DeletionTimestamp != nil):
			return false, fmt.Errorf("nodemaintenance %s was deleted before node %s was drained", request.Name, node)
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || ctx.Err() != nil:
			return false, err
		case err != nil:
			news = "Trying again: " + err.Error()
		case now.Status.Phase == v1alpha1.MaintenanceFailed:
			*request = *now
			return false, fmt.Errorf("the maintenance of node %s has failed: %s", node, now.Status.LastError)
		case state.Reason == "":
			news = lo.Ternary(time.Since(began) < answerTime, last, "No controller has answered. Is slipway-controller running, with maintenance on?")
		case state.Status == metav1.ConditionTrue:
			news, *request = strings.Replace(news, "; delete this request to give it back", "", 1), *now
		default:
			*request = *now
		}
		if news != last {
			s.tell("%s", news)
		}
		last = news
		return state.Status == metav1.ConditionTrue, nil
	})
	if timedOut || err == nil || ctx.Err() != nil {
		s.tell("%sTo end it: kubectl slipway maintenance end %s", lo.Ternary(err == nil, "", "The maintenance goes on. "), node)
	}
	return lo.Ternary[error](timedOut, exitCode(exitFound), err)
}
