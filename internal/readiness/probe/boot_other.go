//go:build !linux

package probe

import "time"

// BootTime returns the zero time, because the boot time is known only on Linux.
func BootTime(time.Time) time.Time {
	return time.Time{}
}
