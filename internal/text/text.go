// Package text prepares text from outside sources for use in conditions, events and errors.
package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Truncate cuts s to at most limit bytes, never inside a character. If it cuts, it appends "...", which does
// not count toward the limit.
func Truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

// OneLine collapses each run of white space, line breaks included, to a space.
func OneLine(s string) string {
	return strings.Join(strings.Fields(s), " ")
}

// Printable replaces each character that could control a terminal, or is invisible, with its Go escape sequence.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(s, "\ufffd") {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
