package transport

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// inputTaken reports whether all that was written to a pipe has been read.
func inputTaken(pipe *os.File) bool {
	var unread uint32
	withDescriptor(pipe, func(descriptor uintptr) {
		// A kernel that cannot tell leaves 0, and so nothing to wait for.
		unread, _ = unix.IoctlGetUint32(int(descriptor), unix.TIOCINQ)
	})
	return unread == 0
}

// pause waits between looks at inputTaken, for which there is no notification.
// A ready child takes microseconds, and Go's own sleep up to a millisecond.
func pause(round int) {
	switch {
	case round < 8:
		_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	case round < 24:
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 10_000}, nil) // Waking early is harmless.
	default:
		time.Sleep(time.Millisecond)
	}
}
