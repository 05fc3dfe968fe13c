package app

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"github.com/samber/lo"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/slipway-sh/slipway/cmd/kubectl-slipway/internal/explain"
	"github.com/slipway-sh/slipway/internal/text"
)

const (
	defaultWidth = 80
	minWidth     = 40
	maxWidth     = 110
)

// A style is a colour or text attribute, as the parameter of an ANSI SGR escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "33"
	cyan   style = "36"
)

// A page builds human-readable output. All text is added through methods that escape control characters.
type page struct {
	out    strings.Builder
	width  int
	colour bool
	now    time.Time
}

// terminal returns the width of the output, and whether the output is a terminal that supports escape sequences.
func (a *App) terminal() (width int, is bool) {
	file, isFile := a.Out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return defaultWidth, false
	}
	width, _, _ = term.GetSize(int(file.Fd()))
	return lo.Ternary(width == 0, defaultWidth, width), os.Getenv("TERM") != "dumb"
}

func (a *App) newPage() *page {
	width, terminal := a.terminal()
	return &page{width: lo.Clamp(width, minWidth, maxWidth), colour: terminal && os.Getenv("NO_COLOR") == "", now: a.Clock.Now()}
}

func (p *page) String() string {
	return p.out.String()
}

func (p *page) gap() {
	p.out.WriteByte('\n')
}

// line writes s after lead without wrapping it, so that a command can be copied.
func (p *page) line(lead, s string, look style) {
	if s = text.Printable(s); p.colour && look != plain {
		s = "\x1b[" + string(look) + "m" + s + "\x1b[0m"
	}
	p.out.WriteString(lead + s + "\n")
}

// say writes s wrapped to the page's width. The first line follows lead, and later lines are indented to match.
func (p *page) say(lead, s string, look style) {
	for line := range strings.SplitSeq(wordwrap.WrapString(text.Printable(s), uint(p.width-len(lead))), "\n") {
		p.line(lead, line, look)
		lead = strings.Repeat(" ", len(lead))
	}
}

func (p *page) table(lead string, rows ...[]string) {
	var laid strings.Builder
	columns := tabwriter.NewWriter(&laid, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(lo.Map(row, func(cell string, _ int) string { return text.Printable(cell) }), "\t"))
	}
	_ = columns.Flush()
	for line := range strings.Lines(laid.String()) {
		p.line(lead, strings.TrimRight(line, " \n"), plain)
	}
}

func (p *page) age(since time.Time) string {
	if since.IsZero() {
		return "unknown"
	}
	return span(p.now.Sub(since))
}

// span formats a duration. A negative duration shows as zero, because the local clock may be behind the cluster's.
func span(d time.Duration) string {
	return duration.HumanDuration(max(d, 0))
}

func count(n int, noun string) string {
	return fmt.Sprintf("%d %s%s", n, noun, lo.Ternary(n == 1, "", "s"))
}

func (p *page) footer(notes []string, unchecked []explain.Unchecked) {
	if len(notes)+len(unchecked) > 0 {
		p.gap()
	}
	for _, note := range notes {
		p.say("Note: ", note, plain)
	}
	for _, group := range lo.PartitionBy(unchecked, func(u explain.Unchecked) string { return u.Why }) {
		kinds := lo.Map(group, func(u explain.Unchecked, _ int) string { return u.What })
		p.say("", "Could not check "+strings.Join(kinds, ", ")+": "+group[0].Why+".", yellow)
	}
}
