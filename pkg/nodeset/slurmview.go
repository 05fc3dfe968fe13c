package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/nodeset/slurm"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Slurm has no watch API, so it is polled. While the NodeSet waits for something, the poll interval is a tenth of the
// time waited so far, within these bounds. Otherwise it is longestPoll.
const shortestPoll, longestPoll = time.Second, 30 * time.Second

// A slurmView holds Slurm's responses during one reconcile.
type slurmView struct {
	client slurm.Client
	// err is set if the Slurm nodes could not be listed.
	err error
	// jobs holds the active jobs by Slurm node. It is filled only when a drain needs it. Jobs are listed after nodes,
	// so a node that was seen draining cannot have a job that this list lacks.
	jobs    map[string][]slurm.Job
	jobsErr error

	mu       sync.Mutex
	writeErr error
}

// silent reports whether listing the Slurm nodes failed. It is false for a NodeSet without spec.slurm.
func (v *slurmView) silent() bool {
	return v != nil && v.err != nil
}

func (v *slurmView) wrote(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writeErr = cmp.Or(v.writeErr, err)
}

// failure returns the first Slurm error of this reconcile, or nil.
func (v *slurmView) failure() error {
	if v == nil {
		return nil
	}
	return cmp.Or(v.err, v.jobsErr, v.writeErr)
}

// askSlurm lists all Slurm nodes in one call, and matches them to pods. If the call fails, the reconcile continues
// with whatever is safe without the answer.
func (p *pass) askSlurm(ctx context.Context) error {
	if p.set.Spec.Slurm == nil {
		return nil
	}
	p.slurm = &slurmView{}
	p.after(longestPoll)
	var nodes []slurm.Node
	if p.slurm.client, p.slurm.err = p.ClientMap.clientFor(ctx, p.live(), p.set); p.slurm.err == nil && (len(p.members) > 0 || !p.deleting()) {
		nodes, p.slurm.err = p.slurm.client.Nodes(ctx)
	}
	all := lo.ToSlicePtr(nodes)
	byName := lo.KeyBy(all, func(n *slurm.Node) string { return n.Name })
	byHost := lo.GroupBy(all, func(n *slurm.Node) string { return shortName(n.Hostname) })
	byAddress := lo.GroupBy(all, func(n *slurm.Node) string { return n.Address })
	for _, m := range p.members {
		// Fall back to the hostname or address: slurmd may have been started with -N, or on a host that is not named
		// like its Node. Earlier starts may have left other names behind, so the latest start wins.
		others := byHost[slurmName(m.pod)]
		if len(others) == 0 && m.pod.Spec.HostNetwork && m.pod.Status.PodIP != "" {
			others = byAddress[m.pod.Status.PodIP]
		}
		m.worker = cmp.Or(byName[slurmName(m.pod)], lo.MaxBy(others, func(a, b *slurm.Node) bool { return a.Started.Time().After(b.Started.Time()) }))
	}
	return nil
}

func (v *slurmView) readJobs(ctx context.Context) {
	var jobs []slurm.Job
	jobs, v.jobsErr = v.client.Jobs(ctx)
	v.jobs = map[string][]slurm.Job{}
	for _, job := range lo.Filter(jobs, func(job slurm.Job, _ int) bool { return job.Active() }) {
		nodes, err := slurm.Expand(job.Nodes)
		if err != nil {
			v.jobsErr = fmt.Errorf("the nodes of job %d in Slurm: %w", job.ID, err)
		}
		for _, node := range nodes {
			v.jobs[node] = append(v.jobs[node], job)
		}
	}
}

// reasonPrefix returns the prefix of the Slurm reason on every drain that this NodeSet starts. The NodeSet never
// undoes a drain without this prefix.
func reasonPrefix(set *v1alpha1.NodeSet) string {
	return fmt.Sprintf("slipway: %s/%s: ", set.Namespace, set.Name)
}

func drainedBy(set *v1alpha1.NodeSet, worker *slurm.Node) bool {
	return worker != nil && worker.Draining() && strings.HasPrefix(worker.Reason, reasonPrefix(set))
}

func (p *pass) poll(since time.Time) {
	p.after(min(max(p.now.Sub(since)/10, shortestPoll), longestPoll))
}
