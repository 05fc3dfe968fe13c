package aide

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-sh/slipway/internal/text"
)

var (
	// An included file would be no part of the baseline's digest, and AIDE may run it. The scanner reads the one report.
	foreign = regexp.MustCompile(`(?m)^\s*(@@(?:x_)?include|report_url)`)
	// selection captures the part of a rule's path that is no pattern.
	selection = regexp.MustCompile(`(?m)^\s*=?(/[\w/-]*)`)
)

// Normalize gives rules one form, however an editor has saved them.
func Normalize(rules string) string {
	return strings.TrimRight(strings.ReplaceAll(string(text.Decode([]byte(rules))), "\r\n", "\n"), " \t\n") + "\n"
}

func refuse(rules string) error {
	if found := foreign.FindStringSubmatch(rules); found != nil {
		return fmt.Errorf("the rules may not have %s", found[1])
	}
	return nil
}

// blindSpot warns of a rule for a directory that is not mounted, of which AIDE would say nothing.
func (r Runner) blindSpot(rules string) string {
	for _, rule := range selection.FindAllStringSubmatch(rules, -1) {
		if found, _ := filepath.Glob(filepath.Join(r.Root, rule[1]) + "*"); len(found) == 0 {
			return "the scanner sees nothing at " + tame(rule[1]) + "; if the host has it, add it to the chart's scanner.hostPaths"
		}
	}
	return ""
}
