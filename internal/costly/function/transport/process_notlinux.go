//go:build !linux

package transport

import "os"

// inputTaken cannot tell on these systems, so stray output is noticed only if
// it comes before the next request.
func inputTaken(*os.File) bool { return true }

func pause(int) {}
