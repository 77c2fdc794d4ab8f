//go:build !linux

// Package child ties a process to the one that starts it.
package child

import "os/exec"

// Bind does nothing on this system.
func Bind(*exec.Cmd) {}
