//go:build !linux

package child

import "os/exec"

// Bind does nothing on this system.
func Bind(*exec.Cmd) {}
