package clusterapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func awaitEvent(t *testing.T, claim *v1.NodeClaim, reason, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var events corev1.EventList
		expect.NoError(t, cluster.Client.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": claim.Name, "reason": reason}))
		if !lo.ContainsBy(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("no event %s on %s has %q: %v", reason, claim.Name, text, events.Items)
		}
		return nil
	})
}

func TestClaimsAreToldWhatTheirMachinesReport(t *testing.T) {
	launched, initialized := []string{v1.ConditionTypeLaunched}, []string{v1.ConditionTypeLaunched, v1.ConditionTypeInitialized}
	cases := []struct {
		name         string
		stages       []string
		patch        string
		reason, text string
		deleted      bool
	}{
		{"a pending one says what it waits for", nil, `{"status": {"conditions": [` + condition("InfrastructureReady", "cloning the disk") + `]}}`, "MachinePending", "cloning the disk", false},
		{"a failure during the launch is left to Create", nil, declaredFailed, "MachineFailed", "the datastore is full", false},
		{"a failure after the launch ends the claim", launched, declaredFailed, "MachineFailed", "the datastore is full", true},
		{"a node in service outlasts its provider's verdict", initialized, declaredFailed, "MachineFailed", "the datastore is full", false},
		{"but not a health check's", initialized, condemned, "MachineFailed", "no Node after 10m", true},
		{"a deletion says what it waits for", initialized, `{"status": {"conditions": [` + condition("Deleting", "waiting for a hook") + `]}}`, "MachineDeleting", "waiting for a hook", false},
	}
	r := newRig(t)
	claims := make([]*v1.NodeClaim, len(cases))
	for i, tc := range cases {
		claim := r.claim()
		// Machines are judged by name, so the last one's event comes after every deletion.
		claim.Name, claim.Finalizers = fmt.Sprint(r.there.Name, "-", i), []string{v1.TerminationFinalizer}
		cluster.Create(t, claim)
		claims[i] = r.start(claim)
		testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) {
			for _, stage := range tc.stages {
				c.StatusConditions().SetTrue(stage)
			}
		})
		r.patch("Machine", claim.Name, tc.patch)
	}
	last := claims[len(claims)-1]
	r.patch("Machine", last.Name, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	expect.NoError(t, r.Delete(t.Context(), last))

	before := testenv.Metric(t, "karpenter_nodeclaims_disrupted_total", "machine_failed")
	r.register()
	awaitEvent(t, last, "MachineDeleting", "")
	for i, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			awaitEvent(t, claims[i], tc.reason, tc.text)
			expect.Equal(t, "the claim is deleted", testenv.Current(t, &cluster, claims[i]).DeletionTimestamp != nil, tc.deleted)
		})
	}
	expect.Equal(t, "disruptions", testenv.Metric(t, "karpenter_nodeclaims_disrupted_total", "machine_failed")-before, 2)
}

func TestANodeThatIsRelabelledGetsAWarning(t *testing.T) {
	r := newRig(t)
	claim, node := r.claim(), testenv.Node("")
	claim.Labels = map[string]string{corev1.LabelInstanceTypeStable: "small"}
	node.Labels = map[string]string{corev1.LabelInstanceTypeStable: "m1.small"}
	cluster.Create(t, claim, node)
	r.launch(claim)
	testenv.EditStatus(t, &cluster, claim, func(c *v1.NodeClaim) { c.Status.NodeName = node.Name })
	r.register()
	awaitEvent(t, claim, "NodeLabelMismatch", `has node.kubernetes.io/instance-type=m1.small, and was launched with "small"`)
}
