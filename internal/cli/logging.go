package cli

import (
	"io"
	"log/slog"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// logWriter drops what is logged after it is closed. A manager that has lost its lease does not wait for its controllers, and
// their last words would hide the cause of the exit.
type logWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(line)
}

func (w *logWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out = io.Discard
}

func newLogger(out io.Writer, level, format string) (*slog.Logger, error) {
	// Karpenter logs its details at logr's V(1), which is slog's level -1. Debug goes no lower, because there client-go
	// and controller-runtime log every request and event.
	threshold, ok := map[string]slog.Level{"debug": -1, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}[level]
	if !ok {
		return nil, Usagef("--log-level is %q; it must be debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: threshold, ReplaceAttr: nameDebugLevel}
	switch format {
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	default:
		return nil, Usagef("--log-format is %q; it must be json or text", format)
	}
}

func nameDebugLevel(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.LevelKey {
		if level, ok := attr.Value.Any().(slog.Level); ok && level < slog.LevelInfo {
			return slog.String(slog.LevelKey, slog.LevelDebug.String())
		}
	}
	return attr
}

// CaptureLibraryLogs sends the logs of controller-runtime, Karpenter and client-go to the command's logger. It returns
// the same logger as a logr.Logger.
func (e *Env) CaptureLibraryLogs() logr.Logger {
	logger := logr.FromSlogHandler(e.Log.Handler())
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return logger
}
