package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-sh/slipway/internal/readiness/probe"
)

// dialTimeout is a backstop. Connecting to a Unix socket succeeds or fails at
// once, even when the daemon's backlog is full.
const dialTimeout = time.Second

func probeSocket(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return probe.Socket(ctx, path)
}

// validateSocketPath rejects a path that can never be connected to. Such a path would otherwise look like a daemon
// that never starts.
func validateSocketPath(path string) error {
	const limit = probe.MaxSocketPath
	switch {
	case path == "":
		return errors.New("the taint remover has no socket path")
	case strings.Contains(path, "://"):
		return fmt.Errorf("socket path %q is a URL; give the path alone", path)
	case len(path) > limit:
		return fmt.Errorf("socket path %q has %d bytes, and a Unix socket's may have %d", path, len(path), limit)
	}
	return nil
}
