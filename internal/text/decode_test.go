package text_test

import (
	"testing"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestDecode(t *testing.T) {
	for _, tc := range []struct{ name, raw, want string }{
		{name: "nothing stays nothing"},
		{name: "UTF-8 is unchanged", raw: "é\r\n", want: "é\r\n"},
		{name: "a UTF-8 byte order mark is dropped", raw: "\ufeffé", want: "é"},
		{name: "so is that of each concatenated file", raw: "\ufeffa\n\ufeffb\n", want: "a\nb\n"},
		{name: "the same character inside a line stays", raw: "a\ufeffb", want: "a\ufeffb"},
		{name: "little-endian UTF-16 is converted", raw: "\xff\xfe\xe9\x00", want: "é"},
		{name: "big-endian UTF-16 is converted", raw: "\xfe\xff\x00\xe9", want: "é"},
		{name: "truncated UTF-16 keeps its whole characters", raw: "\xff\xfea\x00b", want: "a\ufffd"},
		{name: "an invalid byte is replaced", raw: "caf\xe9!", want: "caf\ufffd!"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, "text", string(text.Decode([]byte(tc.raw))), tc.want)
		})
	}
}
