package process

import (
	"os/exec"
	"syscall"
)

// endWithParent keeps a test that panics from leaving its server behind.
func endWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
