package chart

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	chart      = "../../../charts/slipway"
	remote     = "provider=remote remote.url=https://fleet.example.com "
	clusterAPI = "provider=clusterapi clusterapi.namespace=prod "
	noGates    = "readiness.enabled=false "
	// noMaintenance leaves the controller no right to evict.
	noMaintenance = "maintenance.enabled=false "
	nodeSets      = "nodesets.enabled=true nodesets.namespaces={slurm} "
	socket        = "agent.socketPath=/run/slipway/ready.sock "
	integrity     = "integrity.enabled=true "
	// everything is kwok with each of Karpenter's optional features.
	everything = "provider=kwok karpenter.dra=true karpenter.featureGates.NodeOverlay=true karpenter.featureGates.CapacityBuffer=true " +
		"karpenter.featureGates.StaticCapacity=true karpenter.featureGates.NodeRepair=true "
	monitored = "monitoring.serviceMonitor.enabled=true monitoring.alerts.enabled=true monitoring.dashboard.enabled=true "
)

// set turns values, with spaces between them, into Helm's flags.
func set(values string) (flags []string) {
	for value := range strings.FieldsSeq(values) {
		flags = append(flags, "--set="+value)
	}
	return flags
}

// manifest is what the chart renders, by "Kind/name".
type manifest map[string]*unstructured.Unstructured

func render(t *testing.T, values string, flags ...string) manifest {
	t.Helper()
	return renderChart(t, chart, values, flags...)
}

// template returns a file with the output of "helm template".
func template(t *testing.T, dir, values string, flags ...string) string {
	t.Helper()
	code, stdout, stderr := testenv.Helm(t).Run(t, nil, slices.Concat([]string{"template", "slipway", dir, "--namespace=slipway"}, set(values), flags)...)
	expect.Equal(t, "exit code, with "+stderr, code, 0)
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	expect.NoError(t, os.WriteFile(file, []byte(stdout), 0o600))
	return file
}

func renderChart(t *testing.T, dir, values string, flags ...string) manifest {
	t.Helper()
	file, err := os.Open(template(t, dir, values, flags...))
	expect.NoError(t, err)
	defer file.Close()
	objects, documents := manifest{}, yaml.NewYAMLToJSONDecoder(file)
	for {
		object := &unstructured.Unstructured{}
		err := documents.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		expect.NoError(t, err)
		objects[object.GetKind()+"/"+object.GetName()] = object
	}
}

// decode fails on a field that the type does not have.
func decode[T any](t *testing.T, m manifest, key string) (typed T) {
	t.Helper()
	if m[key] == nil {
		t.Fatalf("the chart has no %s", key)
	}
	expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(m[key].Object, &typed, true))
	return typed
}

func TestLintIsClean(t *testing.T) {
	for _, values := range []string{"", "watchdog.enabled=true", "agent.enabled=false", noGates, nodeSets + integrity, socket + "agent.confined=false", remote + monitored + "remote.tokenSecret.name=fleet", clusterAPI, everything} {
		code, stdout, stderr := testenv.Helm(t).Run(t, nil, append([]string{"lint", "--strict", chart}, set(values)...)...)
		expect.Equal(t, "exit code, with "+stdout+stderr, code, 0)
	}
}

func TestABadValueIsRefusedByName(t *testing.T) {
	for _, tc := range []struct{ name, values, text string }{
		{"an unknown key", "provder=remote", "provder"},
		{"an unknown key further down", "controller.resources.request.cpu=1", "request"},
		{"an unknown provider", "provider=aws", "provider"},
		{"an unknown feature gate", "karpenter.featureGates.Overlay=true", "Overlay"},
		{"a duration without its unit", "timeouts.launch=300", "launch"},
		{"a launch without a deadline", "timeouts.launch=0s", "launch"},
		{"a tag that was read as a number", "image.tag=1", "tag"},
		{"no room for any maintenance", "maintenance.limit=0", "limit"},
		{"more than every node of a rack", "maintenance.limitPer.rack=101%", "rack"},
		{"a provider left blank", "provider=null", "provider"},
		{"a deadline left blank", "timeouts.launch=null", "launch"},
		{"a taint in place of its key", "agent.taintKey=example.com/cni:NoSchedule", "taintKey"},
		{"a relative directory", "agent.hostPaths={run}", "hostPaths"},
		{"remote without a URL", "provider=remote", "needs remote.url"},
		{"a URL without its provider", "remote.url=https://fleet.example.com", "no effect unless provider is remote"},
		{"clusterapi without a namespace", "provider=clusterapi", "needs clusterapi.namespace"},
		{"a management cluster without its provider", remote + "clusterapi.kubeconfigSecret.name=management", "no effect unless provider is clusterapi"},
		{"every API group", clusterAPI + "clusterapi.providerGroups={*}", "providerGroups"},
		{"plain HTTP", "provider=remote remote.url=http://fleet.example.com", "set remote.allowPlainHTTP"},
		{"the watchdog with a provider", remote + "watchdog.enabled=true", "watchdog.enabled is for provider none"},
		{"a socket that the agent would not see", "agent.socketPath=/run/cilium/cilium.sock", "add /run/cilium to them"},
		{"a directory that only starts like the socket's", "agent.socketPath=/run/slipway2/ready.sock", "add /run/slipway2 to them"},
		{"holds without gates", "readiness.holdPods.enabled=true readiness.enabled=false", "needs readiness.enabled"},
		{"the whole host for a plugin", "readiness.holdPods.pluginDirectory=/", "may not be /"},
		{"reboots without an agent", "reboot.enabled=true agent.enabled=false", "needs agent.enabled"},
		{"files that any agent could report", "reboot.fileDirectories={/var/run} agent.confined=false", "needs agent.confined"},
		{"the whole host for a rollout's file", "reboot.fileDirectories={/}", "may not have /"},
		{"tasks without maintenance", noMaintenance + "maintenance.tasks.enabled=true", "no effect unless maintenance.enabled"},
		{"a limit that is no number", "readiness.limit=some", "limit"},
		{"every namespace for NodeSets", "nodesets.namespaces={*}", "namespaces"},
		{"an alert that does not exist", monitored + "monitoring.alerts.disabled={SlipwayNodeStuk}", "SlipwayNodeStuk, which is not the name of an alert"},
		{"a certificate for plain HTTP", "monitoring.metrics.secure=false monitoring.metrics.certSecret=mine", "no effect unless monitoring.metrics.secure"},
		{"the whole host for the scanner", "scanner.hostPaths={/}", "may not have /"},
		{"baselines above what is scanned", "scanner.stateDir=/etc", "may not hold /etc"},
		{"the whole host", "agent.hostPaths={/run/..}", "may not have /"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			code, _, stderr := testenv.Helm(t).Run(t, nil, slices.Concat([]string{"template", chart}, set(tc.values))...)
			expect.Equal(t, "exit code", code, 1)
			expect.Contains(t, stderr, tc.text)
		})
	}
}
