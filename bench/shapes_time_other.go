//go:build !unix

package main

import "time"

var processStart = time.Now()

// processTime falls back on the wall clock.
func processTime() time.Duration { return time.Since(processStart) }
