package nodeset_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestWhichEditsAreAccepted(t *testing.T) {
	r := newRig(t, 1, withSlurm)
	for spec, refusal := range map[string]string{
		`{"replicas": -1}`:                                                  "spec.replicas",
		`{"scalingMode": "DaemonSet"}`:                                      "is immutable",
		`{"selector": {"matchLabels": {"app": "x"}}}`:                       "is immutable",
		`{"updateStrategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}`: "",
		`{"updateStrategy": {"rollingUpdate": {"maxUnavailable": 0}}}`:      "from 1 to",
		`{"updateStrategy": {"rollingUpdate": {"maxUnavailable": "half"}}}`: "from 1 to",
		`{"slurm": {"url": "https://slurm.example.com:6820/proxy"}}`:        "",
		`{"slurm": {"url": "slurmrestd:6820"}}`:                             "http or https URL",
		`{"slurm": {"url": "http://root:secret@slurmrestd"}}`:               "no user or query",
		`{"slurm": {"version": "42"}}`:                                      "spec.slurm.version",
		`{"slurm": {"tokenSecret": null}}`:                                  "spec.slurm.tokenSecret",
	} {
		expect.ErrorHas(t, cluster.Client.Patch(t.Context(), r.set.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`)), client.DryRunAll), refusal)
	}
}

func TestANameMustFitAHostname(t *testing.T) {
	for name, refusal := range map[string]string{strings.Repeat("a", 52): "", strings.Repeat("a", 53): "52 characters", "a.b": "no dot"} {
		set := testenv.NodeSet("default", 1)
		set.Name = name
		expect.ErrorHas(t, cluster.Client.Create(t.Context(), set, client.DryRunAll), refusal)
	}
}

func TestKubectlShowsTheCounts(t *testing.T) {
	r := newRig(t, 2, withSlurm)
	r.settle()
	expect.Contains(t, strings.Join(strings.Fields(cluster.Run(t, "get", "nodesets", "--namespace="+r.set.Namespace)), " "),
		"NAME DESIRED READY UPDATED IDLE ALLOCATED STATE AGE w 2 2 2 2 0 Ready")
}
