//go:build !linux

package process

import "os/exec"

func endWithParent(*exec.Cmd) {}
