//go:build bench

// Package memory measures slipway-controller on large clusters. docs/performance.md has the method.
package memory

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/resource"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/process"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	scrapes, scrapeInterval = 4, 15 * time.Second
	// metricsPort is free, because the benchmark has a network namespace of its own.
	metricsPort = "8080"
)

func TestBesideKarpenter(t *testing.T) {
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("RUNS"), "1"))
	expect.NoError(t, err)
	for _, tc := range []struct {
		size
		limit    string
		maxRatio float64
	}{
		{size: size{400, 6000}, maxRatio: 0.5},
		{size: size{5000, 50000}, limit: "2Gi", maxRatio: 1},
	} {
		t.Run(tc.String(), func(t *testing.T) {
			c := newCluster(t, kwok(), tc.size)
			for range runs {
				ours, theirs := c.measureSlipway(t, tc.limit, c.flags...), c.measure(t, "Karpenter", c.startKarpenter(t))
				ratio := float64(ours.peakMiB) / float64(theirs.peakMiB)
				fmt.Printf("%s: Slipway's peak is %.2f of Karpenter's\n", t.Name(), ratio)
				expect.Equal(t, "the target is met", ratio <= tc.maxRatio, true)
			}
			if tc.limit != "" {
				c.measureSlipway(t, "", c.flags...)
				c.measureSlipway(t, "1Gi")
			}
		})
	}
}

// TestLimits checks the table of sizes in docs/performance.md.
func TestLimits(t *testing.T) {
	for _, tc := range []struct {
		size
		limit     string
		providers []provider
	}{
		{size{2000, 20000}, "1Gi", []provider{kwok(), remote(), clusterAPI()}},
		{size{5000, 50000}, "2Gi", []provider{remote(), clusterAPI()}},
	} {
		for _, p := range tc.providers {
			t.Run(tc.String()+"/"+p.name, func(t *testing.T) {
				c := newCluster(t, p, tc.size)
				c.measureSlipway(t, tc.limit, c.flags...)
			})
		}
	}
}

// measureSlipway gives Go the limit that it would take from a container with this limit, unless that is empty. Without
// flags, the controller has no provider.
func (c *cluster) measureSlipway(t *testing.T, limit string, flags ...string) usage {
	bytes := new(resource.MustParse(cmp.Or(limit, "1Pi"))).Value()
	t.Setenv("GOMEMLIMIT", fmt.Sprint(bytes*9/10))
	used := c.measure(t, fmt.Sprintf("Slipway with %s and %s", lo.FirstOr(flags, "no provider"), cmp.Or(limit, "no limit")), c.startSlipway(t, flags...))
	expect.Equal(t, "the peak is within the limit", int64(used.peakMiB)<<20 <= bytes, true)
	expect.Equal(t, "pods in the last scrape", used.pods, lo.Ternary(len(flags) > 0, c.pods, 0))
	return used
}

func (c *cluster) startSlipway(t *testing.T, flags ...string) *process.Process {
	return testenv.Build(t, "cmd/slipway-controller").Start(t, slices.Concat(flags, []string{
		"--kubeconfig=" + c.Kubeconfig, "--gates", "--leader-elect=false", "--health-probe-bind-address=0",
		"--metrics-bind-address=127.0.0.1:" + metricsPort, "--profile-bind-address=127.0.0.1:6060",
	})...)
}

func (c *cluster) startKarpenter(t *testing.T) *process.Process {
	t.Setenv("GOMEMLIMIT", "off")
	t.Setenv("KUBECONFIG", c.Kubeconfig)
	return testenv.Binary(os.Getenv("KARPENTER")).Start(t, "--disable-leader-election", "--metrics-port="+metricsPort)
}

type usage struct {
	peakMiB uint64
	// series and pods are from the last scrape.
	series, pods int
}

// measure scrapes the controller for a minute, as Prometheus would, and then ends it.
func (c *cluster) measure(t *testing.T, subject string, controller *process.Process) (used usage) {
	defer controller.Kill()
	testenv.AwaitLog(t, controller, "Starting workers")
	proc := lo.Must(procfs.NewProc(controller.PID()))
	var scrapeTime time.Duration
	var cpuTimes []float64
	var starts []time.Time
	ticks := time.NewTicker(scrapeInterval)
	defer ticks.Stop()
	for range scrapes {
		<-ticks.C
		start := time.Now()
		starts, cpuTimes = append(starts, start), append(cpuTimes, lo.Must(proc.Stat()).CPUTime())
		used.series, used.pods = scrape(t)
		scrapeTime = time.Since(start)
	}
	expect.NoError(t, controller.Check())
	cores := (cpuTimes[scrapes-1] - cpuTimes[scrapes-2]) / starts[scrapes-1].Sub(starts[scrapes-2]).Seconds()
	used.peakMiB = lo.Must(proc.NewStatus()).VmHWM >> 20
	fmt.Printf("%s: %s: %d MiB at most, and %.2f cores between the last two scrapes; the last scrape had %d series, and took %.1f s\n",
		t.Name(), subject, used.peakMiB, cores, used.series, scrapeTime.Seconds())
	if dir := os.Getenv("PROFILES"); dir != "" && subject != "Karpenter" {
		saveHeapProfile(t, filepath.Join(dir, strings.NewReplacer("/", "-", " ", "-").Replace(t.Name()+" "+subject)+".pprof"))
	}
	expect.Equal(t, "claims at the end", c.Count(t, &v1.NodeClaimList{}), c.nodes)
	return used
}

func scrape(t *testing.T) (series, pods int) {
	reply, err := http.Get("http://127.0.0.1:" + metricsPort + "/metrics")
	expect.NoError(t, err)
	defer reply.Body.Close()
	expect.Equal(t, "the status of a scrape", reply.StatusCode, http.StatusOK)
	lines := bufio.NewScanner(reply.Body)
	for lines.Scan() {
		series += lo.Ternary(strings.HasPrefix(lines.Text(), "#"), 0, 1)
		pods += lo.Ternary(strings.HasPrefix(lines.Text(), "karpenter_pods_state{"), 1, 0)
	}
	expect.NoError(t, lines.Err())
	return series, pods
}

func saveHeapProfile(t *testing.T, file string) {
	reply, err := http.Get("http://127.0.0.1:6060/debug/pprof/heap?gc=1")
	expect.NoError(t, err)
	defer reply.Body.Close()
	profile, err := io.ReadAll(reply.Body)
	expect.NoError(t, cmp.Or(err, os.WriteFile(file, profile, 0o600)))
}
