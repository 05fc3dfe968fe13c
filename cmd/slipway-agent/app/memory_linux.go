package app

import (
	"context"
	"runtime/debug"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
)

// keepSmall gives back, now and then, the memory that an idle agent has no use for. Most of its
// resident set is pages of its own program that ran once, such as those that register Kubernetes' types.
func keepSmall(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 30*time.Second, false, func(context.Context) (bool, error) {
		debug.FreeOSMemory()
		unmapProgram()
		return false, nil
	})
}

// unmapProgram drops only pages that equal the file's, so any that is needed is simply mapped in again.
func unmapProgram() {
	// Unless the program is static, its loader has written to pages that are now read-only.
	build, known := debug.ReadBuildInfo()
	self, err := procfs.Self()
	if err != nil || !known || !slices.Contains(build.Settings, debug.BuildSetting{Key: "-buildmode", Value: "exe"}) ||
		!slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		return
	}
	program, _ := self.Executable()
	mappings, _ := self.ProcMaps()
	for _, m := range mappings {
		if m.Pathname == program && !m.Perms.Write {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_DONTNEED)
		}
	}
}
