package child

import (
	"os/exec"
	"syscall"
)

// Bind keeps a parent that is killed from leaving its child behind. Ctrl-C reaches only the parent, which can then stop its children in order.
func Bind(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
