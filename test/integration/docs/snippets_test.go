package docs

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

var goSnippetPattern = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")

// withoutIndentation also drops empty lines.
func withoutIndentation(code string) string {
	return "\n" + strings.Join(lo.Compact(lo.Map(strings.Split(code, "\n"), func(line string, _ int) string { return strings.TrimSpace(line) })), "\n") + "\n"
}

func glob(patterns ...string) []string {
	return lo.FlatMap(patterns, func(pattern string, _ int) []string {
		return lo.Map(lo.Must(filepath.Glob(filepath.Join(repositoryRoot, pattern))), func(path string, _ int) string {
			return lo.Must(filepath.Rel(repositoryRoot, path))
		})
	})
}

func TestEveryGoSnippetIsCompiledAndRun(t *testing.T) {
	var tested string
	for _, path := range glob("examples/*/*.go", "test/integration/snippets/*.go") {
		tested += withoutIndentation(string(readFile(t, path)))
	}
	snippets := 0
	for _, page := range glob("README.md", "docs/*.md") {
		for _, match := range goSnippetPattern.FindAllStringSubmatch(string(readFile(t, page)), -1) {
			if snippets++; !strings.Contains(tested, withoutIndentation(match[1])) {
				t.Errorf("%s has a snippet that is neither in examples/ nor in test/integration/snippets:\n%s", page, match[1])
			}
		}
	}
	expect.Equal(t, "snippets were found", snippets > 0, true)
}
