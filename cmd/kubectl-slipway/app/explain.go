package app

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
)

func (a *App) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "explain NAME",
		Short:             "Show a node's timeline, and everything that it waits for",
		Example:           "  kubectl slipway explain gpu-7\n  kubectl slipway explain nodeclaim/gpu-x7k2p -o json",
		ValidArgsFunction: a.completeNames(true),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := targetOf(args)
			if err != nil {
				return err
			}
			cluster, err := a.connect()
			if err != nil {
				return err
			}
			reader := a.reader(cluster)
			facts, err := reader.Find(cmd.Context(), target)
			if err != nil {
				return err
			}
			if reader.Gather(cmd.Context(), facts); cmd.Context().Err() != nil {
				return cmd.Context().Err()
			}
			report := explain.Judge(facts)
			return cmp.Or(show(a, report, (*page).report), exitCodeFor(len(report.Blockers), report.Unchecked))
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func (p *page) report(r explain.Report) {
	name, context := "node/"+r.Node, []string{lo.Ternary(r.NodeClaim == "", "", "nodeclaim/"+r.NodeClaim), lo.Ternary(r.NodePool == "", "", "nodepool/"+r.NodePool)}
	if r.Node == "" {
		name, context = context[0], context[1:]
	}
	stage := lo.Ternary(r.Stage == explain.Maintenance, "under maintenance", string(r.Stage))
	if len(r.Blockers) == 0 {
		p.say("", fmt.Sprintf("%s is %s", name, stage), green)
	} else {
		p.say("", fmt.Sprintf("%s is %s, with %s", name, stage, count(len(r.Blockers), "blocker")), red)
	}
	if context = lo.Compact(context); len(context) > 0 {
		p.say("", strings.Join(context, ", "), plain)
	}
	p.gap()
	p.timeline(r.Timeline)
	p.blockers(r.Blockers)
	if len(r.IfDrained) > 0 {
		p.gap()
		p.say("", "If it were taken out of service now, that would wait for:", yellow)
		p.blockers(r.IfDrained)
	}
	p.footer(r.Notes, r.Unchecked)
}

func (p *page) timeline(steps []explain.Step) {
	rows := [][]string{{"STAGE", "REACHED", "TOOK"}}
	for _, step := range steps {
		row := []string{step.Name, p.age(step.At.Time) + " ago", ""}
		if step.Seconds != nil {
			row[2] = span(time.Duration(*step.Seconds) * time.Second)
		}
		if step.At.IsZero() {
			row[1], row[2] = "not yet", row[2]+" so far"
		}
		rows = append(rows, row)
	}
	p.table("   ", rows...)
}

func (p *page) blockers(all []explain.Blocker) {
	for i, b := range all {
		number := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(number))
		p.gap()
		p.say(number, b.Message, bold)
		for _, detail := range b.Details {
			p.say(indent+"- ", detail, plain)
		}
		p.say(indent+"Owner     ", b.Owner, plain)
		p.say(indent+"Age       ", p.age(b.Since.Time), plain)
		p.say(indent+"Deadline  ", p.deadline(b.Deadline), plain)
		p.say(indent+"To do     ", b.Action, plain)
		if b.Command != "" {
			p.line(indent+"$ ", b.Command, cyan)
		}
	}
}

func (p *page) deadline(d *explain.Deadline) string {
	switch {
	case d == nil:
		return "none"
	case d.At.After(p.now):
		return "in " + span(d.At.Sub(p.now)) + ": " + d.Then
	}
	return "passed " + p.age(d.At.Time) + " ago: " + d.Then
}
