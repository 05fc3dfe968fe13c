// Package app wires up slipway-hold.
package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/nri/pkg/api"
	"github.com/containerd/nri/pkg/stub"
	"golang.org/x/sys/unix"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
)

// Run serves the runtime that has started this process, until the runtime ends or the plugin is uninstalled.
func Run(ctx context.Context) error {
	if os.Getenv(api.PluginSocketEnvVar) == "" {
		return errors.New("only a container runtime starts this NRI plugin; to install it, set the chart's readiness.holdPods.enabled")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Some runtimes do not start if a plugin does not. So without a boot ID the plugin still registers, and holds nothing.
	p := &plugin{pluginDir: filepath.Dir(os.Args[0])}
	if boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		p.holder = podhold.NewHolder(podhold.HostDir, strings.TrimSpace(string(boot)), uptime)
		// After a failure, the agent reports that the plugin does not run.
		_ = podhold.HostDir.ShowRunning(ctx)
	}
	connection, err := stub.New(p, stub.WithOnClose(stop))
	if err == nil {
		err = connection.Start(ctx)
	}
	for checks := time.Tick(time.Second); err == nil && ctx.Err() == nil && podhold.IsInstalled(p.pluginDir); {
		<-checks
	}
	return err
}

func uptime() time.Duration {
	var now unix.Timespec
	// It fails only for a clock that does not exist.
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano())
}
