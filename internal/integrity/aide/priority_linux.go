package aide

import (
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// Arguments of ioprio_set. ioprioLowest is the lowest level of the best-effort class. The idle class is not used,
// because it could starve a scan forever.
const ioprioProcess, ioprioLowest = 1, 2<<13 | 7

// runAtLowestPriority runs the command at the lowest CPU and I/O priority, and calls meanwhile while it runs. A process inherits
// both priorities from the thread that starts it. That thread cannot raise them again, so it stays locked to its
// goroutine and exits when the command ends.
func runAtLowestPriority(cmd *exec.Cmd, meanwhile func()) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		// Errors are ignored: the scan should run even in a sandbox that refuses these calls.
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 19)
		_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ioprioProcess, 0, ioprioLowest)
		err := cmd.Start()
		if err == nil {
			meanwhile()
			err = cmd.Wait()
		}
		done <- err
	}()
	return <-done
}
