package layout

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

const module = "github.com/slipway-sh/slipway/"

// internalFolders is the order in designs/architecture.md. A folder may import only those after it.
var internalFolders = []string{
	"departure", "inuse", "leader", "nodeclaim", "readiness", "maintenance", "nodeset", "integrity", "provider", "nodestate", "kube", "faultinject", "cli", "text",
}

// goList returns the lines that "go list" prints for the packages.
func goList(t *testing.T, format string, packages ...string) []string {
	t.Helper()
	// go test caches a result until a file that the test itself has opened changes. It does not see what go list opens.
	for _, folder := range []string{"cmd", "internal", "pkg"} {
		expect.NoError(t, filepath.WalkDir("../../../"+folder, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-f", format}, packages...)...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	expect.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// internalFolder returns the folder of internal/ that has the package, and whether it is in one.
func internalFolder(importPath string) (string, bool) {
	rest, internal := strings.CutPrefix(importPath, module+"internal/")
	folder, _, _ := strings.Cut(rest, "/")
	return folder, internal
}

func TestImportsInsideInternalPointDown(t *testing.T) {
	for _, line := range goList(t, `{{.ImportPath}} {{join .Imports " "}}`, module+"internal/...") {
		paths := strings.Fields(line)
		folder, _ := internalFolder(paths[0])
		position := slices.Index(internalFolders, folder)
		if position < 0 {
			t.Errorf("internal/%s has no place in the layout; add it here and to designs/architecture.md", folder)
		}
		for _, imported := range paths[1:] {
			if other, internal := internalFolder(imported); internal && slices.Index(internalFolders, other) < position {
				t.Errorf("%s imports %s, which is above it in the layout", paths[0], imported)
			}
		}
	}
}

func TestWhatLinksKarpenter(t *testing.T) {
	for _, tc := range []struct {
		name, pkg string
		want      bool
	}{
		{name: "a daemon that embeds the agent does not", pkg: "pkg/agent"},
		{name: "the scanner does not", pkg: "cmd/slipway-scanner"},
		{name: "the general helpers do not", pkg: "internal/kube/..."},
		{name: "the shared answers about nodes do not", pkg: "internal/nodestate"},
		{name: "the controller does", pkg: "cmd/slipway-controller", want: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			linked := slices.ContainsFunc(goList(t, `{{join .Deps "\n"}}`, module+tc.pkg), func(dependency string) bool {
				return strings.HasPrefix(dependency, "sigs.k8s.io/karpenter")
			})
			expect.Equal(t, tc.pkg+" links Karpenter", linked, tc.want)
		})
	}
}

func TestTheNRIPluginLinksNothingOfKubernetes(t *testing.T) {
	linked := goList(t, `{{join .Deps "\n"}}`, module+"cmd/slipway-hold")
	expect.Equal(t, "it links NRI", slices.Contains(linked, "github.com/containerd/nri/pkg/stub"), true)
	expect.Equal(t, "it links Kubernetes", slices.ContainsFunc(linked, func(dependency string) bool { return strings.Contains(dependency, "k8s.io/") }), false)
}
