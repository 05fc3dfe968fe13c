package docs

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

var (
	codeSpanPattern = regexp.MustCompile("`[^`]*`")
	// linkPattern matches the target of an inline link or image, or of a link definition.
	linkPattern = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|^\[[^\]^]+\]: +(\S+)`)
	// notInAnchorPattern matches what GitHub drops from a heading to make its anchor.
	notInAnchorPattern = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

func TestEachRelativeLinkResolves(t *testing.T) {
	for _, page := range allPages(t) {
		t.Run(page, func(t *testing.T) {
			var broken []string
			for i, line := range proseLines(t, page) {
				for _, link := range linkPattern.FindAllStringSubmatch(codeSpanPattern.ReplaceAllString(line, ""), -1) {
					if err := checkLink(t, page, cmp.Or(link[1], link[2])); err != nil {
						broken = append(broken, fmt.Sprintf("%s:%d: %v", page, i+1, err))
					}
				}
			}
			expect.Equal(t, "broken links", broken, nil)
		})
	}
}

// allPages returns the Markdown files at the root of the repository, and in docs and designs.
func allPages(t *testing.T) []string {
	t.Helper()
	repository := os.DirFS(repositoryRoot)
	pages, err := fs.Glob(repository, "*.md")
	expect.NoError(t, err)
	for _, dir := range []string{"docs", "designs"} {
		expect.NoError(t, fs.WalkDir(repository, dir, func(name string, _ fs.DirEntry, err error) error {
			if path.Ext(name) == ".md" {
				pages = append(pages, name)
			}
			return err
		}))
	}
	return pages
}

// checkLink does not follow links to other sites.
func checkLink(t *testing.T, page, link string) error {
	t.Helper()
	parsed, err := url.Parse(link)
	if err != nil || parsed.IsAbs() {
		return err
	}
	target := page
	if parsed.Path != "" {
		target = path.Join(path.Dir(page), parsed.Path)
	}
	if _, err := fs.Stat(os.DirFS(repositoryRoot), target); err != nil {
		return err
	}
	if parsed.Fragment != "" && path.Ext(target) == ".md" && !slices.Contains(anchors(t, target), parsed.Fragment) {
		return fmt.Errorf("%s has no heading with the anchor #%s", target, parsed.Fragment)
	}
	return nil
}

// anchors returns the anchor that GitHub gives each heading of the page. A repeated heading gets a number.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var all []string
	seen := map[string]int{}
	for _, line := range proseLines(t, page) {
		heading := headingPattern.FindStringSubmatch(line)
		if heading == nil {
			continue
		}
		anchor := strings.ReplaceAll(notInAnchorPattern.ReplaceAllString(strings.ToLower(heading[2]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		all = append(all, anchor)
	}
	return all
}
