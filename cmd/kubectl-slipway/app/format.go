package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// format is the value of --output. Empty means text.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("it must be json or yaml")
	}
	*f = format(value)
	return nil
}

func (a *App) addOutputFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(&a.output, "output", "o", "Print json or yaml.")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

// show prints the result in the format chosen by --output. draw renders the text format.
func show[T any](a *App, result T, draw func(*page, T)) error {
	if a.output == "" {
		p := a.newPage()
		draw(p, result)
		_, err := fmt.Fprint(a.Out, p.String())
		return err
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	encoded := []byte(escapeJSON(out.String()))
	if a.output == "yaml" {
		converted, err := yaml.JSONToYAML(encoded)
		if err != nil {
			return err
		}
		// The YAML encoder leaves some control characters unescaped. In that case print the
		// JSON, which is valid YAML too.
		if escapeJSON(string(converted)) == string(converted) {
			encoded = converted
		}
	}
	_, err := a.Out.Write(encoded)
	return err
}

// escapeJSON escapes the control characters that JSON allows to appear unescaped.
func escapeJSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		if r == '\n' || unicode.IsGraphic(r) || utf16.RuneLen(r) > 1 {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}
