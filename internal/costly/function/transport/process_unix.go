//go:build unix

package transport

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// startFamily starts a command in a process group of its own, which kill ends.
func startFamily(command *exec.Cmd) (kill func(), err error) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(command.SysProcAttr)
	if err := command.Start(); err != nil {
		return nil, err
	}
	group := command.Process.Pid
	// The kill fails only if the group is gone already.
	return func() { _ = syscall.Kill(-group, syscall.SIGKILL) }, nil
}

// hasOutput reports whether a pipe holds bytes to read.
func hasOutput(pipe *os.File) (found bool) {
	withDescriptor(pipe, func(descriptor uintptr) {
		query := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}
		_, err := unix.Poll(query, 0)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(query, 0)
		}
		found = query[0].Revents&unix.POLLIN != 0
	})
	return found
}
