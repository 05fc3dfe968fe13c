// Package app wires up slipway-agent.
package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/internal/cli"
	"github.com/slipway-sh/slipway/internal/readiness/podhold"
	"github.com/slipway-sh/slipway/internal/readiness/probe"
	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

type settings struct {
	remover     agent.TaintRemover
	gates       bool
	reboot      bool
	reportFiles bool
	bootIDFile  string
	hostRoot    string
	pod         string
	holdPods    bool
	podHold     agent.PodHold
	pluginDir   string
	daemonSet   string
	endpoints   cli.Endpoints
}

// Command returns the slipway-agent command.
func Command() cli.Command {
	// The agent runs on the host network, so by default it listens on no port.
	a := &settings{endpoints: cli.Endpoints{Metrics: cli.Off, Health: cli.Off}}
	return cli.Command{
		Name:     "slipway-agent",
		Summary:  "Removes taints from this node once local daemons are ready: one by a socket, and others by ReadinessGates. Reboots it for maintenance.",
		AddFlags: a.addFlags,
		Run:      a.run,
	}
}

func (a *settings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.remover.NodeName, "node-name", os.Getenv("NODE_NAME"), "The `name` of this Node. Required, here or in $NODE_NAME.")
	flags.StringVar(&a.remover.SocketPath, "socket-path", "", "The `path` of the daemon's Unix socket. Required unless another flag gives the agent a job.")
	flags.StringVar(&a.remover.TaintKey, "taint-key", v1alpha1.AgentNotReadyTaintKey, "The `key` of the taint to remove.")
	flags.BoolVar(&a.gates, "gates", false, "Run the ReadinessGates that select this node.")
	flags.StringVar(&a.pod, "pod", "", "With --gates, this agent's own pod, as `namespace/name`.")
	flags.BoolVar(&a.reboot, "reboot", false, "Reboot this machine, by a signal to systemd, when a NodeMaintenance has drained it and orders that.")
	flags.StringVar(&a.bootIDFile, "boot-id-file", "/proc/sys/kernel/random/boot_id", "With --reboot, the `file` that has the kubelet's boot ID. Only a node that is itself a container needs another.")
	flags.BoolVar(&a.reportFiles, "report-files", false, "Report whether the host has the files that NodeRollouts wait for.")
	flags.StringVar(&a.hostRoot, "host-root", "", "In a pod, the `folder` below which the host's directories are mounted.")
	flags.BoolVar(&a.holdPods, "hold-pods", false, "With --gates, tell the NRI plugin slipway-hold which pods to hold after a reboot.")
	flags.StringVar(&a.podHold.NRISocket, "nri-socket", "/var/run/nri/nri.sock", "With --hold-pods, the `path` of the runtime's NRI socket, which shows that it has NRI.")
	flags.StringVar(&a.podHold.StateDir, "hold-state-dir", string(podhold.HostDir), "The `folder` at which this process sees the host's "+string(podhold.HostDir)+".")
	flags.StringVar(&a.pluginDir, installFlag, "", "Copy slipway-hold from beside this program into this `folder` of the runtime's NRI plugins.")
	flags.StringVar(&a.daemonSet, "daemonset", "", "With --"+installFlag+", this pod's DaemonSet, as `namespace/name`. The plugin is removed once that no longer asks for it.")
	a.endpoints.AddFlags(flags)
}

func (a *settings) check() error {
	switch {
	case a.remover.NodeName == "":
		return cli.Usagef("--node-name or NODE_NAME is required")
	case a.remover.SocketPath == "" && !a.gates && !a.reboot && !a.reportFiles && a.pluginDir == "":
		return cli.Usagef("--socket-path is required, unless --gates, --reboot, --report-files or --%s is set", installFlag)
	case a.holdPods && !a.gates:
		return cli.Usagef("--hold-pods has no effect without --gates")
	case a.daemonSet != "" && a.pluginDir == "":
		return cli.Usagef("--daemonset has no effect without --%s", installFlag)
	case a.daemonSet != "" && parseKey(a.daemonSet).Name == "":
		return cli.Usagef("--daemonset is %q; it must be namespace/name", a.daemonSet)
	case a.pod != "" && !a.gates:
		return cli.Usagef("--pod has no effect without --gates")
	case a.pod != "" && parseKey(a.pod).Name == "":
		return cli.Usagef("--pod is %q; it must be namespace/name", a.pod)
	case a.hostRoot != "" && !filepath.IsAbs(a.hostRoot):
		return cli.Usagef("--host-root is %q; it must be an absolute path", a.hostRoot)
	}
	return a.endpoints.Check()
}

// parseKey returns an empty key unless the text is namespace/name.
func parseKey(text string) types.NamespacedName {
	if namespace, name, _ := strings.Cut(text, "/"); namespace != "" && name != "" {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{}
}

func (a *settings) setUp(mgr manager.Manager, log *slog.Logger) error {
	var parts []interface{ SetupWithManager(manager.Manager) error }
	a.remover.Client, a.remover.Log = mgr.GetClient(), log
	if a.gates {
		parts = append(parts, a.newGatekeeper(log))
	} else if a.remover.SocketPath != "" {
		parts = append(parts, &a.remover)
	}
	if a.reportFiles {
		parts = append(parts, &agent.FileReporter{NodeName: a.remover.NodeName, HostRoot: a.hostRoot, Log: log})
	}
	if a.pluginDir != "" {
		parts = append(parts, &installer{
			pluginDir: a.pluginDir, stateDir: podhold.Dir(a.podHold.StateDir), nodeName: a.remover.NodeName, daemonSet: parseKey(a.daemonSet), interval: time.Second, log: log,
		})
	}
	if a.reboot {
		rebooter, err := a.newRebooter(log)
		if err != nil {
			return err
		}
		parts = append(parts, rebooter)
	}
	for _, part := range parts {
		if err := part.SetupWithManager(mgr); err != nil {
			return err
		}
	}
	return nil
}

func (a *settings) newGatekeeper(log *slog.Logger) *agent.Gatekeeper {
	keeper := &agent.Gatekeeper{NodeName: a.remover.NodeName, HostRoot: a.hostRoot, Pod: parseKey(a.pod), Log: log}
	if a.holdPods {
		keeper.PodHold = &a.podHold
	}
	if a.remover.SocketPath != "" {
		keeper.Remover = &a.remover
	}
	return keeper
}

func (a *settings) run(ctx context.Context, env *cli.Env) error {
	if err := a.check(); err != nil {
		return err
	}
	config, _, err := env.Cluster()
	if err != nil {
		return err
	}
	// Raise client-go's rate limit. At the default of 5 requests a second, it would delay a node with several gates.
	config.QPS, config.Burst = 20, 30
	options := manager.Options{Logger: env.CaptureLibraryLogs()}
	a.endpoints.Apply(&options)
	mgr, err := manager.New(config, options)
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}

	if err := a.setUp(mgr, env.Log); err != nil {
		return cli.Usagef("%w", err)
	}
	// Liveness checks only the mounts, and not the API server or the socket, because a restart would fix neither.
	if err := mgr.AddHealthzCheck("mounts", func(*http.Request) error {
		return cmp.Or(probe.HostRoot(a.hostRoot).Check(), probe.HostRoot(a.podHold.StateDir).Check())
	}); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	env.Log.Info("starting", "version", cli.Version(), "node", a.remover.NodeName)
	return mgr.Start(ctx)
}
