package docs

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

const repositoryRoot = "../../.."

var (
	headingPattern = regexp.MustCompile(`^(#+) +(.+)$`)
	literalPattern = regexp.MustCompile("^`([^`]+)`$")
)

// readFile takes a path from the root of the repository.
func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(repositoryRoot, path))
	expect.NoError(t, err)
	return content
}

// proseLines returns the lines of a page. Code blocks are blanked, so that line numbers stay correct.
func proseLines(t *testing.T, page string) []string {
	t.Helper()
	lines, inCode := strings.Split(string(readFile(t, page)), "\n"), false
	for i, line := range lines {
		isFence := strings.HasPrefix(strings.TrimSpace(line), "```")
		if isFence {
			inCode = !inCode
		}
		if isFence || inCode {
			lines[i] = ""
		}
	}
	return lines
}

// A setting is a flag or a chart value. Default is empty if the setting has no default, or an empty one.
type setting struct {
	Name, Default string
}

func sortedByName(settings []setting) []setting {
	return slices.SortedFunc(slices.Values(settings), func(a, b setting) int { return cmp.Compare(a.Name, b.Name) })
}

// A row documents one setting.
type row struct {
	setting
	// headings are those of the row's section and of each section around it.
	headings []string
}

// tableRows returns the rows of every table on the page whose header starts with firstColumn.
func tableRows(t *testing.T, page, firstColumn string) []row {
	t.Helper()
	var rows []row
	var headings [6]string
	inTable := false
	for _, line := range proseLines(t, page) {
		if heading := headingPattern.FindStringSubmatch(line); heading != nil {
			level := len(heading[1])
			headings[level-1] = heading[2]
			clear(headings[level:])
		}
		switch {
		case !strings.HasPrefix(line, "|"):
			inTable = false
		case strings.HasPrefix(line, "| "+firstColumn+" |"):
			inTable = true
		case inTable && !strings.HasPrefix(line, "|---"):
			rows = append(rows, row{setting: parseRow(t, line), headings: slices.Clone(headings[:])})
		}
	}
	return rows
}

// parseRow reads "| `name` | `default` | description |".
func parseRow(t *testing.T, line string) setting {
	t.Helper()
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	if len(cells) != 3 || strings.TrimSpace(cells[2]) == "" {
		t.Fatalf("the row must have a name, a default and a description: %s", line)
	}
	parsed := setting{Name: strings.ReplaceAll(strings.TrimSpace(cells[0]), "`", "")}
	if cell := strings.TrimSpace(cells[1]); cell != "" {
		literal := literalPattern.FindStringSubmatch(cell)
		if literal == nil {
			t.Fatalf("the default must be empty, or one literal in backticks: %s", line)
		}
		parsed.Default = literal[1]
	}
	return parsed
}
