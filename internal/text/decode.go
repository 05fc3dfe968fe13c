package text

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns text as UTF-8, without the byte order mark that some editors and servers put first.
// The text is read as UTF-8 unless that mark announces UTF-16.
func Decode(raw []byte) []byte {
	// These decoders never fail: they replace invalid bytes with U+FFFD.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	// Files that were concatenated keep each one's mark.
	return bytes.ReplaceAll(decoded, []byte("\n\ufeff"), []byte("\n"))
}
