package main

import (
	"debug/buildinfo"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestItLinksNoKarpenter(t *testing.T) {
	info, err := buildinfo.ReadFile(string(testenv.Build(t, "cmd/slipway-agent")))
	expect.NoError(t, err)
	expect.Contains(t, info.String(), "sigs.k8s.io/controller-runtime")
	expect.Equal(t, "Karpenter is linked", strings.Contains(info.String(), "sigs.k8s.io/karpenter"), false)
}

func TestAMistakeGetsOneLine(t *testing.T) {
	agent, kubeconfig := testenv.Build(t, "cmd/slipway-agent"), "--kubeconfig="+testenv.DeadKubeconfig(t)
	for _, tc := range []struct {
		name string
		args []string
		code int
		text string
	}{
		{"no node", []string{"--socket-path=/a"}, 2, "--node-name or NODE_NAME is required"},
		{"no socket", []string{"--node-name=a"}, 2, "--socket-path is required"},
		{"a malformed key", []string{"--node-name=a", "--socket-path=/a", "--taint-key=a=b", kubeconfig}, 2, `taint key "a=b"`},
		{"a pod without gates", []string{"--node-name=a", "--socket-path=/a", "--pod=a/b"}, 2, "--pod has no effect without --gates"},
		{"a pod without its namespace", []string{"--node-name=a", "--gates", "--pod=b"}, 2, "must be namespace/name"},
		{"holds without gates", []string{"--node-name=a", "--socket-path=/a", "--hold-pods"}, 2, "--hold-pods has no effect without --gates"},
		{"a DaemonSet without a plugin", []string{"--node-name=a", "--gates", "--daemonset=a/b"}, 2, "--daemonset has no effect"},
		{"a relative root", []string{"--node-name=a", "--gates", "--host-root=host"}, 2, "must be an absolute path"},
		{"no cluster", []string{"--node-name=a", "--socket-path=/a"}, 1, "pass --kubeconfig"},
	} {
		t.Run(tc.name, func(t *testing.T) { agent.Refuses(t, tc.code, tc.text, tc.args...) })
	}
}

func TestItStaysUpWithoutAnAPIServer(t *testing.T) {
	health := testenv.FreeAddress(t)
	agent := testenv.Build(t, "cmd/slipway-agent").Start(t,
		"--node-name=a", "--socket-path=/a", "--health-probe-bind-address="+health, "--kubeconfig="+testenv.DeadKubeconfig(t))
	testenv.AwaitLog(t, agent, "connection refused")
	testenv.AwaitPage(t, "http://"+health+"/healthz")
	expect.NoError(t, agent.Stop())
}

func TestItRemovesTheGivenTaintFromTheNodeInTheEnvironment(t *testing.T) {
	binary, cluster := testenv.Build(t, "cmd/slipway-agent"), testenv.Start(t, testenv.Options{NoCRDs: true})
	node := testenv.Node("", corev1.Taint{Key: "example.com/cni", Effect: corev1.TaintEffectNoSchedule})
	socket := filepath.Join(testenv.SocketDir(t), "cni.sock")
	stop, err := fleet.ServeSocket(socket)
	expect.NoError(t, err)
	defer stop()

	t.Setenv("NODE_NAME", node.Name)
	t.Setenv("KUBECONFIG", cluster.Kubeconfig)
	agent := binary.Start(t, "--socket-path="+socket, "--taint-key=example.com/cni")
	testenv.AwaitLog(t, agent, "waiting for the node, which does not exist")
	cluster.Create(t, node)
	testenv.Eventually(t, func() error {
		if len(testenv.Current(t, cluster, node).Spec.Taints) > 0 {
			return errors.New("the taint is there")
		}
		return nil
	})
	expect.NoError(t, agent.Stop())
}
