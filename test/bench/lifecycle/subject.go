package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"k8s.io/client-go/rest"

	"github.com/slipway-sh/slipway/test/framework/process"
)

// controller is a subject that runs as a process of its own.
type controller struct {
	*process.Process
	metrics string
}

func (w *world) startController(s settings, name, dir string) (*controller, error) {
	kubelets, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(w.ctx, func() { _ = kubelets.Close() })
	go func() {
		conn, err := kubelets.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for launches := bufio.NewScanner(conn); launches.Scan(); {
			go w.boot(launches.Text())
		}
	}()
	addresses, err := process.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	c := &controller{metrics: "http://" + addresses[0] + "/metrics"}
	c.Process, err = process.Start(filepath.Join(dir, "subject.log"), s.subject, "-controller="+name, "-kubeconfig="+w.Kubeconfig, "-metrics="+addresses[0],
		"-kubelets="+kubelets.Addr().String(), fmt.Sprint("-qps=", s.qps), fmt.Sprint("-create-time=", w.createTime), "-profile="+s.profile, fmt.Sprint("-trimmed=", w.trimmed))
	if err != nil {
		return nil, err
	}
	go func() {
		<-c.Exited()
		w.check(c.Check())
	}()
	return c, nil
}

// usage is what a controller and its API server have done so far.
type usage struct {
	writes, reconciles, cpu, serverCPU, peakMiB float64
}

func (c *controller) usage(w *world) usage {
	own, server := w.scrape(http.DefaultClient, c.metrics), w.scrape(lo.Must(rest.HTTPClientFor(w.Config)), w.Config.Host+"/metrics")
	self, err := procfs.NewProc(c.PID())
	w.check(err)
	status, err := self.NewStatus()
	w.check(err)
	const requests, cpu = "rest_client_requests_total", "process_cpu_seconds_total"
	return usage{
		writes: sum(own[requests]) - sum(own[requests], http.MethodGet), reconciles: sum(own["controller_runtime_reconcile_total"]),
		cpu: sum(own[cpu]), serverCPU: sum(server[cpu]), peakMiB: float64(status.VmHWM) / (1 << 20),
	}
}

func (w *world) scrape(from *http.Client, url string) map[string]*dto.MetricFamily {
	reply, err := from.Get(url)
	if err != nil {
		w.fail(err)
		return nil
	}
	defer reply.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	w.check(err)
	return families
}

// sum adds up the counters that have all these label values.
func sum(family *dto.MetricFamily, values ...string) (total float64) {
	for _, m := range family.GetMetric() {
		if lo.EveryBy(values, func(v string) bool {
			return slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetValue() == v })
		}) {
			total += m.GetCounter().GetValue()
		}
	}
	return total
}
