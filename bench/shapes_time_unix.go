//go:build unix

package main

import (
	"syscall"
	"time"
)

// processTime is the CPU time of all threads so far, which other processes hardly change.
func processTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
