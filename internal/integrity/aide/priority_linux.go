package aide

import (
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// The lowest level of the best-effort class. The idle class could starve a scan for ever.
const ioprioProcess, ioprioLowest = 1, 2<<13 | 7

// runGently runs the command at the lowest priority of processor and disk. A process inherits both
// from the thread that starts it, and cannot raise them again, so that thread ends with the command.
func runGently(cmd *exec.Cmd, meanwhile func()) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		// A sandbox that refuses either is no reason not to scan.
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
