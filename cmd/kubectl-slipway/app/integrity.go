package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/integrity/status"
	"github.com/slipway-sh/slipway/internal/kube/guarded"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

func (a *App) integrityCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "accept NODE", Short: "Make the files of the node's last scan its baseline", ValidArgsFunction: a.completeNames(false)}
	timeout := cmd.Flags().Duration("timeout", time.Minute, "How long to wait for the node's scanner. 0 is not at all.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := nodeOf(args)
		if err != nil || *timeout < 0 {
			return cmp.Or(err, cli.Usagef("--timeout may not be negative"))
		}
		cluster, err := a.connect()
		if err != nil {
			return err
		}
		accepted, err := a.accept(cmd.Context(), cluster, target.Name)
		if accepted == nil || *timeout == 0 {
			return err
		}
		return a.awaitAcceptance(cmd.Context(), cluster, accepted, *timeout)
	}
	return group("integrity", "Accept changes to a node's files", cmd)
}

// accept asks for the files of the node's last scan to become its baseline. It returns the updated NodeIntegrity if the
// scanner still has to act on the acceptance, and otherwise nil.
func (a *App) accept(ctx context.Context, cluster client.Client, node string) (*v1alpha1.NodeIntegrity, error) {
	var record, edited *v1alpha1.NodeIntegrity
	var needsScanner bool
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		record = &v1alpha1.NodeIntegrity{}
		if err := cluster.Get(ctx, client.ObjectKey{Name: node}, record); err != nil || status.Failure(record) == "" {
			return err
		}
		edited = record.DeepCopy()
		if edited.Spec.Degraded != nil {
			edited.Spec.Degraded.Accepted = true
		}
		if needsScanner = status.Failure(edited) != ""; needsScanner {
			edited.Spec.Acceptance = &v1alpha1.Acceptance{ID: string(uuid.NewUUID()), Snapshot: record.Status.Snapshot}
		}
		return guarded.Patch(ctx, cluster, record, edited)
	})
	switch {
	case explain.Absent(err):
		_, err := a.reader(cluster).FindNode(ctx, node)
		return nil, cmp.Or(err, fmt.Errorf("no FileIntegrity selects node %s", node))
	case apierrors.IsConflict(err):
		return nil, fmt.Errorf("nodeintegrity %s keeps changing, so nothing was accepted; run the command again", node)
	case err != nil:
		return nil, err
	case status.Failure(record) == "":
		a.tell("node/%s has nothing to accept", node)
		return nil, nil
	}
	a.tell("Accepting on node/%s:", node)
	for _, line := range status.FailureLines(record, 50) {
		a.tell("- %s", line)
	}
	if !needsScanner {
		return nil, nil
	}
	return edited, nil
}

func (a *App) awaitAcceptance(ctx context.Context, cluster client.Client, asked *v1alpha1.NodeIntegrity, timeout time.Duration) error {
	var now v1alpha1.NodeIntegrity
	timedOut, err := poll(ctx, timeout, func(ctx context.Context) (bool, error) {
		now = v1alpha1.NodeIntegrity{}
		return cluster.Get(ctx, client.ObjectKeyFromObject(asked), &now) == nil && now.Status.Answered == asked.Spec.Acceptance.ID, nil
	})
	switch {
	case timedOut:
		return fmt.Errorf("the scanner on node %s has not answered in %s; the acceptance stands until it does", asked.Name, timeout)
	case err != nil:
		return err
	case now.Status.Baseline != asked.Spec.Acceptance.Snapshot || now.Status.Earlier != nil:
		return fmt.Errorf("node %s no longer has the snapshot of that scan, so its baseline stays; try again after the next scan", asked.Name)
	}
	a.tell("node/%s has a new baseline", asked.Name)
	return nil
}
