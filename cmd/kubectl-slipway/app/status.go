package app

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
)

func (a *App) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the fleet by stage, and what its stuck nodes wait for", Args: cobra.NoArgs}
	watch := cmd.Flags().BoolP("watch", "w", false, "Keep showing changes until interrupted.")
	stuckAfter := cmd.Flags().Duration("stuck-after", deadline.StuckAfter, "Count a node as stuck once a blocker has held it this long.")
	a.addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *stuckAfter < 0 {
			return cli.Usagef("--stuck-after may not be negative")
		}
		cluster, err := a.connect()
		if err != nil {
			return err
		}
		look := func(ctx context.Context, from client.Reader) (explain.Fleet, error) {
			reader := a.reader(from)
			all, err := reader.Survey(ctx)
			fleet := explain.Summarize(all, *stuckAfter)
			fleet.Unchecked = reader.Unchecked
			return fleet, cmp.Or(err, ctx.Err())
		}
		if *watch {
			return a.watch(cmd.Context(), cluster, look)
		}
		fleet, err := look(cmd.Context(), cluster)
		if err != nil {
			return err
		}
		return cmp.Or(show(a, fleet, (*page).fleet), exitCodeFor(len(fleet.Stuck), fleet.Unchecked))
	}
	return cmd
}

func (p *page) fleet(fleet explain.Fleet) {
	rows := [][]string{{"STAGE", "NODES", "STUCK"}}
	for _, s := range fleet.Stages {
		rows = append(rows, []string{string(s.Stage), strconv.Itoa(s.Nodes), strconv.Itoa(s.Stuck)})
	}
	if len(fleet.Stages) == 0 {
		rows = [][]string{{"The cluster has no nodes."}}
	}
	p.table("", rows...)

	const shown = 5
	for _, group := range fleet.Stuck {
		p.gap()
		p.say("", strings.TrimSpace(fmt.Sprintf("%s stuck on %s %s", count(len(group.Nodes), "node"), group.Kind, group.Subject)), red)
		p.say("   Owner     ", group.Owner, plain)
		p.say("   Longest   ", p.age(group.Since.Time), plain)
		p.say("   Nodes     ", strings.Join(lo.Slice(group.Nodes, 0, shown), ", ")+lo.Ternary(len(group.Nodes) > shown, fmt.Sprintf(" and %d more", len(group.Nodes)-shown), ""), plain)
	}

	rows = [][]string{{"NODEPOOL", "STAGE", "CLAIMS", "P50", "P99"}}
	for _, t := range fleet.Times {
		rows = append(rows, []string{
			cmp.Or(t.NodePool, "<none>"), string(t.Stage), strconv.Itoa(t.Claims), span(time.Duration(t.P50Seconds) * time.Second), span(time.Duration(t.P99Seconds) * time.Second),
		})
	}
	if len(fleet.Times) > 0 {
		p.gap()
		p.table("", rows...)
	}
	p.footer(nil, fleet.Unchecked)
}
