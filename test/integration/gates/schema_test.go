package gates

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// try applies, as a dry run, a good gate with one piece of its text replaced.
func try(t *testing.T, old, replacement string) error {
	const good = `{apiVersion: slipway.sh/v1alpha1, kind: ReadinessGate, metadata: {name: cni},
  spec: {taint: {key: example.com/cni}, owner: network, probes: [{file: {path: /run/ready}}]}}`
	expect.Contains(t, good, old)
	var g unstructured.Unstructured
	expect.NoError(t, yaml.Unmarshal([]byte(strings.Replace(good, old, replacement, 1)), &g.Object))
	return cluster.Client.Create(t.Context(), &g, client.DryRunAll, client.FieldValidation("Strict"))
}

func TestABadGateIsRefusedByItsField(t *testing.T) {
	const probe, owner = "file: {path: /run/ready}", "owner: network"
	for _, tc := range []struct{ name, old, replacement, field string }{
		{"no probe", "[{" + probe + "}]", "[]", "spec.probes"},
		{"a probe of no kind", probe, "timeoutSeconds: 1", "spec.probes[0]"},
		{"a probe of two kinds", probe, probe + ", tcp: {port: 80}", "spec.probes[0]"},
		{"a command", probe, "exec: {command: [sh]}", "spec.probes[0].exec"},
		{"another host", probe, "tcp: {host: example.com, port: 80}", "spec.probes[0].tcp.host"},
		{"another host in the path", probe, "http: {port: 80, path: '@example.com/'}", "spec.probes[0].http.path"},
		{"a broken escape", probe, "http: {port: 80, path: /%zz}", "spec.probes[0].http.path"},
		{"a port out of range", probe, "grpc: {port: 65536}", "spec.probes[0].grpc.port"},
		{"a relative path", "/run/ready", "run/ready", "spec.probes[0].file.path"},
		{"a path that climbs", "/run/ready", "/run/../../etc", "spec.probes[0].file.path"},
		{"a socket path too long to connect to", probe, "unixSocket: {path: /" + strings.Repeat("a", 102) + "}", "spec.probes[0].unixSocket.path"},
		{"any pod", probe, "pod: {namespace: a, selector: {}}", "spec.probes[0].pod.selector"},
		{"a pod of any namespace", probe, "pod: {selector: {matchLabels: {a: b}}}", "spec.probes[0].pod.namespace"},
		{"its own condition", probe, "nodeCondition: {type: slipway.sh/gate-cni}", "spec.probes"},
		{"a malformed resource", probe, "allocatable: {resource: nvidia gpu}", "spec.probes[0].allocatable.resource"},
		{"no time for a probe", probe, probe + ", timeoutSeconds: 0", "spec.probes[0].timeoutSeconds"},
		{"a negative threshold", probe, probe + ", failureThreshold: -1", "spec.probes[0].failureThreshold"},
		{"no owner", owner, "owner: ''", "spec.owner"},
		{"a hold that never ends", owner, owner + ", holdPods: {timeout: 0s}", "spec.holdPods.timeout"},
		{"a hold that the plugin would take for damage", owner, owner + ", holdPods: {timeout: " + (podhold.MaxTimeout + time.Second).String() + "}", "spec.holdPods.timeout"},
		{"an unknown mode", owner, owner + ", mode: Always", "spec.mode"},
		{"a malformed label", owner, owner + ", nodeSelector: {matchLabels: {a b: c}}", "spec.nodeSelector.matchLabels"},
		{"In without values", owner, owner + ", nodeSelector: {matchExpressions: [{key: a, operator: In}]}", "spec.nodeSelector.matchExpressions[0].values"},
		{"a name too long for a condition", "name: cni", "name: " + strings.Repeat("a", 59), "metadata.name"},
	} {
		t.Run(tc.name, func(t *testing.T) { expect.ErrorHas(t, try(t, tc.old, tc.replacement), tc.field) })
	}
}

func TestWhichTaintsMayBeGated(t *testing.T) {
	for refusal, keys := range map[string][]string{
		"": {
			"node.cilium.io/agent-not-ready", "readiness.k8s.io/gpu", "plain", "notkubernetes.io/a", "node.cluster.x-k8s.io/uninitialized",
			"startup-taint.cluster-autoscaler.kubernetes.io/x", "ignore-taint.cluster-autoscaler.kubernetes.io/x", "status-taint.cluster-autoscaler.kubernetes.io/x",
		},
		"Kubernetes' own": {
			"node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized", "node-role.kubernetes.io/control-plane", "k8s.io/a",
			"ToBeDeletedByClusterAutoscaler", "cluster-autoscaler.kubernetes.io/x",
		},
		"Karpenter's own":         {"karpenter.sh/unregistered", "karpenter.sh/disrupted"},
		"with no value or effect": {"example.com/a:NoSchedule", "a=b", ""},
	} {
		for _, key := range keys {
			err := try(t, "example.com/cni", fmt.Sprintf("%q", key))
			if expect.ErrorHas(t, err, refusal); refusal != "" {
				expect.ErrorHas(t, err, "spec.taint.key")
			}
		}
	}
}

func TestAGateGetsDefaultsAndKeepsItsKey(t *testing.T) {
	g := testenv.Gate("cni", cniKey, v1alpha1.Probe{HTTP: &v1alpha1.HTTPProbe{LocalPort: v1alpha1.LocalPort{Port: 80}}})
	cluster.Create(t, g)
	expect.Equal(t, "spec", g.Spec, v1alpha1.ReadinessGateSpec{
		Taint: v1alpha1.GateTaint{Key: cniKey}, Owner: "team-cni", Mode: v1alpha1.GateOncePerBoot, PeriodSeconds: 10,
		Probes: []v1alpha1.Probe{{
			HTTP:           &v1alpha1.HTTPProbe{LocalPort: v1alpha1.LocalPort{Host: "127.0.0.1", Port: 80}, Path: "/", Scheme: "HTTP"},
			TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3,
		}},
	})
	g.Spec.Taint.Key = "example.com/other"
	expect.ErrorHas(t, cluster.Client.Update(t.Context(), g), "is immutable")
}

// No agent runs here, since these gates name the ports of real daemons.
func TestTheExamplesApply(t *testing.T) {
	cluster.Run(t, "apply", "--filename=../../../examples/gates")
	defer cluster.Run(t, "delete", "--filename=../../../examples/gates")
	expect.Contains(t, cluster.Run(t, "get", "readinessgates"), "node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "cni.istio.io/not-ready", "nvidia-gpu")
}
