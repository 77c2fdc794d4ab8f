//go:build unix && !linux

package transport

import "syscall"

// dieWithParent does nothing here: an orphan sees only the end of its input.
func dieWithParent(*syscall.SysProcAttr) {}
