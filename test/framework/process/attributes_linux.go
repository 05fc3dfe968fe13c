package process

import "syscall"

// attributes keep Ctrl-C from the child, so that the parent can stop its children
// in order, and have the kernel kill the child should the parent die first.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
