package app_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/app"
	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/lint"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// offline would fail a command that asked the cluster.
func offline(t *testing.T, stdin string) user {
	return user{T: t, kubeconfig: testenv.DeadKubeconfig(t), stdin: stdin}
}

func TestLintFiles(t *testing.T) {
	golden(t, offline(t, "").transcript("lint -f testdata/pools.yaml", "lint -R -f ../../../examples"))
}

func TestLintTheCluster(t *testing.T) {
	s := newScene(t)
	s.initialized()
	testenv.Edit(t, &cluster, s.pool, func(p *v1.NodePool) {
		p.Annotations = map[string]string{"slipway.sh/launch-timeout": "Never"}
		p.Spec.Template.Spec.StartupTaints = []corev1.Taint{noSchedule(cilium), noSchedule("example.com/ours")}
	})
	s.taint(corev1.Taint{Key: cilium, Effect: corev1.TaintEffectNoExecute}, noSchedule("ebs.csi.aws.com/agent-not-ready"), noSchedule(corev1.TaintNodeDiskPressure))
	golden(t, s.viewer().transcript("lint --removed=example.com/ours"))
}

func TestLintClaimsNoAbsenceThatItCouldNotSee(t *testing.T) {
	s := newScene(t)
	s.created()
	testenv.Edit(t, &cluster, s.pool, func(p *v1.NodePool) {
		p.Spec.Template.Spec.StartupTaints = []corev1.Taint{noSchedule("example.com/warming")}
	})
	cluster.Grant(t, "linter", rbacv1.PolicyRule{APIGroups: []string{"karpenter.sh"}, Resources: []string{"nodepools"}, Verbs: []string{"list"}})
	admin(t).expect("lint", 3, "TaintNeverRemoved")
	testenv.Await(t, "exit code", 4, func() int { return admin(t).run("lint", "--as=linter").code })
}

func TestLintCanBeInterruptedWhileItWaitsForInput(t *testing.T) {
	in, silent := io.Pipe()
	defer silent.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	expect.Equal(t, "exit code", (&app.App{In: in, Out: io.Discard, Err: io.Discard, Clock: clock.RealClock{}}).Run(ctx, []string{"lint", "-f", "-"}), 130)
}

func TestLintReadsFilesAsPeopleSaveThem(t *testing.T) {
	clean := string(lo.Must(os.ReadFile("testdata/pools.yaml")))
	objects := lo.Map(strings.Split(clean, "---\n"), func(document string, _ int) string { return string(lo.Must(yaml.YAMLToJSON([]byte(document)))) })
	list := `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(objects, ",") + `]}`
	findings := func(t *testing.T, content string) []string {
		var result struct{ Findings []lint.Finding }
		expect.NoError(t, json.Unmarshal([]byte(offline(t, content).expect("lint -f - -o json", 3).stdout), &result))
		return lo.Map(result.Findings, func(f lint.Finding, _ int) string { return f.Message })
	}
	want := findings(t, clean)
	expect.Equal(t, "findings", len(want), 5)
	for name, content := range map[string]string{
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"a BOM":              "\ufeff" + clean,
		"joined with BOMs":   strings.ReplaceAll(clean, "---\n", "---\n\ufeff"),
		"UTF-16":             lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"comments":           "# Pools\n" + strings.ReplaceAll(clean, "\n", " # why\n"),
		"empty documents":    "---\n---\n# nothing\n---\n" + clean + "---\n",
		"other kinds":        "kind: ConfigMap\napiVersion: v1\n---\nkind: NodePool\napiVersion: hypershift.openshift.io/v1beta1\nspec: {template: 1}\n---\n" + clean,
		"a JSON List":        list,
		"a YAML List":        string(lo.Must(yaml.JSONToYAML([]byte(list)))),
		"JSON's own escapes": strings.ReplaceAll(strings.Replace(list, `"kind"`, `"note":"\ud83d\ude80 \\","kind"`, 1), "/", `\/`),
		"yes for true":       clean + "---\napiVersion: apps/v1\nkind: DaemonSet\nspec: {template: {spec: {hostNetwork: yes}}}\n",
		"JSON objects":       strings.Join(objects, "\n"),
	} {
		t.Run(name, func(t *testing.T) {
			got := findings(t, content)
			expect.Equal(t, "the same findings: "+strings.Join(got, "\n"), lo.ElementsMatch(got, want), true)
		})
	}
}

func TestLintNamesWhatIsBroken(t *testing.T) {
	const pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\n"
	for _, tc := range []struct{ name, content, want string }{
		{"a tab", pool + "spec:\n\ttemplate: {}\n", "broken.yaml:4: found character that cannot start any token"},
		{"a later document", pool + "---\nkind: a: b\n", "broken.yaml:4: mapping values are not allowed"},
		{"a mapping for a list", pool + "spec:\n  template:\n    spec:\n      startupTaints: {key: a}\n", "broken.yaml:6: found a mapping where a list belongs"},
		{"a line indented wrongly", pool + "spec:\n  startupTaints:\n    - key: a\n    - key: b\n   effect: c\n", "broken.yaml:7: did not find expected key"},
		{"an unclosed quote", pool + "metadata:\n  name: \"a\nspec: {}\n", "broken.yaml:4: found unexpected end of stream"},
		{"an alias with no anchor", pool + "spec: *absent\n", "broken.yaml:3: unknown anchor"},
		{"a repeated key", pool + "kind: NodePool\n", `broken.yaml:3: mapping key "kind" already defined`},
		{"a binary file", pool + "\x00", "broken.yaml:3: it has the control character"},
		{"a large file", strings.Repeat("#", lint.MaxFileBytes+1), "broken.yaml: it is over the limit of 8 MiB"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "broken.yaml")
			expect.NoError(t, os.WriteFile(file, []byte(tc.content), 0o600))
			offline(t, "").expect("lint -f testdata/pools.yaml -f "+file, 1, tc.want, "5 findings")
		})
	}
	offline(t, "").expect("lint -f -", 1, "there is no NodePool in STDIN")
	offline(t, "").expect("lint -f absent.yaml", 1, "absent.yaml: no such file")
}
