//go:build e2e

package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/e2e"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestTheDefaultsRunOnAClusterWithoutKarpenter(t *testing.T) {
	c := e2e.Start(t)
	c.Boot(t, "system")
	c.Install(t)
	expect.Equal(t, "ready controllers", lo.CountBy(pods(t, c, component("controller")), ready), 2)
	// Go's limit is nine tenths of the container's.
	c.ExpectLog(t, `"GOMEMLIMIT":966367641`)
	expect.Equal(t, "Karpenter's CRDs are there", strings.Contains(c.Run(t, "get", "crds"), "karpenter"), false)

	c.Install(t, "agent.socketPath="+socket)
	startup := corev1.Taint{Key: taintKey, Effect: corev1.TaintEffectNoSchedule}
	served, waiting := c.BootWithoutCNI(t, "served", startup), c.Boot(t, "waiting", startup)
	awaitAgent(t, c, served.Name)
	awaitAgent(t, c, waiting.Name)
	// systemd makes a daemon's directory anew at each start.
	expect.NoError(t, os.Remove(served.Path(filepath.Dir(socket))))
	served.Serve(t, socket)
	testenv.Await(t, "the node whose socket serves is tainted", false, func() bool { return tainted(t, c, served.Name) })
	expect.Contains(t, c.Run(t, "get", "node", served.Name), "NotReady")
	expect.Equal(t, "the other is tainted", tainted(t, c, waiting.Name), true)

	c.Uninstall(t)
	expectNothingOfOurs(t, c)
	expect.Contains(t, c.Run(t, "get", "crds"), "remotenodeclasses.slipway.sh")
}

func TestBesideAStockKarpenter(t *testing.T) {
	c := e2e.Start(t)
	c.Boot(t, "system")
	_, err := envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: slices.Concat(apis.CRDs, kwokapis.CRDs)})
	expect.NoError(t, err)
	c.StartKarpenter(t)
	versions := func() string {
		return c.Run(t, "get", "crds", "nodeclaims.karpenter.sh", "nodepools.karpenter.sh", "--output=jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := versions()
	// Karpenter's nodes here have no kubelet, so an agent on one would never be ready.
	const realNodes = `agent.nodeSelector.kubernetes\.io/hostname=system`

	t.Log("with provider none, Karpenter goes on as before")
	c.Install(t, realNodes)
	c.Shell(t, `sed 's|^ *taints:|      startupTaints: [{key: example.com/never-lifted, effect: NoSchedule}]\n&|' `+examples+"kwok.yaml | kubectl apply -f -")
	testenv.Await(t, "claims that wait for their node", 1, func() int { return len(claimsWith(t, c, v1.ConditionTypeInitialized, "NodeNotReady")) })
	claim := claims(t, c)[0]
	for _, entry := range claim.ManagedFields {
		expect.Equal(t, "Slipway wrote to the claim as "+entry.Manager, strings.Contains(entry.Manager, "slipway"), false)
	}

	t.Log("the watchdog replaces its stuck node")
	c.Install(t, realNodes, "watchdog.enabled=true", "timeouts.initialization=1s")
	testenv.Await(t, "the event is there", true, func() bool {
		return strings.Contains(c.Run(t, "get", "events", "--all-namespaces", "--field-selector=reason=NodeReplaced"), claim.Name)
	})

	t.Log("with a provider, the controller runs, and pauses provisioning")
	c.Install(t, realNodes, "provider=kwok")
	testenv.Await(t, "the NodePool says why", true, func() bool {
		return strings.Contains(c.Run(t, "describe", "nodepools"), "another Karpenter is running")
	})
	c.Uninstall(t)
	expect.Equal(t, "versions of Karpenter's CRDs", versions(), before)
}
