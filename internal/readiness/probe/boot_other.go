//go:build !linux

package probe

import "time"

// BootTime is unknown here.
func BootTime(time.Time) time.Time {
	return time.Time{}
}
