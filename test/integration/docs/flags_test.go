package docs

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/spf13/pflag"
	"k8s.io/utils/clock"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	plugin "github.com/slipway-sh/slipway/cmd/kubectl-slipway/app"
	agent "github.com/slipway-sh/slipway/cmd/slipway-agent/app"
	controller "github.com/slipway-sh/slipway/cmd/slipway-controller/app"
	scanner "github.com/slipway-sh/slipway/cmd/slipway-scanner/app"
	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

var (
	// helpFlagPattern matches a flag in --help: its shorthand, name, type and usage. The usage may be wrapped.
	helpFlagPattern    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?(.*(?:\n {8,}.*)*)`)
	helpDefaultPattern = regexp.MustCompile(`\(default "?(.*?)"?\)$`)
	helpCommandPattern = regexp.MustCompile(`(?m)^  ([a-z-]+) `)
)

func TestCommandsPageHasEachFlagWithItsDefault(t *testing.T) {
	rows := tableRows(t, "docs/commands.md", "Flag")
	const common = "Common flags"
	sections := []string{common}
	for _, newCommand := range []func() cli.Command{controller.Command, agent.Command, scanner.Command} {
		name := newCommand().Name
		sections = append(sections, name)
		t.Run(name, func(t *testing.T) {
			unsetFlagVariables(t, newCommand())
			var help strings.Builder
			expect.Equal(t, "exit code of --help", newCommand().Main([]string{"--help"}, &help, &help), 0)
			expect.Equal(t, "flags in docs/commands.md", settingsUnder(rows, common, name), flagsInHelp(help.String()))
		})
	}
	expect.Equal(t, "flags in the section of no program", settingsOutside(rows, sections), nil)
}

func TestPluginPageHasEachFlagWithItsDefault(t *testing.T) {
	rows := tableRows(t, "docs/plugin.md", "Flag")
	commands := pluginCommands(t, "")
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			expect.Equal(t, "flags in docs/plugin.md", settingsUnder(rows, command), flagsInHelp(pluginHelp(t, command)))
		})
	}
	expect.Equal(t, "flags in the section of no command", settingsOutside(rows, commands), nil)
}

func (r row) isUnder(headings []string) bool {
	return lo.Some(r.headings, headings)
}

func settingsUnder(rows []row, headings ...string) []setting {
	return sortedByName(lo.FilterMap(rows, func(r row, _ int) (setting, bool) { return r.setting, r.isUnder(headings) }))
}

func settingsOutside(rows []row, headings []string) []setting {
	return lo.FilterMap(rows, func(r row, _ int) (setting, bool) { return r.setting, !r.isUnder(headings) })
}

// unsetFlagVariables keeps the environment from changing a default, as NODE_NAME does for --node-name.
func unsetFlagVariables(t *testing.T, command cli.Command) {
	t.Helper()
	flags := pflag.NewFlagSet(command.Name, pflag.ContinueOnError)
	command.AddFlags(flags)
	flags.VisitAll(func(f *pflag.Flag) {
		variable := strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		t.Setenv(variable, "") // Restores the variable after the test.
		expect.NoError(t, os.Unsetenv(variable))
	})
}

// flagsInHelp returns the flags that the output of --help lists, except for --help itself.
func flagsInHelp(help string) []setting {
	var flags []setting
	for _, match := range helpFlagPattern.FindAllStringSubmatch(help, -1) {
		shorthand, name, valueType, usage := match[1], match[2], match[3], strings.Join(strings.Fields(match[4]), " ")
		if name != "--help" {
			flags = append(flags, setting{
				Name:    strings.Join(lo.Compact([]string{name, shorthand}), ", "),
				Default: flagDefault(name, valueType, usage),
			})
		}
	}
	return sortedByName(flags)
}

// flagDefault also gives the defaults that --help leaves out.
func flagDefault(name, valueType, usage string) string {
	switch shown := helpDefaultPattern.FindStringSubmatch(usage); {
	case name == "--ignore-dra-requests":
		// Karpenter declares this flag as a function, so only its options have the default.
		var defaults options.Options
		defaults.AddFlags(&options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)})
		return strconv.FormatBool(defaults.IgnoreDRARequests)
	case shown != nil && shown[1] != "[]":
		return shown[1]
	case valueType == "":
		return "false"
	case valueType == "duration":
		return "0s"
	default:
		return ""
	}
}

func pluginHelp(t *testing.T, command string) string {
	t.Helper()
	var help strings.Builder
	app := &plugin.App{In: strings.NewReader(""), Out: &help, Err: &help, Clock: clock.RealClock{}}
	expect.Equal(t, "exit code of --help", app.Run(t.Context(), append(strings.Fields(command), "--help")), 0)
	return help.String()
}

// pluginCommands returns the runnable commands at or below parent, such as "maintenance start".
func pluginCommands(t *testing.T, parent string) []string {
	t.Helper()
	_, list, isGroup := strings.Cut(pluginHelp(t, parent), "\nCommands:\n")
	if !isGroup {
		return []string{parent}
	}
	var commands []string
	for _, match := range helpCommandPattern.FindAllStringSubmatch(list, -1) {
		// These two belong to cobra.
		if name := match[1]; !slices.Contains([]string{"completion", "help"}, name) {
			commands = append(commands, pluginCommands(t, strings.TrimSpace(parent+" "+name))...)
		}
	}
	return commands
}
