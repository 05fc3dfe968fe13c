//go:build !linux

package aide

import (
	"errors"
	"os/exec"
)

func runAtLowestPriority(*exec.Cmd, func()) error {
	return errors.New("scans need Linux")
}
