// Package cli holds what Slipway's binaries share: common flags, logging, the
// kubeconfig, signals and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway-sh/slipway/internal/text"
)

// Exit codes.
const (
	ExitFailure = 1
	ExitUsage   = 2
)

// UsageError is a mistake on the command line.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error {
	return UsageError{fmt.Errorf(format, args...)}
}

// Command is one binary.
type Command struct {
	Name    string
	Summary string
	// AddFlags declares the binary's own flags. Main adds the flags that all binaries share.
	AddFlags func(*pflag.FlagSet)
	// Run is the body of the command. It runs until ctx is canceled.
	Run func(context.Context, *Env) error
}

// Env gives a running command the logger and the kubeconfig that the common flags select.
type Env struct {
	Log        *slog.Logger
	name       string
	kubeconfig string
}

// Main runs the command and returns its exit code. The first SIGINT or SIGTERM cancels the command's context, and a
// second signal kills the process. An error is printed to stderr on one line, which is the last.
func (c Command) Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	logs := &logWriter{out: stderr}
	err := c.run(ctx, args, stdout, logs)
	logs.close()
	if err == nil || (ctx.Err() != nil && errors.Is(err, context.Canceled)) {
		return 0
	}
	if _, usage := errors.AsType[UsageError](err); usage {
		fmt.Fprintf(stderr, "%s: %s (see --help)\n", c.Name, text.OneLine(err.Error()))
		return ExitUsage
	}
	fmt.Fprintf(stderr, "%s: %s\n", c.Name, text.OneLine(err.Error()))
	return ExitFailure
}

func (c Command) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	c.AddFlags(flags)
	kubeconfig := flags.String("kubeconfig", "", "Kubeconfig `file`. Without it: $KUBECONFIG, ~/.kube/config, then the pod's service account.")
	level := flags.String("log-level", "info", "One of debug, info, warn, error.")
	format := flags.String("log-format", "json", "One of json, text.")
	showVersion := flags.Bool("version", false, "Print the version and exit.")

	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Fprintf(stdout, "%s\n\nUsage: %s [flags]\n\n%s", c.Summary, c.Name, flags.FlagUsagesWrapped(120))
		return nil
	case err != nil:
		return UsageError{err}
	case flags.NArg() > 0:
		return Usagef("unexpected argument %q; a switch takes its value as --flag=value", flags.Arg(0))
	case *showVersion:
		fmt.Fprintf(stdout, "%s %s %s %s/%s\n", c.Name, Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	}
	logger, err := newLogger(stderr, *level, *format)
	if err != nil {
		return err
	}
	return c.Run(ctx, &Env{Log: logger, name: c.Name, kubeconfig: *kubeconfig})
}

// Cluster returns the REST config for the API server, and the default namespace. The namespace comes from the
// kubeconfig's context or, in a cluster, from the pod.
func (e *Env) Cluster() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = e.kubeconfig
	rules.WarnIfAllMissing = false
	rules.MigrationRules = nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})

	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("no cluster is configured in %v, and this is no pod; pass --kubeconfig or set KUBECONFIG", rules.GetLoadingPrecedence())
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.UserAgent = e.name + "/" + Version()
	return config, namespace, nil
}
