package probe

import (
	"syscall"
	"time"
)

// BootTime returns when this machine booted, or the zero time if that is unknown.
func BootTime(now time.Time) time.Time {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return time.Time{}
	}
	return now.Add(-time.Duration(info.Uptime) * time.Second)
}
