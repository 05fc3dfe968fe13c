//go:build !linux

package process

import "syscall"

// attributes keep Ctrl-C from the child, so that the parent can stop its children in order.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
