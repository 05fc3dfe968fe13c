package process_test

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/process"
)

// The main thread never ends, so the test keeps other goroutines off it.
func init() {
	runtime.LockOSThread()
}

func TestAChildOutlivesTheThreadOfItsCaller(t *testing.T) {
	var child *process.Process
	started := make(chan error)
	go func() {
		// Returning while locked ends the thread.
		runtime.LockOSThread()
		var err error
		child, err = process.Start(filepath.Join(t.TempDir(), "log"), "sleep", "0.3")
		started <- err
	}()
	expect.NoError(t, <-started)
	<-child.Exited()
	expect.ErrorHas(t, child.Check(), "ended (exit status 0)")
}
